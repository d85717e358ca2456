"""What a run tells the process that started it: JSON lines of progress, log messages and expected failures."""

import json
import time
from typing import Literal, TextIO

Stage = Literal["loading", "tokenizing", "encoding", "fitting", "saving"]

PROGRESS_SECONDS = 0.4


class RunError(Exception):
    """A failure that the user can put right; template and values stay apart so that it can be translated."""

    def __init__(self, message: str, /, **values: object) -> None:
        super().__init__(message % values)
        self.message = message
        self.values = values


class Events:
    """Writes one flushed JSON object a line."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._stage: Stage | None = None
        self._reported_at = 0.0

    def progress(self, stage: Stage, done: int | None = None, total: int | None = None) -> None:
        now = time.monotonic()
        if stage != self._stage or done == total or now - self._reported_at >= PROGRESS_SECONDS:
            self._stage, self._reported_at = stage, now
            self._write(event="progress", stage=stage, done=done, total=total)

    def log(self, message: str) -> None:
        self._write(event="log", message=message)

    def error(self, error: RunError) -> None:
        self._write(event="error", message=error.message, values=error.values)

    def _write(self, **fields: object) -> None:
        print(json.dumps(fields, default=str), file=self._stream, flush=True)
