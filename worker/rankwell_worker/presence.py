"""A worker says that it is alive until it is told to stop."""

import os
import threading

from celery import signals

from rankwell.core import outages, services
from rankwell_worker.celery_app import deployment

TRAINS = os.environ.get("RANKWELL_TRAINING") != "False"  # as `rankwell worker` writes it

# Celery waits for running tasks before it stops, so a run watches this and gives its job back.
stopping = threading.Event()


def _keep_announcing() -> None:
    while not stopping.is_set():
        with outages.survived("say that this worker is alive"), deployment().db.write() as db:
            services.announce(db, "worker", trains=TRAINS)
        stopping.wait(services.ANNOUNCE_SECONDS)


def _on_ready(**_signal: object) -> None:
    threading.Thread(target=_keep_announcing, daemon=True).start()


def _on_stopping(**_signal: object) -> None:
    stopping.set()


def _on_stopped(**_signal: object) -> None:
    with outages.survived("say that this worker has stopped"), deployment().db.write() as db:
        services.withdraw(db, "worker")


signals.worker_ready.connect(_on_ready)
signals.worker_shutting_down.connect(_on_stopping)
signals.worker_shutdown.connect(_on_stopped)
