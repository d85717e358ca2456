"""Undoing an import, in short transactions: what it added goes, unless others' work has come to rest on it."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from rankwell.annotation import queue
from rankwell.core.attempts import Ending, attempt
from rankwell.core.columns import now, unindexed
from rankwell.core.database import Database
from rankwell.core.deployment import Deployment
from rankwell.core.jobs import Claim
from rankwell.core.monitor import Monitor, Watch, unwatched
from rankwell.core.tables import jobs as job_table
from rankwell.judgments.tables import judgments
from rankwell.projects import projects
from rankwell.projects.tables import censuses, groups, items, prompts, responses, sources
from rankwell.projects.tables import imports as import_table
from rankwell.transfer import import_files, imports, votes

_BATCH = 500


def execute(deployment: Deployment, claim: Claim, stopping: threading.Event, watch: Watch = unwatched) -> None:
    attempt(deployment.db, claim, lambda monitor: _Undoing(deployment.db, claim, monitor).work(), stopping, watch)
    import_files.sweep(deployment)


class _Undoing:
    def __init__(self, database: Database, claim: Claim, monitor: Monitor) -> None:
        self._database, self._monitor = database, monitor
        self._project_id, self._import_id = claim.project_id, claim.options["import"]
        # What earlier undoings spared may have rested only on this import.
        self._gone = sa.select(import_table.c.id).where(
            import_table.c.project_id == self._project_id,
            (import_table.c.id == self._import_id) | import_table.c.undone_at.is_not(None),
        )

    def work(self) -> Ending:
        """A prompt at a time, so that no item is back in the queue between losing its votes and going."""
        of_project = sa.select(prompts.c.id).filter_by(project_id=self._project_id)
        with self._database.read() as db:
            total = db.scalar(sa.select(sa.func.count()).select_from(of_project.subquery()))
        done = 0
        for prompt_ids in self._batches(of_project, prompts.c.id, 0):
            self._monitor.progress("undoing", done, total)
            if self._has_rows_among(prompt_ids):
                with self._turn() as db:
                    self._clear(db, prompt_ids)
            done += len(prompt_ids)
        self._release_splits()
        return self._end

    def _end(self, db: sa.Connection) -> None:
        db.execute(censuses.delete().filter_by(project_id=self._project_id))
        imports.update(db, self._import_id, undone_at=now(), problems=[])

    def _has_rows_among(self, prompt_ids: Sequence[int]) -> bool:
        """A small import has none in most of a large project, where nobody then has to wait for it."""
        its, gone, span = self._import_id, self._gone, (prompt_ids[0], prompt_ids[-1])
        of_items = sa.select(items.c.id).where(items.c.prompt_id.between(*span))
        of_responses = sa.select(responses.c.id).where(responses.c.prompt_id.between(*span))
        traces = [
            sa.select(prompts.c.id).where(prompts.c.id.between(*span), prompts.c.import_id.in_(gone)),
            of_items.where(items.c.import_id.in_(gone) | (items.c.gold_import_id == its)),
            of_items.where(sa.exists().where(judgments.c.import_id == its, judgments.c.item_id == items.c.id)),
            of_responses.where(responses.c.import_id.in_(gone)),
            of_responses.join(sources).where(sources.c.import_id == its),
        ]
        with self._database.read() as db:
            return any(db.execute(query.limit(1)).first() for query in traces)

    def _clear(self, db: sa.Connection, prompt_ids: Sequence[int]) -> None:
        of_prompts = items.c.prompt_id.in_(prompt_ids)
        votes.remove(db, self._project_id, self._import_id, db.scalars(sa.select(items.c.id).where(of_prompts)).all())
        marked = items.update().where(of_prompts, items.c.gold_import_id == self._import_id)
        if plain := db.scalars(marked.values(gold=False, gold_import_id=None).returning(items.c.id)).all():
            queue.bring_forward(db, self._project_id, plain)
        is_judged = sa.select(judgments.c.id).where(judgments.c.item_id == items.c.id).exists()
        db.execute(items.delete().where(of_prompts, items.c.import_id.in_(self._gone), ~is_judged))

        in_use: dict[int, set[int]] = defaultdict(set)
        for item in db.execute(sa.select(items.c.prompt_id, items.c.response_ids).where(of_prompts)):
            in_use[item.prompt_id].update(item.response_ids)
        all_texts = sa.select(responses.c.id, responses.c.prompt_id).where(responses.c.prompt_id.in_(prompt_ids))
        added = db.execute(all_texts.where(responses.c.import_id.in_(self._gone)))
        if unused := [{"unused": row.id} for row in added if row.id not in in_use[row.prompt_id]]:
            db.execute(responses.delete().where(responses.c.id == sa.bindparam("unused")), unused)
        older = all_texts.with_only_columns(responses.c.id).where(
            responses.c.import_id.is_distinct_from(self._import_id)
        )
        db.execute(sources.delete().where(sources.c.response_id.in_(older), sources.c.import_id == self._import_id))

        is_answered = sa.select(responses.c.id).where(responses.c.prompt_id == prompts.c.id).exists()
        db.execute(
            prompts.delete().where(prompts.c.id.in_(prompt_ids), prompts.c.import_id.in_(self._gone), ~is_answered)
        )

    def _release_splits(self) -> None:
        """So that a file that went into the wrong split can go into the right one, unless a model may have seen it."""
        with self._database.read() as db:
            began = imports.get(db, self._project_id, self._import_id).created_at
            others = import_table.c
            dependants = [
                sa.select(prompts.c.id).filter_by(project_id=self._project_id, import_id=self._import_id),
                sa.select(job_table.c.id)
                .filter_by(project_id=self._project_id, kind="run")
                .where(
                    job_table.c.state.in_(("running", "done")), sa.func.coalesce(job_table.c.finished_at, now()) > began
                ),
                sa.select(others.id)
                .filter_by(project_id=self._project_id, undone_at=None)
                .where(
                    others.id != self._import_id,
                    others.job_id.is_not(None),
                    sa.func.coalesce(others.finished_at, now()) > began,
                ),
            ]
            if any(db.execute(query.limit(1)).first() for query in dependants):
                return
        ours = (unindexed(groups.c.project_id) == self._project_id) & (groups.c.import_id == self._import_id)
        for digests in self._batches(sa.select(groups.c.digest).where(ours), groups.c.digest, b""):
            with self._turn() as db:
                db.execute(groups.delete().where(ours, groups.c.digest.in_(digests)))

    def _batches(self, query: sa.Select[Any], key: sa.Column[Any], after: object) -> Iterator[Sequence[Any]]:
        while True:
            self._monitor.check()
            with self._database.read() as db:
                batch = db.scalars(query.where(key > after).order_by(key).limit(_BATCH)).all()
            if not batch:
                return
            yield batch
            after = batch[-1]

    @contextmanager
    def _turn(self) -> Iterator[sa.Connection]:
        with self._database.write(self._project_id) as db:
            projects.hold(db, self._project_id)
            self._monitor.fence(db)
            yield db
