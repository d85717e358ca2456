"""What an order still lacks. It is always worked out from the stored responses, so any job can go on from any other."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from rankwell.core.columns import MAX_ID, Record, digest
from rankwell.core.database import Database
from rankwell.generation.orders import Model, Order
from rankwell.generation.samplers import Ask
from rankwell.generation.tables import misses
from rankwell.projects.tables import IS_WITHDRAWN, items, prompts, responses, sources

PAGE = 200
_NEWEST = 1_000

_ITEM = sa.select(items.c.id).where(items.c.prompt_id == prompts.c.id).correlate(prompts)
_AWAITS = ~_ITEM.exists()
_IN_PLAY = _ITEM.where(~items.c.withdrawn).exists()


def any_awaits(db: sa.Connection, project_id: int) -> bool:
    """Among the newest prompts only, so that a large project is not read through."""
    newest = sa.select(prompts.c.id).filter_by(project_id=project_id).order_by(prompts.c.id.desc()).limit(_NEWEST)
    return db.execute(sa.select(sa.exists().where(prompts.c.id.in_(newest.correlate(None)), _AWAITS))).scalar_one()


class PromptCounts(NamedTuple):
    waiting: int  # those that await responses
    in_play: int  # those that a next round would add to


def count_waiting(db: sa.Connection, project_id: int) -> int:
    ours = sa.select(prompts.c.id).filter_by(project_id=project_id)
    # In each of these forms, that database merges two indexes. In the other, it takes two to five times as long.
    is_sqlite = db.dialect.name == "sqlite"
    waiting = ours.except_(sa.select(items.c.prompt_id)).order_by("id") if is_sqlite else ours.where(_AWAITS)
    return db.execute(sa.select(sa.func.count()).select_from(waiting.subquery())).scalar_one()


def prompt_counts(db: sa.Connection, project_id: int) -> PromptCounts:
    """Most are in play, so it is quicker to count those that are not. It needs a snapshot."""
    withdrawn = sa.select(items.c.prompt_id).where(items.c.project_id == project_id, IS_WITHDRAWN).correlate(None)
    every = db.execute(sa.select(sa.func.count()).where(prompts.c.project_id == project_id)).scalar_one()
    set_aside = db.execute(sa.select(sa.func.count()).where(prompts.c.id.in_(withdrawn), ~_IN_PLAY)).scalar_one()
    waiting = count_waiting(db, project_id)
    return PromptCounts(waiting, every - waiting - set_aside)


@dataclass(frozen=True)
class Needs:
    project_id: int
    order: Order
    last_prompt_id: int = MAX_ID

    def where_limit_falls(self, db: sa.Connection) -> int:
        """Prompts that were refused are tried again beside the limit, or a few could take it all for ever."""
        if self.order.limit is None:
            return MAX_ID
        lacking = [
            (self._missing(model) > 0) & ~self._miss(model).where(misses.c.refused).exists()
            for model in self.order.models
        ]
        first = self._prompts(sa.or_(*lacking)).limit(self.order.limit + 1).subquery()
        count, beyond = db.execute(sa.select(sa.func.count(), sa.func.max(first.c.id))).one()
        return int(beyond) - 1 if count > self.order.limit else MAX_ID

    def total(self, db: sa.Connection, model: Model) -> int:
        missing = self._lacking(model).order_by(None).subquery()
        return int(db.scalar(sa.select(sa.func.sum(missing.c.missing))) or 0)

    def asks(self, database: Database, model: Model) -> Iterator[Ask]:
        for page in self._pages(database, self._lacking(model).add_columns(prompts.c.messages)):
            yield from (Ask(row.id, row.messages, row.missing) for row in page)

    def missing(self, db: sa.Connection, model: Model, prompt_ids: Collection[int]) -> dict[int, int]:
        """Only of the prompts that lack some."""
        return {row.id: row.missing for row in db.execute(self._lacking(model).where(prompts.c.id.in_(prompt_ids)))}

    def refused(self, db: sa.Connection, model: Model, prompt_ids: Collection[int]) -> set[int]:
        """Those that got no reply when they were last asked for."""
        was_refused = self._miss(model).where(misses.c.refused).exists()
        return set(db.scalars(sa.select(prompts.c.id).where(prompts.c.id.in_(prompt_ids), was_refused)))

    def count_given_up(self, db: sa.Connection, model: Model, prompt_ids: Collection[int]) -> int:
        """Of prompts that are not to be asked for again, how many have fewer responses than were wanted."""
        count = sa.select(sa.func.count()).where(prompts.c.id.in_(prompt_ids), self._lacks(model) > 0)
        return db.execute(count).scalar_one()

    def answered(self, database: Database) -> Iterator[list[int]]:
        """A page at a time, the prompts that have a response from one of the order's models."""
        query = self._prompts(sa.or_(*(self._written(model) > 0 for model in self.order.models)))
        for page in self._pages(database, query):
            yield [row.id for row in page]

    def has_ever_answered(self, db: sa.Connection, model: Model) -> bool:
        written = sa.select(sources.c.id).select_from(sources.join(responses).join(prompts)).limit(1)
        ours = written.where(sources.c.name == model.source, prompts.c.project_id == self.project_id)
        return db.execute(ours).first() is not None

    def _prompts(self, costly: sa.ColumnElement[bool]) -> sa.Select[int]:
        """CASE, or PostgreSQL would count every prompt's responses before it looks which prompts the order is for."""
        within = (prompts.c.project_id == self.project_id) & (prompts.c.id <= self.last_prompt_id)
        wanted = sa.case((_IN_PLAY if self.order.next_round else _AWAITS, costly), else_=False)
        return sa.select(prompts.c.id).where(within, wanted).order_by(prompts.c.id)

    def _lacking(self, model: Model) -> sa.Select[*tuple[Any, ...]]:
        return self._prompts(self._missing(model) > 0).add_columns(self._missing(model).label("missing"))

    def _missing(self, model: Model) -> sa.ColumnElement[int]:
        is_given_up = self._miss(model).where(misses.c.wasted >= self.order.patience).exists()
        return sa.case((is_given_up, 0), else_=self._lacks(model))

    def _lacks(self, model: Model) -> sa.ColumnElement[int]:
        shared = sa.select(sa.func.coalesce(sa.func.sum(misses.c.shared), 0)).where(
            misses.c.prompt_id == prompts.c.id, misses.c.source == model.source
        )
        return self.order.n - self._written(model) + shared.correlate(prompts).scalar_subquery()

    def _miss(self, model: Model) -> sa.Select[int]:
        same = (misses.c.source == model.source) & (misses.c.sampling == digest(self.order.sampling))
        return sa.select(misses.c.prompt_id).where(misses.c.prompt_id == prompts.c.id, same).correlate(prompts)

    @staticmethod
    def _written(model: Model) -> sa.ScalarSelect[int]:
        count = sa.select(sa.func.count()).join_from(responses, sources).correlate(prompts)
        return count.where(responses.c.prompt_id == prompts.c.id, sources.c.name == model.source).scalar_subquery()

    @staticmethod
    def _pages(database: Database, query: sa.Select[*tuple[Any, ...]]) -> Iterator[Sequence[Record]]:
        after = 0
        while True:
            with database.read() as db:
                page = db.execute(query.where(prompts.c.id > after).limit(PAGE)).all()
            if not page:
                return
            yield page
            after = page[-1].id
