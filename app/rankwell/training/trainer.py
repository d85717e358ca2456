"""The trainer, as a child process: cancel works, its memory comes back, and a crash is only an exit code."""

import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import orjson

from rankwell.core.errors import UserError
from rankwell.training.monitor import Monitor

_LAST_LINES = 30
_POLL_SECONDS = 0.05


class StoppedError(Exception):
    """The run was told to stop."""


def train(folder: Path, options: dict[str, Any], monitor: Monitor, should_stop: Callable[[], bool]) -> None:
    (folder / "options.json").write_bytes(orjson.dumps(options, default=str))
    errors: list[UserError] = []
    with (
        (folder / "stderr.txt").open("wb") as stderr,
        subprocess.Popen(
            # -P: a file in the user's working folder must not stand in for a library.
            [sys.executable, "-P", "-m", "rankwell_worker.reward", str(folder / "options.json")],
            stdin=subprocess.PIPE,  # the child exits when this closes, as it does if this process is killed
            stdout=subprocess.PIPE,
            stderr=stderr,
            # Ctrl-C is for this process to act on. Not a new session, in which Linux would ignore its low priority.
            process_group=0,
        ) as child,
    ):
        reader = threading.Thread(target=_relay, args=(child.stdout, monitor, errors))
        reader.start()
        try:
            while child.poll() is None:
                if should_stop():
                    raise StoppedError
                monitor.lapsed.wait(_POLL_SECONDS)
        finally:
            child.kill()
            reader.join()
    if errors:
        raise errors[0]
    if child.returncode == -signal.SIGKILL:
        raise UserError("The trainer was killed, most likely for lack of memory. Free some, or choose a smaller model.")
    if child.returncode:
        last = (folder / "stderr.txt").read_text("utf-8", "replace").splitlines()[-_LAST_LINES:]
        monitor.log("\n".join(last))
        raise UserError(
            "The trainer crashed with exit code %(code)s: %(reason)s", code=child.returncode, reason="".join(last[-1:])
        )


def _relay(lines: Iterable[bytes], monitor: Monitor, errors: list[UserError]) -> None:
    for line in lines:
        if not (line.startswith(b'{"event"') and line.endswith(b"\n")):  # a library's chatter, or cut off by a kill
            monitor.log(line.decode(errors="replace").rstrip())
            continue
        event = orjson.loads(line)
        if event["event"] == "progress":
            monitor.progress(event["stage"], event["done"], event["total"])
        elif event["event"] == "log":
            monitor.log(event["message"])
        else:
            errors.append(UserError(event["message"], **event["values"]))
