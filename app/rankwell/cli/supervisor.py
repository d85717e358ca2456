"""`rankwell serve`: the web app, a worker, beat and the scorer, as children that live and die with this process."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

from filelock import FileLock, Timeout

from rankwell.cli.output import say
from rankwell.core import logs, sockets
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.core.lifeline import SUPERVISED

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_HEAD_START_SECONDS = 3
_SETTLED_SECONDS = 10  # a child that fails sooner than this has not been able to start
_RETRY_SECONDS = 5  # from one such start to the next
_GRACE_SECONDS = 10


class _Child:
    def __init__(self, *arguments: str) -> None:
        self.name = arguments[0]
        self._arguments = arguments
        self.is_first = True
        self.start()

    def start(self) -> None:
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "rankwell", *self._arguments],
            env=os.environ | {SUPERVISED: "1"},
            stdin=subprocess.PIPE,
            process_group=0,  # Ctrl-C reaches only the supervisor, which stops each child once
        )


def serve(host: str, port: int, *, with_sample: bool) -> None:
    logs.start("serve")
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    deployment = Deployment.open()
    try:
        lock = FileLock(deployment.home / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise UserError(
            "Another `rankwell serve` is using %(home)s. Stop it, or set RANKWELL_HOME to another folder.",
            home=str(deployment.home),
        ) from None
    children: list[_Child] = []
    with lock:
        try:
            if with_sample:
                from rankwell.web.sample import set_up_sample

                say(f"The project “{set_up_sample(deployment).name}” holds synthetic, model-labelled data to try out.")
            children.append(web := _Child("web", f"--host={host}", f"--port={port}"))
            if deployment.broker.is_embedded:
                deployment.broker.declare()
            _give_head_start(web, host, port)
            for name in ("worker", "beat", "scorer"):
                children.append(_Child(name))
            while not stopping.wait(_POLL_SECONDS):
                _revive(children)
        finally:
            _stop(children)


def _give_head_start(web: _Child, host: str, port: int) -> None:
    """Until it answers: on few cores, the others' imports would double the time for which people wait."""
    while web.process.poll() is None and time.monotonic() - web.started < _HEAD_START_SECONDS:
        name = "localhost" if host in sockets.EVERY_ADDRESS else host
        with suppress(OSError, HTTPException), closing(HTTPConnection(name, port, _HEAD_START_SECONDS)) as connection:
            connection.request("GET", "/livez")
            connection.getresponse()
            return
        time.sleep(_POLL_SECONDS)


def _revive(children: list[_Child]) -> None:
    for child in children:
        code = child.process.poll()
        if code is None:
            continue
        age = time.monotonic() - child.started
        if code > 0 and child.is_first and age < _SETTLED_SECONDS:
            raise UserError("The %(name)s process could not start, for the reason above.", name=child.name)
        if code < 0 or age > _RETRY_SECONDS:  # what has worked once is never given up: a full disk, say, will pass
            log.warning("The %s process ended with code %d. Starting it again.", child.name, code)
            child.process.communicate()
            child.is_first = False
            child.start()


def _stop(children: list[_Child]) -> None:
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0, deadline - time.monotonic()))
        child.process.kill()
        child.process.wait()
