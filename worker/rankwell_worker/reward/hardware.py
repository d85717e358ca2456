"""What a run has to work with: a device, its fastest precision, and the other processes of a launcher."""

from datetime import timedelta
from typing import Any

import numpy as np
import psutil
import torch
from accelerate import PartialState
from accelerate.utils import broadcast, reduce
from numpy.typing import NDArray

BATCH_TOKENS = {"cpu": 2048, "cuda": 4096}
PATIENCE = timedelta(hours=12)  # of a process that waits for another, which may be downloading or encoding


class Hardware:
    def __init__(self, batch_tokens: int | None = None, halvings: int = 0) -> None:
        """`halvings` counts the earlier tries at this run that the system ended for want of memory."""
        self._state = PartialState(cpu=not torch.cuda.is_available(), timeout=PATIENCE)
        self.device: torch.device = self._state.device if torch.cuda.is_available() else torch.device("cpu")
        self.dtype = _fastest_dtype(self.device)
        self.batch_tokens = (batch_tokens or BATCH_TOKENS[self.device.type]) >> halvings
        self.processes: int = self._state.num_processes
        self.rank: int = self._state.process_index

    @property
    def memory(self) -> int:
        """The first process's, in bytes, so that all choose the same method."""
        is_gpu = self.device.type == "cuda"
        total = torch.tensor(torch.cuda.mem_get_info(self.device)[1] if is_gpu else psutil.virtual_memory().total)
        self.agree_on(total)
        return int(total)

    def share(self, work: NDArray[Any]) -> NDArray[Any]:
        """This process's part, which may be empty."""
        return np.array_split(work, self.processes)[self.rank]

    def add_up(self, tensor: torch.Tensor) -> None:
        """Replace it by its sum over the processes."""
        if self.processes > 1:
            tensor.copy_(reduce(tensor.to(self.device), "sum"))

    def agree_on(self, tensor: torch.Tensor) -> None:
        """Replace it by the first process's."""
        if self.processes > 1:
            tensor.copy_(broadcast(tensor.to(self.device)))

    def wait(self) -> None:
        self._state.wait_for_everyone()


def precision_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def is_out_of_memory(error: Exception) -> bool:
    # Only torch's allocator for CUDA has an exception of its own.
    signs = ("DefaultCPUAllocator", "CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(sign in str(error) for sign in signs)


def _fastest_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the processor has instructions for it; emulated, it is slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        capabilities = torch.cpu.get_capabilities()
        native = bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def use_onednn(model: torch.nn.Module) -> None:
    """Run a frozen CPU model's linear layers in oneDNN, where there is AVX-512.

    torch's default for fp32 has half its speed there on AMD. With only AVX2, the default is a tenth faster.
    """
    if not (torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx512_f")):
        return
    for name, module in list(model.named_modules()):
        if type(module) is torch.nn.Linear:
            model.set_submodule(name, _OneDnnLinear(module))


class _OneDnnLinear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._reordered = torch.ops.mkldnn._reorder_linear_weight(linear.weight)  # once, not at every call
        self.bias = linear.bias

    @property
    def weight(self) -> torch.Tensor:
        """For the few architectures that read it themselves."""
        weight: torch.Tensor = self._reordered.to_dense()
        return weight

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = torch.ops.mkldnn._linear_pointwise(states, self._reordered, self.bias, "none", [], "")
        return output
