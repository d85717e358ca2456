"""`python -m rankwell_worker.reward OPTIONS.json`: one run, in a process that ends when its standard input does."""

import ctypes
import gc
import os
import platform
import sys
import threading
import warnings
from pathlib import Path

from rankwell_worker.reward.events import Events, RunError

NICENESS = 10
QUIET_LIBRARIES = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_VERBOSITY": "error", "TRANSFORMERS_VERBOSITY": "error"}
# By default idle threads spin, and on a busy machine they take the time of the thread that they are waiting for.
NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_NUM_THREADS": "1"}
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python -m rankwell_worker.reward OPTIONS.json")
    if sys.platform != "win32":
        os.nice(NICENESS)  # before any thread starts: on Linux each has a priority of its own
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    # Events keep the real standard output, and whatever a library prints goes to standard error.
    events = Events(os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)
    os.environ.update(QUIET_LIBRARIES | NO_SPINNING)
    _keep_freed_memory()
    warnings.simplefilter("ignore")
    events.progress("loading")

    gc.disable()  # these imports make a million lasting objects, which the collector would walk again and again
    from rankwell_worker.reward.run import Options, run

    gc.freeze()
    gc.enable()

    try:
        run(Options.read(Path(sys.argv[1])), events)
    except RunError as error:
        events.error(error)
        os._exit(1)
    os._exit(0)  # every file is closed, and unloading torch takes a noticeable part of a retrain


def _keep_freed_memory() -> None:
    """By default each layer's activations go back to the kernel, and faulting them in again takes a tenth of a run."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 512 << 20)


def _exit_with_parent() -> None:
    while os.read(0, 4096):
        pass
    os._exit(1)


if __name__ == "__main__":
    main()
