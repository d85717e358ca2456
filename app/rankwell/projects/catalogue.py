"""Storing rows' prompts, responses and items, each once, a batch at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import orjson
import sqlalchemy as sa

from rankwell.core import bulk
from rankwell.core.columns import among, digest, unindexed
from rankwell.formats.rows import Row, Split
from rankwell.projects import splits
from rankwell.projects.groups import Groups, Kinship
from rankwell.projects.projects import Project
from rankwell.projects.tables import items, prompts, responses, sources

K = TypeVar("K")


@dataclass(slots=True)
class Entry:
    """A row with its identities, which are worked out before the transaction, and its ids, which `store` fills in."""

    row: Row
    prompt_digest: bytes
    kinship: Kinship
    response_digests: list[bytes]
    item_digest: bytes
    prompt_id: int = 0
    response_ids: list[int] = field(default_factory=list)
    item_id: int | None = None
    item_metadata: dict[str, Any] | None = None
    adds_text: bool = False  # a prompt or response that the project lacked
    adds_item: bool = False
    kept_other_split: bool = False

    @classmethod
    def of(cls, row: Row) -> "Entry":
        texts = [digest(response.text) for response in row.responses]
        item = digest([row.id, sorted(map(bytes.hex, texts))])
        return cls(row, digest(row.prompt), Kinship.of(row), texts, item)

    @property
    def characters(self) -> int:
        row = self.row
        size = sum([len(message["content"]) for message in row.prompt] + [len(one.text) for one in row.responses])
        return size + (len(orjson.dumps(row.metadata)) if row.metadata else 0)


def store(
    db: sa.Connection,
    project: Project,
    entries: Sequence[Entry],
    position: Callable[[], int],
    import_id: int | None = None,
) -> None:
    """The caller holds the project's lock. `position` gives each new item its place in the queue."""
    _store_prompts(db, project, entries, import_id)
    _store_responses(db, entries, import_id)
    _store_sources(db, entries, import_id)
    _store_items(db, project, [entry for entry in entries if len(entry.response_ids) > 1], position, import_id)


def _store_prompts(db: sa.Connection, project: Project, entries: Sequence[Entry], import_id: int | None) -> None:
    stored = sa.select(prompts.c.digest, prompts.c.id, prompts.c.split).where(
        among(prompts.c.digest, {entry.prompt_digest for entry in entries}),
        unindexed(prompts.c.project_id) == project.id,
    )
    known = db.execute(stored).all()
    ids = {row.digest: row.id for row in known}
    split_of: dict[bytes, Split] = {row.digest: row.split for row in known}
    groups = Groups(db, project.id, [entry.kinship for entry in entries])
    for entry in entries:  # rows that already have a split give it to their groups before any is drawn
        if split := split_of.get(entry.prompt_digest) or groups.follow(entry.kinship):
            groups.mark(entry.kinship, split)
    new = {}
    for entry in entries:
        row, kinship = entry.row, entry.kinship
        split = (
            split_of.get(entry.prompt_digest)
            or groups.follow(kinship)
            or splits.assign(kinship.group, row.split or ("train" if row.gold else None))
        )
        groups.mark(kinship, split)
        entry.kept_other_split = not splits.honours(split, row.split) or groups.disagree(kinship, split)
        if entry.prompt_digest not in split_of:
            entry.adds_text = True
            split_of[entry.prompt_digest] = split
            awaits = len(row.responses) < 2
            new[entry.prompt_digest] = {
                "project_id": project.id,
                "digest": entry.prompt_digest,
                "split": split,
                "group_name": row.group,
                "messages": row.prompt,
                "external_id": row.id if awaits else None,
                "metadata": row.metadata if awaits and row.metadata else None,
                "import_id": import_id,
            }
    groups.save(import_id)
    ids.update(_inserted(db, prompts, new))
    for entry in entries:
        entry.prompt_id = ids[entry.prompt_digest]


def _store_responses(db: sa.Connection, entries: Sequence[Entry], import_id: int | None) -> None:
    known = sa.select(*responses.c["prompt_id", "digest", "id"]).where(
        responses.c.prompt_id.in_({entry.prompt_id for entry in entries if not entry.adds_text})
    )
    ids = {(row.prompt_id, row.digest): row.id for row in db.execute(known)}
    new = {}
    for entry in entries:
        for response, text_digest in zip(entry.row.responses, entry.response_digests, strict=True):
            key = (entry.prompt_id, text_digest)
            if key not in ids and key not in new:
                entry.adds_text = True
                new[key] = {
                    "prompt_id": entry.prompt_id,
                    "digest": text_digest,
                    "text": response.text,
                    "cut_off": response.cut_off,
                    "import_id": import_id,
                }
    ids.update(_inserted(db, responses, new))
    for entry in entries:
        entry.response_ids = [ids[entry.prompt_id, text_digest] for text_digest in entry.response_digests]


def _store_sources(db: sa.Connection, entries: Sequence[Entry], import_id: int | None) -> None:
    named = {
        (response_id, name): response.settings.get(name)
        for entry in entries
        for response_id, response in zip(entry.response_ids, entry.row.responses, strict=True)
        for name in response.sources
    }
    if not named:
        return
    known = sa.select(sources.c.response_id, sources.c.name).where(
        sources.c.response_id.in_({response_id for response_id, _ in named})
    )
    for row in db.execute(known):
        named.pop((row.response_id, row.name), None)
    new = [
        {"response_id": response_id, "name": name, "settings": settings, "import_id": import_id}
        for (response_id, name), settings in named.items()
    ]
    bulk.insert(db, sources, new)


def _store_items(
    db: sa.Connection, project: Project, entries: Sequence[Entry], position: Callable[[], int], import_id: int | None
) -> None:
    known = sa.select(*items.c["prompt_id", "digest", "id", "metadata"]).where(
        items.c.prompt_id.in_({entry.prompt_id for entry in entries if not entry.adds_text})
    )
    stored = {(row.prompt_id, row.digest): (row.id, row.metadata) for row in db.execute(known)}
    new: dict[tuple[int, bytes], dict[str, Any]] = {}
    for entry in entries:
        key = (entry.prompt_id, entry.item_digest)
        if key not in stored and key not in new:
            entry.adds_item = True
            new[key] = {
                "project_id": project.id,
                "prompt_id": entry.prompt_id,
                "digest": entry.item_digest,
                "position": position(),
                "free": project.overlap,
                "gold": entry.row.gold,
                "response_ids": entry.response_ids,
                "external_id": entry.row.id,
                "metadata": entry.row.metadata or None,
                "import_id": import_id,
            }
    if made_gold := {
        stored[key][0] for one in entries if one.row.gold and (key := (one.prompt_id, one.item_digest)) in stored
    }:
        db.execute(
            items.update().where(items.c.id.in_(made_gold), ~items.c.gold).values(gold=True, gold_import_id=import_id)
        )
    stored |= {key: (item_id, new[key]["metadata"]) for key, item_id in _inserted(db, items, new)}
    for entry in entries:
        entry.item_id, entry.item_metadata = stored[entry.prompt_id, entry.item_digest]


def _inserted(db: sa.Connection, table: sa.Table, rows: Mapping[K, dict[str, Any]]) -> Iterator[tuple[K, int]]:
    return zip(rows, bulk.insert(db, table, list(rows.values())), strict=True)
