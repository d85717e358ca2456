"""A child process stops when its parent is gone, even by `kill -9`."""

import os
import signal
import threading
from collections.abc import Callable

SUPERVISED = "RANKWELL_SUPERVISED"


def stop_after(wait: Callable[[], object]) -> None:
    def watch() -> None:
        wait()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def stop_with_supervisor() -> None:
    """`rankwell serve` holds the other end of its children's standard input, and never writes to it."""
    if os.environ.get(SUPERVISED):
        stop_after(lambda: os.read(0, 1))
