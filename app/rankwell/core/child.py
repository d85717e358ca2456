"""A job's child process: cancel works, its memory comes back, and a crash is only an exit code."""

import json
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from rankwell.core.errors import UnavailableError, UserError
from rankwell.core.monitor import Event, Monitor

_LAST_LINES = 30


@dataclass(frozen=True)
class Child:
    process: subprocess.Popen[bytes]
    reader: threading.Thread  # ends once all that the child said has been passed on
    errors: list[UserError]  # the failures that it reported

    def tell(self, line: bytes) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # its exit code will say why
            self.process.stdin.write(line)
            self.process.stdin.flush()


@contextmanager
def running(
    command: list[str], stderr: IO[bytes], monitor: Monitor, take: Callable[[Event], None] | None = None
) -> Iterator[Child]:
    """Leaving the block kills it. Its results go to `take`, in another thread, and its other events to the monitor."""
    errors: list[UserError] = []
    with subprocess.Popen(
        command,
        # `python -P` for a launcher's children too: a file in the working folder must not stand in for a library.
        env=os.environ | {"PYTHONSAFEPATH": "1"},
        stdin=subprocess.PIPE,  # every rank exits when this closes, as it does if this process is killed
        stdout=subprocess.PIPE,
        stderr=stderr,
        # Ctrl-C is for this process to act on. Not a new session, in which Linux would ignore its low priority.
        process_group=0,
    ) as process:
        reader = threading.Thread(target=_relay, args=(process.stdout, monitor, errors, take))
        try:
            reader.start()
            yield Child(process, reader, errors)
        finally:
            assert process.stdin
            with suppress(BrokenPipeError):
                process.stdin.close()  # torchrun's ranks are in groups of their own, and they hold the reader's pipe
            with suppress(ProcessLookupError, PermissionError):  # macOS refuses where only zombies are left
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()  # after Ctrl-C, Popen would wait only a moment
            if reader.is_alive():
                reader.join()


def last_words(stderr: list[str], monitor: Monitor) -> str:
    """Log the end of what a crashed child wrote, and give its last line that says something."""
    last = stderr[-_LAST_LINES:]
    monitor.log("\n".join(last))
    return next((line for line in reversed(last) if any(map(str.isalpha, line))), "")


def _relay(
    lines: Iterable[bytes], monitor: Monitor, errors: list[UserError], take: Callable[[Event], None] | None
) -> None:
    for line in lines:
        event = _event(line)
        match event:
            case {"event": "progress", "stage": stage, "done": done, "total": total}:
                monitor.progress(stage, done, total, event.get("seconds_left"))
            case {"event": "curve"}:
                monitor.curve(dict(event))
            case {"event": "log", "message": message}:
                monitor.log(message)
            case {"event": "error", "message": message, "values": values}:
                errors.append((UnavailableError if event.get("may_pass") else UserError)(message, **values))
            case {"event": "result"} if take:
                take(dict(event))
            case _:  # a library's or a launcher's chatter, or a line that a kill cut off
                monitor.log(line.decode(errors="replace").rstrip())


def _event(line: bytes) -> Any:
    with suppress(ValueError):
        return json.loads(line)  # unlike orjson, it reads the NaN of a loss that has diverged
