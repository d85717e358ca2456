"""Settings of the whole process, which must be made before torch is imported."""

import ctypes
import gc
import os
import platform
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rankwell_worker.reward.events import Events

NICENESS = 10
QUIET_LIBRARIES = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_VERBOSITY": "error", "TRANSFORMERS_VERBOSITY": "error"}
# By default idle threads spin for so long that, on a busy machine, they take the time of the thread that they are
# waiting for. Not spinning at all costs a fifth of the speed on an idle one.
BRIEF_SPINNING = {"GOMP_SPINCOUNT": "10000", "KMP_BLOCKTIME": "1", "OPENBLAS_NUM_THREADS": "1"}
HUGE_PAGES = {"THP_MEM_ALLOC_ENABLE": "1"}
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def begin(hear: Callable[[bytes], object] = lambda line: None) -> Events:
    """Become a job's child, which ends when its standard input does. Until then `hear` is given each line of that."""
    if sys.platform != "win32":
        os.nice(NICENESS)  # before any thread starts: on Linux each has a priority of its own
    threading.Thread(target=_exit_with_parent, args=(hear,), daemon=True).start()

    # Events keep the real standard output, and whatever a library prints goes to standard error.
    events = Events(os.fdopen(os.dup(1), "w"), only_errors=os.environ.get("RANK", "0") != "0")
    os.dup2(2, 1)
    prepare()
    return events


@contextmanager
def importing_torch() -> Iterator[None]:
    """Such imports make a million lasting objects, which the collector would walk again and again."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def prepare() -> None:
    os.environ.update(QUIET_LIBRARIES | BRIEF_SPINNING)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # by default the hub's client reports on each download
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


def _exit_with_parent(hear: Callable[[bytes], object]) -> None:
    # Not sys.stdin, whose lock the interpreter needs in order to exit after a crash.
    for line in os.fdopen(0, "rb", closefd=False):
        hear(line)
    os._exit(1)
