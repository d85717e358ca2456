"""Celery's own command line, for this application."""

import sys

from rankwell.core.lifeline import stop_with_supervisor
from rankwell_worker.celery_app import app

stop_with_supervisor()
app.start(sys.argv[1:])
