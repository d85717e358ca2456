"""What a run tells the process that started it: JSON lines of progress, losses, log messages and expected failures."""

import json
import time
from dataclasses import asdict, dataclass, field
from typing import Literal, TextIO

Stage = Literal["loading", "tokenizing", "encoding", "fitting", "training", "scoring", "saving"]

PROGRESS_SECONDS = 0.4
ESTIMATE_AFTER_SECONDS = 2.0


class RunError(Exception):
    """A failure that the user can put right; template and values stay apart so that it can be translated."""

    may_pass = False

    def __init__(self, message: str, /, **values: object) -> None:
        super().__init__(message % values)
        self.message = message
        self.values = values


class DiskFullError(RunError):
    may_pass = True  # so the run is tried again


@dataclass
class Curve:
    """Mean losses so far, as (place, loss), and the place whose weights are kept."""

    over: Literal["penalties", "steps"]
    total: int
    train: list[tuple[int, float]] = field(default_factory=list)
    validation: list[tuple[int, float]] = field(default_factory=list)
    best: int | None = None


class Events:
    """Writes one flushed JSON object a line."""

    def __init__(self, stream: TextIO, *, only_errors: bool = False) -> None:
        """Of several processes, the first speaks for all, except that each reports its own failure."""
        self._stream, self._only_errors = stream, only_errors
        self._task: tuple[Stage, int | None] | None = None
        self._began_at = self._reported_at = 0.0
        self._began_with = 0  # a resumed run's pace counts from where it resumed

    def progress(self, stage: Stage, done: int | None = None, total: int | None = None) -> None:
        now = time.monotonic()
        if (stage, total) != self._task:
            self._task, self._began_at, self._began_with = (stage, total), now, done or 0
        elif done != total and now - self._reported_at < PROGRESS_SECONDS:
            return
        self._reported_at, left = now, None
        if done and total and done > self._began_with and now - self._began_at >= ESTIMATE_AFTER_SECONDS:
            left = (total - done) * (now - self._began_at) / (done - self._began_with)
        self._write(event="progress", stage=stage, done=done, total=total, seconds_left=left)

    def curve(self, curve: Curve) -> None:
        self._write(event="curve", **asdict(curve))

    def log(self, message: str) -> None:
        self._write(event="log", message=message)

    def result(self, **fields: object) -> None:
        self._write(event="result", **fields)

    def error(self, error: RunError) -> None:
        self._write(event="error", message=error.message, values=error.values, may_pass=error.may_pass)

    def _write(self, **fields: object) -> None:
        if fields["event"] == "error" or not self._only_errors:
            print(json.dumps(fields, default=str), file=self._stream, flush=True)
