"""Showing long work in the terminal: a bar for the stage that it is in, and its log above that."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from rankwell.cli.output import progress_bar, say, say_problem

if TYPE_CHECKING:
    from rich.progress import TaskID

    from rankwell.core.monitor import Event, Watch


@contextmanager
def stages() -> Iterator[Callable[..., None]]:
    """Yields `show(stage, done, total, figures="")`. With no total, the bar only shows that work goes on."""
    with progress_bar("{task.fields[figures]}") as bar:
        tasks: dict[str, TaskID] = {}

        def show(stage: str, done: int, total: int | None, figures: str = "") -> None:
            if stage not in tasks:  # a task of its own, since one that has had a total cannot lose it
                tasks[stage] = bar.add_task(stage, total=total, figures=figures, visible=False)
            for name, task in tasks.items():
                bar.update(task, visible=name == stage)
            bar.update(tasks[stage], completed=done, total=total, figures=figures)

        yield show


@contextmanager
def watching(name: str = "", *, with_counts: bool = False) -> Iterator["Watch"]:
    """For a job. `name`, such as a file's, stands in for the names of its stages."""
    with stages() as show:
        show(name or "starting", 0, None)

        def watch(event: "Event") -> None:
            if event["event"] == "log":
                say(event["message"])
            elif event["event"] == "rejected":
                say_problem(name, event)
            else:
                seconds, done, total = event["seconds_left"], event["done"] or 0, event["total"]
                figures = f"{done:,} of {total:,} " if with_counts and total else ""
                figures += "" if seconds is None else f"(about {timedelta(seconds=round(seconds))} left)"
                show(name or event["stage"], done, total, figures)

        yield watch
