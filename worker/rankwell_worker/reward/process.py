"""Settings of the whole process, which must be made before torch is imported."""

import ctypes
import os
import platform
import sys
import warnings

QUIET_LIBRARIES = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_VERBOSITY": "error", "TRANSFORMERS_VERBOSITY": "error"}
# By default idle threads spin for so long that, on a busy machine, they take the time of the thread that they are
# waiting for. Not spinning at all costs a fifth of the speed on an idle one.
BRIEF_SPINNING = {"GOMP_SPINCOUNT": "10000", "KMP_BLOCKTIME": "1", "OPENBLAS_NUM_THREADS": "1"}
HUGE_PAGES = {"THP_MEM_ALLOC_ENABLE": "1"}
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def prepare() -> None:
    os.environ.update(QUIET_LIBRARIES | BRIEF_SPINNING)
    # By default transformers downloads kernels from the hub and runs them. Some architectures ignore the switch.
    os.environ["USE_HUB_KERNELS"] = "NO"
    sys.modules["kernels"] = None  # type: ignore[assignment]
    warnings.simplefilter("ignore")
    keep_freed_memory()


def keep_freed_memory() -> None:
    """By default each layer's activations go back to the kernel, and faulting them in again takes a tenth of a run."""
    os.environ.update(HUGE_PAGES)
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
