"""The Celery broker. A job's row is the truth; a message only tells a worker to look."""

import logging
from typing import Any

import sqlalchemy as sa
from celery import Celery
from kombu import Queue
from kombu.exceptions import KombuError

log = logging.getLogger(__name__)

JOB_TASK = "rankwell.run"
TICK_TASK = "rankwell.tick"
TICK_SECONDS = 5
_QUEUE = "rankwell"
_EMBEDDED_PREFIX = "sqla+"


def celery_app(url: str) -> Celery:
    app = Celery("rankwell", broker=url, set_as_current=False)
    app.conf.update(
        task_queues=[Queue(_QUEUE)],
        task_default_queue=_QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        worker_cancel_long_running_tasks_on_connection_loss=False,  # a job needs no broker once it has begun
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
        beat_schedule={"tick": {"task": TICK_TASK, "schedule": TICK_SECONDS, "options": {"expires": 6 * TICK_SECONDS}}},
    )
    return app


class Broker:
    def __init__(self, url: str) -> None:
        self._url = url
        self._app = celery_app(url)
        self.is_embedded = url.startswith(_EMBEDDED_PREFIX)

    def nudge(self, job_id: int, declined: int = 0) -> None:
        """Announce a committed job. Failing is harmless, since every tick announces the queued jobs again."""
        try:
            with self._connect() as connection:
                self._app.send_task(JOB_TASK, [job_id, declined], connection=connection, expires=12 * TICK_SECONDS)
        except (KombuError, sa.exc.DBAPIError) as error:
            log.warning("Could not reach the broker; job %d will start once it is back: %s", job_id, error)

    def declare(self) -> None:
        """Make the embedded broker's tables, which processes would otherwise race to make."""
        with self._connect() as connection:
            Queue(_QUEUE)(connection.default_channel).declare()

    def prune(self) -> None:
        """Delete the embedded broker's delivered messages, which it keeps for ever."""
        if self.is_embedded:
            engine = sa.create_engine(self._url.removeprefix(_EMBEDDED_PREFIX), poolclass=sa.NullPool)
            with engine.begin() as connection:
                connection.exec_driver_sql("DELETE FROM kombu_message WHERE NOT visible")

    def _connect(self) -> Any:
        timeouts = {} if self.is_embedded else {"socket_timeout": 1, "socket_connect_timeout": 1}
        return self._app.connection_for_write(transport_options={"max_retries": 0, **timeouts})
