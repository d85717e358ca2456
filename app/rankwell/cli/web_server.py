"""The web process."""

import gc
import socket

import typer
import uvicorn

from rankwell.accounts import links, users
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.core.lifeline import stop_with_supervisor
from rankwell.web.app import create_app

_EVERY_ADDRESS = ("0.0.0.0", "::")


def run(host: str, port: int) -> None:
    stop_with_supervisor()
    deployment = Deployment.open()
    # No access log: the paths of one-time links are secrets.
    config = uvicorn.Config(
        create_app(deployment),
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,  # longer than proxies keep theirs, so that they never reuse a closed connection
        timeout_graceful_shutdown=5,
    )
    with _listen(host, port) as listener:
        name = "localhost" if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        _greet(deployment, f"http://{name}:{port}")
        gc.freeze()  # the collector need not walk the imported libraries again
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(
            "Cannot listen on %(host)s, port %(port)s: %(reason)s. Choose another --port or --host.",
            host=host,
            port=port,
            reason=(error.strerror or str(error)).partition(" (")[0],
        ) from None


def _greet(deployment: Deployment, address: str) -> None:
    with deployment.db.write() as db:
        setup = None if users.has_admin(db) else links.create(db, "setup")
    typer.echo(f"Rankwell is at {address}, with its data in {deployment.home}")
    if setup:
        typer.echo(f"\nOpen this link to create the admin account. It works once.\n\n    {address}{setup}\n")
