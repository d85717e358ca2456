"""What earlier releases stored, as `python -m tools.specimen` recorded it, opens whole. Never change an old one."""

import errno
import json
import os
import sqlite3
import tarfile
import tomllib
from contextlib import closing

import pytest
from filelock import FileLock

from rankwell.core import schema
from rankwell.core.deployment import Deployment
from rankwell.core.errors import UserError
from rankwell.core.settings import Settings, bundled
from rankwell.formats.options import Options
from rankwell.safekeeping import archive, restoring
from rankwell.safekeeping.backing_up import back_up
from rankwell.safekeeping.checking import check
from rankwell.serving import urls
from rankwell.transfer import imports
from tests.safekeeping.copies import empty
from tests.world import World, jsonl

ROOT = bundled("migrations").parent
SPECIMENS = sorted((ROOT / "tests/specimens").glob("*/"))
OLDEST = ROOT / "tests/specimens/0.2.0"
# A restore forgets the processes, and adds to the audit log.
CHANGING = ("services", "audit_events")

each_specimen = pytest.mark.parametrize("specimen", SPECIMENS, ids=lambda path: path.name)


def unpacked(specimen, home):
    with tarfile.open(specimen / "home.tar.xz") as packed:
        packed.extractall(home, filter="data")
    return Settings.embedded(home)


def recorded_in(specimen):
    return json.loads((specimen / "recorded.json").read_bytes())


def as_recorded(now, then):
    """A later release may add fields."""
    return {name: now[name] for name in then} == then


def assert_whole(world, specimen):
    recorded = recorded_in(specimen)
    rows = {name: count for name, count in recorded["rows"].items() if name not in CHANGING}
    assert {name: world.count(f'"{name}"') for name in rows} == rows
    report = check(world.deployment)
    assert report.findings == [] and report.checked["versions"] == 2
    for form, lines in recorded["exports"].items():
        assert all(as_recorded(*pair) for pair in zip(world.export(form), lines, strict=True))

    caller = world.stranger(headers={"Authorization": f"Bearer {recorded['token']}"})
    assert as_recorded(caller.get("/api/v1/projects/p/report").json()["test"], recorded["test"])
    browser = world.stranger()
    browser.post("/sign-in", data={"name": recorded["user"], "password": recorded["password"]})
    for page in ("", "/quality", "/versions/1", "/sets", "/imports/1", "/items/1"):
        assert browser.get(f"/projects/p{page}").status_code == 200, page
    with world.db.write() as db:
        project = urls.project_of(db, recorded["score_url"].rpartition("/")[2], 1)
        [waiting] = (one for one in imports.newest(db, project.id, 10) if one.state == "preview")
        imports.start(db, project, waiting.id, Options())
    world.do_imports()
    assert world["newcomer"].judge(world["newcomer"].lease(), best=0).status_code == 200
    assert world.count("judgments") == rows["judgments"] + 3


def test_this_release_has_left_a_specimen():
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert release in [path.name for path in SPECIMENS], "run `python -m tools.specimen`"


@each_specimen
def test_a_stored_data_folder_opens_whole(specimen, tmp_path):
    with World(Deployment.open(unpacked(specimen, tmp_path))) as world:
        assert_whole(world, specimen)


@pytest.mark.slow
@each_specimen
def test_a_stored_backup_restores_whole(specimen, request, database_kind, tmp_path):
    if not (file := specimen / "backup.zip").exists():  # the release had no such command, so this one makes it
        with World(Deployment(unpacked(specimen, tmp_path / "old"))) as old:
            back_up(old.deployment, file := tmp_path / "backup.zip")
    with empty(request, database_kind, tmp_path / "new") as world:
        restoring.restore(world.deployment, file)
        assert_whole(world, specimen)


@pytest.mark.slow
@each_specimen
def test_a_stored_version_gives_the_scores_that_it_gave(specimen, tmp_path):
    from rankwell_worker.scorer import files

    [row] = recorded_in(specimen)["scores"]
    expected = row.pop("scores")
    (asked := tmp_path / "asked.jsonl").write_bytes(jsonl([row]))
    with World(Deployment.open(unpacked(specimen, tmp_path / "home"))) as world:
        files.score(world.deployment, "p", 1, str(asked), str(tmp_path / "scored.jsonl"))
    assert json.loads((tmp_path / "scored.jsonl").read_bytes())["scores"] == pytest.approx(expected, abs=1e-3)
    assert max(expected) - min(expected) > 0.1


@pytest.mark.slow
def test_an_older_postgresql_database_can_be_backed_up_before_it_is_migrated(request, tmp_path):
    with World(Deployment(unpacked(OLDEST, tmp_path / "embedded"))) as embedded:
        stored = back_up(embedded.deployment, tmp_path / "embedded.zip").manifest
    with empty(request, "postgresql", tmp_path / "embedded") as world:
        with archive.reading(tmp_path / "embedded.zip") as reader, schema.changing(world.db) as db:
            schema.upgrade(db, "0006")
            restoring._load(db, reader, schema.tables_at("0006"), lambda *_: None)
        made = back_up(world.deployment, tmp_path / "shared.zip").manifest
        assert (made.revision, made.tables, made.sha256) == ("0006", stored.tables, stored.sha256)
        world.deployment.migrate()
        assert_whole(world, OLDEST)


def test_an_embedded_database_is_copied_before_its_upgrade_and_not_upgraded_without(tmp_path, monkeypatch, caplog):
    settings, copy = unpacked(OLDEST, tmp_path), tmp_path / "rankwell.db.0006.bak"
    with closing(sqlite3.connect(tmp_path / "rankwell.db", isolation_level=None)) as running:
        running.execute("UPDATE projects SET lease_minutes = 7")  # which is still only in the write-ahead log
        before = list(running.iterdump())
        with monkeypatch.context() as patch, pytest.raises(UserError, match=r"not upgraded.*No space left"):
            patch.setattr(os, "fsync", no_space)
            Deployment.open(settings)
        assert list(running.iterdump()) == before and not [*tmp_path.glob("*.bak"), *tmp_path.glob(".*")]
        with World(Deployment.open(settings)) as upgraded:
            assert schema.is_current(upgraded.db)
    assert str(copy) in caplog.text and copy.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(copy)) as kept:
        assert list(kept.iterdump()) == before


def test_a_database_is_not_upgraded_under_an_earlier_releases_server(tmp_path):
    settings = unpacked(OLDEST, tmp_path)
    with FileLock(tmp_path / "serve.lock"), pytest.raises(UserError, match="Stop that first"):
        Deployment.open(settings)
    with World(Deployment(settings)) as world:
        assert world.sql("SELECT * FROM alembic_version") == [("0006",)]


def no_space(_descriptor):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_damage_to_a_version_from_before_checksums_is_found(tmp_path):
    with World(Deployment.open(unpacked(OLDEST, tmp_path))) as world:
        os.truncate(tmp_path / "models/1/1/model/model-00002-of-00002.safetensors", 150)
        (tmp_path / "models/1/2/model/config.json").write_bytes(b"")
        problems = [finding.problem.partition(": ")[2] for finding in check(world.deployment).findings]
    assert problems == ["model-00002-of-00002.safetensors is damaged.", "config.json is damaged."]
