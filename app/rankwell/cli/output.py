"""What commands print, and the options that they share. Results go to standard output, the rest to standard error."""

import json
import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rankwell.core import logs
from rankwell.core.errors import UserError
from rankwell.core.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
ProjectName = Annotated[str, typer.Argument(metavar="PROJECT", help="The project's name.")]
OutputFile = Annotated[
    Path | None, typer.Option("--output", "-o", dir_okay=False, help="The file to write. [default: standard output]")
]


def day_option(meaning: str) -> Any:
    return typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=meaning)


def say(message: str, level: int = logging.INFO) -> None:
    """A line for the person. Text from their files may be in it, so it cannot steer the terminal."""
    if logs.is_json():
        return logging.getLogger(__name__).log(level, "%s", message)
    # Through sys.stderr as it is now: a progress bar replaces it, to print such lines above itself.
    print(printable(message), file=sys.stderr, flush=True)


def say_problem(file: Path | str, problem: Mapping[str, Any]) -> None:
    """It has a `cause`, and a `line` unless it is of the whole file."""
    place = f"{file}, line {problem['line']}" if problem["line"] else file
    say(f"{place}: {problem['cause']}")


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, ensure_ascii=False))


@contextmanager
def output_file(path: Path) -> Iterator[BufferedIOBase]:
    """Gzipped if its name says so. It appears whole or not at all, so a failure leaves an earlier one as it was."""
    import gzip
    import tempfile

    if not path.parent.is_dir():
        raise UserError("The folder for %(path)s does not exist. Make it, or name another file.", path=str(path))
    is_device = path.exists() and not path.is_file()
    with ExitStack() as stack:
        written = path
        if not is_device:
            written = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=path.resolve().parent))) / path.name
        with gzip.open(written, "wb") if path.suffix == ".gz" else written.open("wb") as file:
            yield file
        if not is_device:
            written.replace(path.resolve())


def progress_bar(*last_columns: str) -> "Progress":
    """Drawn only on a terminal. Each further column is a format string over `task`."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, *last_columns, console=console, transient=True, disable=not console.is_terminal)


def explain_failure(error: Exception, *, as_json: bool) -> None:
    """Say what went wrong in a sentence. A fault of Rankwell's own is raised again, for its traceback."""
    import sqlalchemy as sa

    if isinstance(error, UserError | OSError):
        message = str(error)
    elif isinstance(error, sa.exc.OperationalError):
        message = f"The database cannot be used: {error.orig}"
    elif type(error) is sa.exc.DatabaseError:  # its subclasses are faults of Rankwell's own
        message = f"The database is damaged: {error.orig}. Keep its files, and restore a backup into a new folder."
    else:
        raise error
    say(f"Error: {message}", logging.ERROR)
    if as_json:
        print_json({"error": message})
