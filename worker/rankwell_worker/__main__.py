"""Celery's own command line, for this application."""

import sys

from celery import signals

from rankwell.accounts import audit
from rankwell.core import logs
from rankwell.core.lifeline import stop_with_supervisor
from rankwell_worker.celery_app import app

logs.start("beat" if "beat" in sys.argv else "worker")
signals.setup_logging.connect(lambda **_: None, weak=False)  # given a receiver, Celery sets up no logging of its own
audit.act_as_worker()
stop_with_supervisor()
app.start(sys.argv[1:])
