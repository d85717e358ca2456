"""What is stored, against what people were told. Each check gives its problems, as sentences."""

from collections import Counter

import sqlalchemy as sa

from benchmarks.drill import material
from benchmarks.drill.people import Acknowledged
from rankwell.core import jobs
from rankwell.core.columns import now
from rankwell.core.tables import job_lines
from rankwell.core.tables import jobs as job_table
from rankwell.judgments.tables import annotators, judgments, preferences
from rankwell.projects.tables import imports, responses
from rankwell.registry.tables import versions
from rankwell.training import trainer

_CHOSEN, _REJECTED = responses.alias(), responses.alias()
# Superseded ones too: nobody in the drill revises a verdict, so that would be a second copy.
_JUDGED = (
    judgments.outerjoin(annotators, annotators.c.id == judgments.c.annotator_id)
    .outerjoin(preferences)
    .outerjoin(_CHOSEN, _CHOSEN.c.id == preferences.c.chosen_id)
    .outerjoin(_REJECTED, _REJECTED.c.id == preferences.c.rejected_id)
)
_PAIRS = sa.select(_CHOSEN.c.text, _REJECTED.c.text).select_from(_JUDGED)


def of_judgments(db, team):
    """Every verdict was sent until it was acknowledged, so the two must be the same."""
    query = _PAIRS.add_columns(annotators.c.name, *judgments.c["lease_id", "ranks", "note"])
    stored = [
        Acknowledged(name, lease, tuple(ranks), note, chosen, rejected)
        for chosen, rejected, name, lease, ranks, note in db.execute(query.where(judgments.c.lease_id.is_not(None)))
    ]
    return _differences("acknowledged judgments", team.ledger, stored)


def of_imports(db, team):
    counts, problems = {key: value for key, value in db.execute(sa.select(imports.c.id, imports.c.counts))}, []
    stored = {import_id: [] for import_id in team.imports}
    for *texts, import_id in db.execute(_PAIRS.add_columns(judgments.c.import_id)):
        stored.get(import_id, []).append(tuple(texts))
    for import_id, number in team.imports.items():
        sent = [(row["chosen"], row["rejected"]) for row in material.import_rows(number)]
        problems += _differences(f"rows of import {import_id}", sent, stored[import_id])
        if not counts[import_id].get("rows") == counts[import_id].get("judgments") == len(sent):
            problems.append(f"Import {import_id} of {len(sent)} rows reports {counts[import_id]}.")
    return problems


def of_jobs(db, _team):
    """A job may fail only by the documented limits on how often it is tried."""
    problems, made_versions = [], set(db.scalars(sa.select(versions.c.job_id)))
    for job in db.execute(job_table.select()).all():
        is_spent = job.setbacks >= jobs.MAX_SETBACKS or count_lines(db, "half the batch", job) >= trainer.MAX_HALVINGS
        if job.state in jobs.ACTIVE or (job.state == "failed" and not is_spent):
            problems.append(f"Job {job.id} ({job.kind}) is {job.state}: {jobs.error_of(job)}")
        if (job.kind == "run" and job.state == "done") != (job.id in made_versions):
            problems.append(f"Job {job.id} is {job.state}, which does not go with its versions.")
    return problems


def count_lines(db, words, job=None):
    lines = sa.select(sa.func.count()).where(job_lines.c.text.contains(words))
    return db.scalar(lines.where(job_lines.c.job_id == job.id) if job else lines)


def unnoticed_damage(site, team, probe):
    """Does each kind of damage on purpose, and undoes it. Gives the names of those that the checks let pass."""
    with site.db.read() as db:
        annotated, imported = (
            db.execute(judgments.select().where(condition).limit(1)).one()
            for condition in (judgments.c.lease_id.is_not(None), judgments.c.import_id == min(team.imports))
        )
    turned = judgments.update().filter_by(id=annotated.id).values(ranks=annotated.ranks[::-1])
    planted = {
        "a lost judgment": (of_judgments, judgments.delete().filter_by(id=annotated.id)),
        "a doubled judgment": (of_judgments, _copy(annotated)),
        "a changed verdict": (of_judgments, turned),
        "a lost row": (of_imports, judgments.delete().filter_by(id=imported.id)),
        "a doubled row": (of_imports, _copy(imported)),
        "a stuck job": (of_jobs, job_table.update().filter_by(kind="import").values(state="running")),
    }
    missed = []
    for name, (check, damage) in planted.items():
        with site.db.write() as db:
            before = check(db, team)
            db.execute(damage)
            missed += [name] * (check(db, team) == before)
            db.rollback()
    for version in probe.retained()[-1:]:
        whole = (weights := max(version.model_folder(site.home).glob("*.safetensors"))).read_bytes()
        weights.write_bytes(whole[: len(whole) // 2])
        missed += ["half-written weights"] * (not probe.problems_with_files(version))
        weights.write_bytes(whole)
    return missed


def _copy(judgment):
    """Superseded, since the database itself refuses two that stand."""
    values = {name: value for name, value in judgment._asdict().items() if name != "id" and value is not None}
    return judgments.insert().values(values | {"superseded_at": now()})


def _differences(what, sent, stored):
    sides = {"missing": Counter(sent) - Counter(stored), "extra": Counter(stored) - Counter(sent)}
    return [f"Of the {what}, {odd.total()} are {how}, such as {next(iter(odd))}." for how, odd in sides.items() if odd]
