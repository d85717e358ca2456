"""Commands that start Rankwell's processes, together or each on its own."""

import os
import sys
from typing import Annotated, Literal

import typer

from rankwell.cli.output import say
from rankwell.core.errors import UserError

app = typer.Typer()

Host = Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 lets teammates in.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]

_WORKER_THREADS = 8  # more than the jobs that a worker takes at once, so that ticks never wait


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Start the web app, a worker, the scheduler and the scorer."""
    from rankwell.cli import supervisor

    supervisor.serve(host, port, with_sample=False)


@app.command()
def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve, with a synthetic, model-labelled sample project."""
    from rankwell.cli import supervisor

    supervisor.serve(host, port, with_sample=True)


@app.command()
def migrate() -> None:
    """Bring the database to this release's schema."""
    from rankwell.core.deployment import Deployment
    from rankwell.core.settings import Settings

    Deployment(Settings.from_environment()).migrate()
    say("The database is up to date.")


@app.command()
def web(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    processes: Annotated[
        int | None, typer.Option(min=1, help="[default: 1 on SQLite; on PostgreSQL one for each core, up to 4]")
    ] = None,
) -> None:
    """Start the web app alone."""
    from rankwell.cli import web_server

    web_server.run(host, port, processes)


@app.command()
def worker(
    training: Annotated[
        bool,
        typer.Option(envvar="RANKWELL_TRAINING", help="Whether it takes runs, and the other jobs that load a model."),
    ] = True,
) -> None:
    """Start a Celery worker alone."""
    os.environ["RANKWELL_TRAINING"] = str(training)
    _become_celery(
        "worker", "--pool=threads", f"--concurrency={_WORKER_THREADS}", "--without-gossip", "--without-mingle",
        "--without-heartbeat",
    )  # fmt: skip


@app.command()
def beat() -> None:
    """Start the scheduler alone."""
    _become_celery(
        "beat", "--scheduler=celery.beat:Scheduler"
    )  # this one keeps no file: the database knows what is due


@app.command()
def health(
    process: Annotated[Literal["worker", "beat", "scorer"], typer.Argument(metavar="worker|beat|scorer")],
) -> None:
    """Exit with 0 if a worker or scorer on this host is alive, or if the scheduler's ticks reach a worker."""
    from rankwell.core import schema, services
    from rankwell.core.deployment import Deployment
    from rankwell.core.settings import Settings

    database = Deployment(Settings.from_environment()).db
    schema.require_current(database)
    with database.read() as db:
        if not services.alive(db, on_this_host=process != "beat")[process]:
            raise UserError("No %(process)s has shown a sign of life lately.", process=process)


def _become_celery(*arguments: str) -> None:
    from rankwell.core.lifeline import SUPERVISED

    if not os.environ.get(SUPERVISED):
        from rankwell.core.deployment import Deployment

        Deployment.open()  # a database that is missing or out of date is better reported now, and in a sentence
    os.execv(sys.executable, [sys.executable, "-P", "-m", "rankwell_worker", "--quiet", *arguments])
