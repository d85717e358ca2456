"""`rankwell score`: a file's rows, with their scores added, a batch at a time."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import orjson

from rankwell.cli.output import output_file, progress_bar, say
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.formats.containers.opening import open_container
from rankwell.formats.options import Options
from rankwell.formats.rows import FileError, RowError
from rankwell.projects import projects
from rankwell.serving import asking
from rankwell_worker.scorer.lanes import BATCH
from rankwell_worker.scorer.models import Model, Reward, Sample


class _Row(NamedTuple):
    line: int
    fields: dict[str, Any]
    samples: list[Sample]
    problem: Exception | None = None


def score(deployment: Deployment, project: str, number: int, file: str, output: str | None) -> None:
    with deployment.db.read() as db:
        found = projects.named(db, project)
    version = asking.version_for(deployment.db, found, number)
    scored = rejected = truncated = 0
    with ExitStack() as stack:
        out = stack.enter_context(output_file(Path(output)) if output else os.fdopen(os.dup(1), "wb"))
        head, model = Reward.read(deployment.home, version).head, Model(deployment.home, version)
        source = stack.enter_context(stack.enter_context(progress_bar()).open(file, "rb", description=Path(file).name))
        for batch in _batches(_rows(source)):
            results = iter(model.score([(head, row.samples) for row in batch if row.samples]))
            for row in batch:
                result = row.problem or (next(results) if row.samples else [])
                if isinstance(result, FileError):
                    raise UserError(result.message, **result.values)
                if isinstance(result, Exception):
                    say(f"{file}, line {row.line}: {result}")
                    rejected += 1
                else:
                    scores = [one.score for one in result]
                    out.write(orjson.dumps(row.fields | {"scores": scores}, option=orjson.OPT_APPEND_NEWLINE))
                    scored += 1
                    truncated += sum(one.truncated for one in result)
            out.flush()
        if not scored:
            raise UserError("No row could be scored. Give each a prompt and a list of responses.")
    if truncated:
        say(f"{truncated:,} responses or their prompts were cut to the version's length limits.")
    say(f"Version {number} scored {scored:,} {'row' if scored == 1 else 'rows'}; {rejected:,} rejected.")


def _rows(source: BinaryIO) -> Iterator[_Row]:
    try:
        container = open_container(source, Options(), allow_nul=True)  # a policy may write one, and nothing is stored
        for line, fields in container.records():
            if isinstance(fields, RowError):
                yield _Row(line, {}, [], fields)
                continue
            try:
                orjson.dumps(fields)  # it reads deeper nesting than it writes
                prompt, responses = asking.group(fields.get("prompt"), fields.get("responses"))
                yield _Row(line, fields, [(prompt, text) for text in responses])
            except UserError as error:
                yield _Row(line, {}, [], error)
            except orjson.JSONEncodeError:
                yield _Row(line, {}, [], UserError("This row is nested too deeply. Flatten its fields."))
    except FileError as error:  # as a row, so that those before it are still scored
        yield _Row(0, {}, [], error)


def _batches(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row.samples) or 1
        if size >= BATCH:
            yield batch
            batch, size = [], 0
    yield batch
