"""Showing a job's log and progress in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rankwell.cli.output import progress_bar, say


@contextmanager
def watching(*, with_counts: bool = False) -> Iterator[Callable[[dict[str, Any]], None]]:
    with progress_bar("{task.fields[figures]}") as progress:
        task = progress.add_task("starting", total=None, figures="")

        def watch(event: dict[str, Any]) -> None:
            if event["event"] == "log":
                say(event["message"])
                return
            seconds, done, total = event["seconds_left"], event["done"] or 0, event["total"]
            figures = f"{done:,} of {total:,} " if with_counts and total else ""
            figures += "" if seconds is None else f"(about {timedelta(seconds=round(seconds))} left)"
            progress.update(task, description=event["stage"], completed=done, total=total or 1, figures=figures)

        yield watch
