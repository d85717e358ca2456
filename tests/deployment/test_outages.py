"""A full disk and a lost database pass, so they cost nobody their work."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from rankwell.core import jobs
from rankwell.core.attempts import attempt
from rankwell.core.columns import now
from rankwell.core.monitor import unwatched
from rankwell.core.tables import jobs as job_table
from rankwell.training import runner, schedule, trainer
from tests.needs import only_sqlite
from tests.training.running import claimed, log_of
from tests.world import jsonl, planted, unjudged

only_postgresql = pytest.mark.parametrize("database_kind", ["postgresql"])


@pytest.fixture
def job_id(world, monkeypatch):
    monkeypatch.setattr(jobs, "SILENT_AFTER", timedelta(0))
    world.load(planted(10))
    with world.db.write() as db:
        return jobs.create(db, world.project().id, "run", {"recipe": {}, "from_version": None})


def as_a_worker(world, job_id):
    with world.db.write() as db:
        return jobs.claim(db, job_id, may_retry=True)


def cut_connections(world):
    with psycopg.connect(world.deployment.settings.database_url) as connection:
        connection.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )


@only_sqlite
def test_a_verdict_that_meets_a_full_database_is_told_to_wait_and_then_stored_once(world):
    world.load(unjudged(1))
    ann, most_pages = world["ann"], 1
    lease = ann.lease()
    sa.event.listen(world.db.engine, "checkout", lambda db, *_: db.execute(f"PRAGMA max_page_count = {most_pages}"))
    refused = ann.judge(lease, best=0, note="x" * 9000)
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "5") and "disk is full" in refused.text
    most_pages = 10**6
    assert ann.judge(lease, best=0, note="x" * 9000).json()["repeated"] is False and world.count("judgments") == 1


@only_postgresql
def test_connections_that_a_restart_has_cut_cost_one_retry_at_most(world):
    world.load(unjudged(1))
    lease = world["ann"].lease()
    with world.db.read(), world.db.read(), world.db.read():
        pass
    cut_connections(world)
    assert [world["ann"].judge(lease, best=0).status_code for _ in range(2)] in ([503, 200], [200, 200])
    assert world.count("judgments") == 1


@only_postgresql
def test_a_workers_job_that_loses_its_connection_is_queued_again(world, job_id):
    def work(_monitor):
        with world.db.write() as db:
            cut_connections(world)
            db.execute(sa.select(1))

    attempt(world.db, as_a_worker(world, job_id), work, threading.Event(), unwatched)
    assert world.runs("state, setbacks") == [("queued", 1)] and "The database failed" in log_of(world)


@only_sqlite
def test_a_run_that_fills_the_disk_frees_its_output_and_is_tried_a_few_times(world, job_id, monkeypatch):
    def fill(place, *_):
        place.clear()
        (place.output / "half").write_bytes(b"weights")
        Path("/dev/full").write_bytes(b"weights")

    monkeypatch.setattr(trainer, "train", fill)
    for _ in range(jobs.MAX_SETBACKS):
        assert world.runs("state") == [("queued",)] and not list(world.deployment.home.glob("runs/*/output"))
        runner.execute(world.deployment, as_a_worker(world, job_id), threading.Event())
    assert world.runs("state") == [("failed",)] and "disk is full" in world.runs("error")[0].error
    assert log_of(world).count("interrupted attempt's snapshot") == jobs.MAX_SETBACKS - 1


@only_sqlite
@pytest.mark.parametrize(("may_pass", "state"), [("true", "queued"), ("false", "failed")])
def test_only_a_trainers_error_that_may_pass_is_tried_again(world, job_id, may_pass, state):
    said = f'{{"event": "error", "message": "No.", "values": {{}}, "may_pass": {may_pass}}}'
    (script := world.deployment.home / "trainer.sh").write_text(f"echo '{said}'; exit 1")
    world.deployment.settings = replace(world.deployment.settings, launcher=f"sh {script}")
    runner.execute(world.deployment, as_a_worker(world, job_id), threading.Event())
    assert world.runs("state") == [(state,)]


@only_sqlite
def test_stopping_a_worker_uses_up_none_of_a_jobs_chances(world, job_id):
    for _ in range(jobs.MAX_SETBACKS):
        claim = as_a_worker(world, job_id)
        with world.db.write() as db:
            jobs.give_back(db, claim)
    as_a_worker(world, job_id)
    world.sql(job_table.update().values(heartbeat_at=now() - timedelta(days=1)))
    schedule.tick(world.deployment)
    assert world.runs("state, setbacks") == [("queued", 1)]


@only_postgresql
def test_ticks_that_piled_up_can_be_done_at_once_and_start_one_run(world):
    world.load(planted(100))
    world.configure(imported_at=now() - timedelta(days=1))
    world.deployment.broker.declare()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(schedule.tick, [world.deployment] * 12))
    assert len(world.runs()) == 1


@only_sqlite
@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs /proc")
def test_uploads_rejected_rows_and_versions_are_on_the_disk_under_their_names(world, tiny_model, monkeypatch):
    home, synced, fsync = world.deployment.home, set(), os.fsync

    def noting(descriptor):
        """What a power cut would keep: a file's content, or a folder's names at this moment."""
        path = Path(f"/proc/self/fd/{descriptor}").resolve()
        synced.update([(path.stat().st_ino, None)] + [(path.stat().st_ino, inner.name) for inner in path.glob("*")])
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    world.load(jsonl(planted(20)) + b"no row")
    world["mia"].post("/api/v1/projects/p/imports", files={"file": ("a.jsonl", jsonl(planted(1)))})
    runner.execute(world.deployment, claimed(world, tiny_model), threading.Event())
    (upload,), (config,) = home.glob("imports/*/upload"), home.glob("models/*/1/model/config.json")
    (rejected,) = home.glob("imports/*/rejected.jsonl")
    for file in (upload, rejected, config):
        way = [path for path in (file, *file.parents) if home in path.parents]
        assert {(file.stat().st_ino, None), *((path.parent.stat().st_ino, path.name) for path in way)} <= synced
