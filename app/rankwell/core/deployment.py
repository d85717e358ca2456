"""One Rankwell: its folder, its database and its broker."""

from functools import cached_property
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from rankwell.core import schema
from rankwell.core.database import Database
from rankwell.core.errors import UserError
from rankwell.core.settings import Settings

if TYPE_CHECKING:
    from rankwell.core.broker import Broker


class Deployment:
    def __init__(self, settings: Settings) -> None:
        if not settings.broker_url.startswith(("redis://", "rediss://", "sqla+sqlite:///")):
            raise UserError("RANKWELL_BROKER_URL must begin with redis:// or rediss://, or be left unset.")
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.home = settings.home
        self.db = Database(settings.database_url)

    @classmethod
    def open(cls, settings: Settings | None = None) -> "Deployment":
        """Open for use. An embedded database is migrated; a shared one is the operator's to migrate."""
        deployment = cls(settings or Settings.from_environment())
        if deployment.db.is_sqlite:
            deployment.migrate()
        else:
            schema.require_current(deployment.db)
        return deployment

    def migrate(self) -> None:
        with self.schema_lock():
            if not schema.is_current(self.db):
                self._require_no_server()
                schema.migrate(self.db)

    def schema_lock(self) -> FileLock:
        """For whoever may be the first to use the database: SQLite's switch to WAL does not wait for others."""
        return FileLock(self.home / "migrate.lock")

    def _require_no_server(self) -> None:
        """It would go on with a database that is newer than its code."""
        try:
            FileLock(self.home / "serve.lock").acquire(blocking=False).lock.release()
        except Timeout:
            raise UserError(
                "The database must be upgraded, and an earlier release's `rankwell serve` is using it. Stop that first."
            ) from None

    @cached_property
    def broker(self) -> "Broker":
        from rankwell.core.broker import Broker  # most commands never need Celery, which is slow to import

        return Broker(self.settings.broker_url)
