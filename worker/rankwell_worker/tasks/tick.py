"""The one task that beat sends."""

from rankwell.core import outages
from rankwell.core.broker import TICK_TASK
from rankwell.projects import deletion
from rankwell.quality import measuring
from rankwell.reports import progress
from rankwell.training import schedule
from rankwell.transfer import import_files
from rankwell_worker.celery_app import app, deployment


@outages.survived("finish a tick")
def tick() -> None:
    schedule.tick(deployment())
    deployment().broker.prune()
    import_files.sweep(deployment())
    deletion.purge(deployment().db)
    progress.recount_large(deployment().db)
    measuring.measure_due(deployment().db)


app.task(tick, name=TICK_TASK)
