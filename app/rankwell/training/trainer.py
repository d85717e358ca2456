"""The trainer, as a child process, which a launcher may spread over several."""

import errno
import os
import re
import shlex
import shutil
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson

from rankwell.core import child
from rankwell.core.errors import UserError
from rankwell.core.monitor import Monitor
from rankwell.training.workplace import Workplace

MAX_HALVINGS = 3
_POLL_SECONDS = 0.05
_RANK_LINE = re.compile(r"^\[rank\d+\]: .*", re.MULTILINE)  # of a traceback; the launcher's own comes after it
_KILLED_RANK = re.compile(r"exitcode\s*: -9\b|died with <Signals.SIGKILL")  # as torchrun and accelerate report it


def train(
    place: Workplace,
    options: dict[str, Any],
    launcher: str,
    monitor: Monitor,
    meanwhile: Callable[[], None] = lambda: None,
) -> None:
    """Fill the workplace's output folder. A trainer that the kernel kills is started again with smaller batches."""
    options_file, stderr_file = place.folder / "options.json", place.folder / "stderr.txt"
    command = [*_interpreter(launcher), "-m", "rankwell_worker.reward", str(options_file)]
    paths = {"snapshot": place.snapshot, "output": place.output, "resume": place.resume}
    for halvings in range(MAX_HALVINGS + 1):
        if halvings:
            monitor.log("The trainer was killed, most likely for lack of memory. Starting it with half the batch.")
        place.clear()
        options_file.write_bytes(orjson.dumps(options | paths | {"halvings": halvings}, default=str))
        code = _run(command, stderr_file, monitor, meanwhile)
        if code == 0:
            return
        stderr = stderr_file.read_text("utf-8", "replace")
        if code != -signal.SIGKILL and not _KILLED_RANK.search(stderr):
            if not shutil.disk_usage(place.folder).free:  # it may not have been able to say so
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            reason = child.last_words(_RANK_LINE.findall(stderr) or stderr.splitlines(), monitor)
            raise UserError("The trainer crashed with exit code %(code)s: %(reason)s", code=code, reason=reason)
    raise UserError("The trainer was killed, most likely for lack of memory. Free some, or choose a smaller model.")


def _interpreter(launcher: str) -> list[str]:
    try:
        program, *arguments = shlex.split(launcher) or [sys.executable]
    except ValueError as error:
        raise UserError(
            "The worker's RANKWELL_LAUNCHER cannot be read: %(reason)s. Correct it, and start the worker again.",
            reason=str(error),
        ) from None
    # Beside this Python first, since its environment need not be an activated one.
    found = shutil.which(program, path=Path(sys.executable).parent) or shutil.which(program)
    if found is None:
        raise UserError(
            "The worker's RANKWELL_LAUNCHER names %(program)s, which is not a program on its machine. "
            "Install it, or correct the setting and start the worker again.",
            program=program,
        )
    return [found, *arguments]


def _run(command: list[str], stderr_file: Path, monitor: Monitor, meanwhile: Callable[[], None]) -> int:
    """The trainer's exit code, unless it reports an error, which is raised."""
    with stderr_file.open("wb") as stderr, child.running(command, stderr, monitor) as trainer:
        while trainer.process.poll() is None:
            monitor.check()
            meanwhile()
            monitor.lapsed.wait(_POLL_SECONDS)
    if trainer.errors:
        raise trainer.errors[0]
    return trainer.process.returncode
