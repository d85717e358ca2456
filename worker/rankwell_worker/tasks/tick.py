"""The one task that beat sends."""

from rankwell.core.broker import TICK_TASK
from rankwell.reports import progress
from rankwell.training import schedule
from rankwell_worker.celery_app import app, deployment


def tick() -> None:
    schedule.tick(deployment())
    deployment().broker.prune()
    progress.recount_large(deployment().db)


app.task(tick, name=TICK_TASK)
