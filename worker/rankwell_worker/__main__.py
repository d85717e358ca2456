"""Celery's own command line, for this application."""

import os
import sys

from celery import signals

from rankwell.accounts import audit
from rankwell.core import logs
from rankwell.core.lifeline import stop_with_supervisor
from rankwell_worker.celery_app import app

logs.start("beat" if "beat" in sys.argv else "worker")
signals.setup_logging.connect(lambda **_: None, weak=False)  # given a receiver, Celery sets up no logging of its own
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # it announces its shutdown there, outside the log
audit.act_as_worker()
stop_with_supervisor()
app.start(sys.argv[1:])
