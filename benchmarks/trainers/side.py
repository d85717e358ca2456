"""One side, in a process that lasts for all of its rounds."""

import ctypes
import importlib
import multiprocessing
import os
import platform
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from rankwell_worker.reward import process

_worker = None


class Side:
    def __init__(self, module, name, *arguments, tuned_memory=True, **options):
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._pool.submit(_prepare_process, module, tuned_memory).result()  # before any argument imports torch there
        self.weights = self._pool.submit(_build, module, name, arguments, options).result()

    def seconds(self, work, *, then_release):
        seconds = self._pool.submit(_seconds, work).result()
        if then_release:
            self._pool.submit(_release_memory).result()
        return seconds

    def close(self):
        """Its peak memory in bytes: the GPU's if there is one."""
        with self._pool:
            return self._pool.submit(_peak_memory).result()


def _prepare_process(module, tuned_memory):
    os.environ.update(process.QUIET_LIBRARIES)
    if module == "ours":
        process.prepare()
    elif tuned_memory:
        process.keep_freed_memory()


def _build(module, name, arguments, options):
    global _worker
    _worker = getattr(importlib.import_module(f"benchmarks.trainers.{module}"), name)(*arguments, **options)
    return getattr(_worker, "weights", None)


def _seconds(work):
    began = []
    _worker.prepare(work)(lambda: began.append(_now()))
    return _now() - began[0]


def _release_memory():
    import torch

    torch.cuda.empty_cache()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _now():
    import torch

    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def _peak_memory():
    import torch

    if torch.cuda.is_available():
        return torch.cuda.max_memory_allocated()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
