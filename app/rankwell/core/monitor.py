"""A running job's link to its row: progress, losses and log lines go up, and word of a cancel comes down."""

import threading
from collections.abc import Callable
from typing import Any, Self

import sqlalchemy as sa

from rankwell.core import jobs, outages
from rankwell.core.database import Database
from rankwell.core.jobs import Claim

HEARTBEAT_SECONDS = 0.5

Event = dict[str, Any]
Watch = Callable[[Event], None]


class StoppedError(Exception):
    """The job was told to stop."""


def unwatched(event: Event) -> None:
    """For a job whose row is all that anyone looks at."""


class Monitor:
    """Beats from a thread of its own, so that no slow step makes the job look dead."""

    def __init__(
        self, database: Database, claim: Claim, watch: Watch, conceal: Callable[[str], str], stopping: threading.Event
    ) -> None:
        self._stopping = stopping
        self.lapsed = threading.Event()
        self._database, self._claim, self._watch, self._conceal = database, claim, watch, conceal
        self._curve: Event | None = None
        self._stored_curve: Event | None = None
        self._progress: Event | None = None
        self._lines: list[str] = []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._closing.set()
        self._thread.join()
        self._beat()

    def check(self) -> None:
        """Raise `StoppedError` if the job was cancelled or handed on, or its worker is stopping."""
        if self._stopping.is_set() or self.lapsed.is_set():
            raise StoppedError

    def fence(self, db: sa.Connection) -> None:
        """The same, for certain, in a transaction that stores part of the work and holds the project's lock."""
        if not jobs.heartbeat(db, self._claim, self._progress):
            raise StoppedError

    def progress(
        self, stage: str, done: int | None = None, total: int | None = None, seconds_left: float | None = None
    ) -> None:
        self._progress = {"stage": stage, "done": done, "total": total, "seconds_left": seconds_left}
        self._watch({"event": "progress", **self._progress})

    def curve(self, curve: Event) -> None:
        self._curve = curve

    def log(self, message: str) -> None:
        message = self._conceal(message)
        self._lines.append(message)
        self._watch({"event": "log", "message": message})

    def _keep_beating(self) -> None:
        while not self._closing.wait(HEARTBEAT_SECONDS):
            with outages.survived(f"record the heartbeat of job {self._claim.job_id}"):
                self._beat()

    def _beat(self) -> None:
        lines, curve = self._lines[:], self._curve
        with self._database.write() as db:
            if not jobs.heartbeat(db, self._claim, self._progress):
                self.lapsed.set()  # the job may be another attempt's by now, so nothing more is written
                return
            jobs.write_log(db, self._claim.job_id, lines)
            if curve and curve is not self._stored_curve:
                jobs.write_curve(db, self._claim.job_id, curve)
        del self._lines[: len(lines)]
        self._stored_curve = curve
