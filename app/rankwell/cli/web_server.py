"""The web process."""

import gc
import multiprocessing
import os

import typer
import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from rankwell.accounts import links, users
from rankwell.core import logs, sockets
from rankwell.core.deployment import Deployment
from rankwell.core.lifeline import stop_after, stop_with_supervisor
from rankwell.core.settings import Settings

_MOST_PROCESSES = 4  # by default; each may hold 15 of the 100 connections that PostgreSQL allows


def run(host: str, port: int, processes: int | None) -> None:
    logs.start("web")
    stop_with_supervisor()
    deployment = Deployment.open()
    #: FORWARDED_ALLOW_IPS (`127.0.0.1,::1`): The proxies whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed.
    config = uvicorn.Config(
        f"{__name__}:application",
        factory=True,
        workers=processes or (1 if deployment.db.is_sqlite else min(os.cpu_count() or 1, _MOST_PROCESSES)),
        log_config=None,
        access_log=False,  # it would hold the paths of one-time links and score-only URLs
        server_header=False,
        ws="none",
        timeout_keep_alive=75,  # longer than proxies keep theirs, so that they never reuse a closed connection
        timeout_graceful_shutdown=5,
    )
    with sockets.listen(host, port) as listener:
        name = "localhost" if host in sockets.EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        _greet(deployment, f"http://{name}:{port}")
        deployment.db.engine.dispose()
        if config.workers > 1:
            Multiprocess(config, [listener]).run()
        else:
            uvicorn.Server(config).run([listener])


def application() -> ASGIApp:
    from rankwell.web.app import create_app  # not needed by a process that only watches others

    if parent := multiprocessing.parent_process():
        logs.start("web")
        stop_after(parent.join)
    app = create_app(Deployment(Settings.from_environment()))
    gc.freeze()  # the collector need not walk the imported libraries again
    return app


def _greet(deployment: Deployment, address: str) -> None:
    """On standard output, apart from the log, which would mask the link."""
    with deployment.db.write() as db:
        setup = None if users.has_admin(db) else links.create(db, "setup")
    typer.echo(f"Rankwell is at {address}, with its data in {deployment.home}")
    if setup:
        typer.echo(f"\nOpen this link to create the admin account. It works once.\n\n    {address}{setup}\n")
