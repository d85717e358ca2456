"""A child of `rankwell serve` stops when its supervisor is gone, even by `kill -9`."""

import os
import signal
import threading

SUPERVISED = "RANKWELL_SUPERVISED"


def stop_with_supervisor() -> None:
    if os.environ.get(SUPERVISED):
        threading.Thread(target=_await_end_of_input, daemon=True).start()


def _await_end_of_input() -> None:
    while os.read(0, 1):  # the supervisor holds the pipe's other end, and never writes
        pass
    os.kill(os.getpid(), signal.SIGTERM)
