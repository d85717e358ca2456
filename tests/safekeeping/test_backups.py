import hashlib
import io
import json
import math
import resource
import shutil
import zipfile

import pytest
import sqlalchemy as sa
from alembic import command

from rankwell.core import jobs, schema, services
from rankwell.core.errors import UserError
from rankwell.formats.options import Options
from rankwell.judgments.tables import judgments
from rankwell.projects import deletion, projects
from rankwell.projects.tables import items
from rankwell.registry import retention
from rankwell.safekeeping import archive, restoring, rows
from rankwell.safekeeping.backing_up import back_up
from rankwell.safekeeping.checking import check
from rankwell.safekeeping.restoring import restore
from rankwell.training import runs
from rankwell.transfer import import_files, imports
from tests import scored
from tests.safekeeping.copies import empty, files_of, rows_of, tables_of
from tests.world import jsonl, planted, ranked, unjudged

ODD = "tab\t\\N back\\slash\r\n 100% :name “中文” 🙂"
on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])


@pytest.fixture
def file(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "backup.zip"


@pytest.fixture
def other(request, world, tmp_path):
    """Empty, and of the other kind than `world`."""
    with empty(request, "postgresql" if world.db.is_sqlite else "sqlite", tmp_path / "other") as made:
        world.app.state.deployment = world.deployment
        yield made


@pytest.fixture
def fresh(request, world, database_kind, tmp_path):
    with empty(request, database_kind, tmp_path / "fresh") as made:
        world.app.state.deployment = world.deployment
        yield made


def rewrite(file, change):
    """`change` gets the manifest and the members."""
    with zipfile.ZipFile(file) as source:
        members = {name: source.read(name) for name in source.namelist()}
    change(manifest := json.loads(members[archive.MANIFEST]), members)
    with zipfile.ZipFile(file, "w") as target:
        for name, content in (members | {archive.MANIFEST: json.dumps(manifest)}).items():
            target.writestr(name, content)


def test_every_value_and_file_moves_to_the_other_database_and_work_goes_on(world, other, file):
    odd = {"prompt": ODD, "chosen": ODD, "rejected": "", "note": ODD, "metadata": {ODD: [1.5, None, 2**60]}}
    world.load([odd, *planted(12), *ranked(4), {"prompt": 5}, *unjudged(2)])
    world["cy"].judge(world["cy"].lease(), best=0)
    home = world.deployment.home
    first, second = (scored.publish(world.deployment).model_folder(home) / "model.safetensors" for _ in range(2))
    second.unlink()
    second.hardlink_to(first)
    _, upload = import_files.receive(world.deployment, world.project(), io.BytesIO(jsonl(planted(3, 50))), "more")
    world.sql(judgments.update().values(seconds=0.1 + 0.2))
    world.sql(items.update().values(doubt=math.inf))
    with world.db.write() as db:
        deletion.delete(db, deleted := projects.create(db, "deleted"))

    manifest = back_up(world.deployment, file).manifest
    assert file.stat().st_mode & 0o777 == 0o600 and file.stat().st_size < 1.1 * first.stat().st_size
    assert any("rejected" in name for name in manifest.files)
    restore(other.deployment, file)
    assert rows_of(other) == rows_of(world) and files_of(other) == files_of(world) and check(other.deployment).ok
    assert (other.deployment.home / first.relative_to(home)).samefile(other.deployment.home / second.relative_to(home))
    assert other.sql("SELECT kind FROM audit_events ORDER BY id")[-1].kind == "backup_restored"
    with other.db.write() as db:
        command.check(schema.alembic_config(db))  # every index and constraint is back
        assert projects.create(db, "next").id == deleted.id + 1
        imports.start(db, projects.named(db, "p"), upload, Options())
    other.do_imports()
    other.app.state.deployment = other.deployment
    assert other["cy"].judge_all() and other.count("judgments") == world.count("judgments") + 4


def test_what_happens_during_a_backup_is_wholly_in_it_or_wholly_out(world, fresh, file, monkeypatch):
    world.load(planted(12) + unjudged(30))
    pruned = scored.publish(world.deployment, lambda text: 0.0)
    monkeypatch.setattr(retention, "NEWEST_KEPT", 1)
    at_the_snapshot = []

    def meanwhile(stage, done, _total):
        if "files" in stage and done == 2 and world.count("versions") == 1:
            scored.publish(world.deployment)  # which prunes the version that is half copied
            at_the_snapshot.extend([rows_of(world), files_of(world)])
        elif "database" in stage and world.count("leases") < 10:
            world["ann"].judge(world["ann"].lease(), best=0)
            if world.count("leases") == 1:
                scored.publish(world.deployment)

    assert back_up(world.deployment, file, meanwhile).faults == []
    restore(fresh.deployment, file)
    assert [rows_of(fresh), files_of(fresh)] == at_the_snapshot and world.count("leases") == 10
    assert check(fresh.deployment).ok and not pruned.model_folder(fresh.deployment.home).exists()


@on_sqlite
def test_a_job_that_was_running_is_queued_and_no_process_seems_alive(world, fresh, file):
    world.load(planted(12))
    with world.db.write() as db:
        jobs.claim(db, runs.start(db, 1, "click")[0])
        services.announce(db, "worker")
    back_up(world.deployment, file)
    restore(fresh.deployment, file)
    assert fresh.runs("state") == [("queued",)] and fresh.count("services") == 0


@pytest.mark.slow
def test_a_restore_that_fails_at_its_end_leaves_no_table_and_can_be_repeated(world, fresh, file, monkeypatch):
    world.load(planted(12))
    scored.publish(world.deployment)
    back_up(world.deployment, file)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(restoring.durable, "flush_name", lambda *_: 1 / 0)
        restore(fresh.deployment, file)
    assert tables_of(fresh) == [] and files_of(fresh)
    fresh.deployment.migrate()  # as Compose does, or any command on SQLite
    restore(fresh.deployment, file)
    assert rows_of(fresh) == rows_of(world) and files_of(fresh) == files_of(world)
    with pytest.raises(UserError, match="in use"):
        restore(fresh.deployment, file)
    assert rows_of(fresh) == rows_of(world)


@on_sqlite
def test_a_restore_replaces_neither_another_programs_tables_nor_other_models(world, fresh, file):
    world.load(planted(12))
    scored.publish(world.deployment)
    back_up(world.deployment, file)
    fresh.sql("CREATE TABLE invoices (id INTEGER)")
    with pytest.raises(UserError, match="invoices"):
        restore(fresh.deployment, file)
    fresh.sql("DROP TABLE invoices")
    shutil.copytree(world.deployment.home / "models", fresh.deployment.home / "models")
    (card := fresh.deployment.home / "models/1/1/model/README.md").write_text("Mine")
    with pytest.raises(UserError, match=r"README\.md is not from this backup"):
        restore(fresh.deployment, file)
    assert card.read_text() == "Mine"


@on_sqlite
def test_damaged_foreign_newer_and_escaping_files_are_refused_and_leave_nothing(world, fresh, file):
    world.load(planted(12))
    scored.publish(world.deployment)
    back_up(world.deployment, file)
    whole, table = file.read_bytes(), "tables/judgments.jsonl"

    def refused(because, content=whole, change=None):
        file.write_bytes(content)
        if change:
            rewrite(file, change)
        with pytest.raises(UserError, match=because):
            restore(fresh.deployment, file)
        assert tables_of(fresh) == [] and files_of(fresh) == {}

    def with_valid_checksum(content):
        def change(manifest, members):
            members[table], manifest["sha256"][table] = content, hashlib.sha256(content).hexdigest()

        return change

    refused("only part of one", whole[: len(whole) // 2])
    refused("not a Rankwell backup", jsonl(planted(1)))
    refused("not a Rankwell backup", b"PK\x05\x06" + bytes(18))
    refused("damaged, in .*safetensors", whole.replace(b"weights", b"Weights", 1))
    refused(f"damaged, in {table}", change=lambda _, members: members.update({table: members[table] * 2}))
    refused(f"damaged, in {table}", change=lambda _, members: members.pop(table))
    refused(f"damaged, in {table}", change=with_valid_checksum(b""))
    refused("refuses a row of the backup's table judgments", change=with_valid_checksum(b'{"id": [1]}'))
    refused("damaged, in rankwell-backup", change=lambda manifest, _: manifest["tables"].pop("judgments"))
    refused("newer Rankwell, 9.0", change=lambda manifest, _: manifest.update(format=2, release="9.0"))
    refused("newer Rankwell", change=lambda manifest, _: manifest.update(revision="9999"))
    for place in ("../out", str(file.parent / "out"), "models/1/../../../out", "endpoints.toml"):
        refused("where no backup has one", change=lambda manifest, _, at=place: manifest["files"].update({at: table}))


@pytest.mark.slow
@on_sqlite
def test_an_earlier_backup_outlives_a_full_disk_and_a_poorer_successor(world, fresh, file):
    world.load(planted(12))
    version = scored.publish(world.deployment)
    back_up(world.deployment, file)
    earlier = file.read_bytes()
    limit = (len(earlier) // 2,) * 2
    full = world.installation().run(
        "backup", file, check=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert full.returncode == 1 and "no room" in full.stderr
    with pytest.raises(UserError, match="no Rankwell database"):
        back_up(fresh.deployment, file)
    fresh.deployment.migrate()
    with pytest.raises(UserError, match="no users and no projects"):
        back_up(fresh.deployment, file)
    shutil.rmtree(version.folder(world.deployment.home))
    with pytest.raises(UserError, match="version 1 of p: its folder is missing"):
        back_up(world.deployment, file)
    assert list(file.parent.iterdir()) == [file] and file.read_bytes() == earlier

    partly = back_up(world.deployment, file.with_name("labels.zip"))
    assert partly.faults and partly.manifest.tables["judgments"].rows == 12


@on_sqlite
def test_a_file_that_is_no_backup_is_not_replaced(world):
    with pytest.raises(UserError, match="not an earlier backup"):
        back_up(world.deployment, world.deployment.home / "rankwell.db")
    assert world.count("users") == 0


@pytest.mark.parametrize("database_kind", ["postgresql"])
def test_large_rows_come_a_few_at_a_time_through_a_cursor(world, monkeypatch):
    monkeypatch.setattr(rows, "_LINE_BYTES", 5000)
    world.load({"prompt": f"{n}", "responses": ["a" * 1000, "b" * 1000]} for n in range(20))
    [table] = (table for table in schema.tables_at(schema.revisions()[-1]) if table.name == "responses")
    with world.db.snapshot() as db:
        seen = [(count, db.scalar(sa.text("SELECT count(*) FROM pg_cursors"))) for count, _ in rows.dump(db, table)]
    assert max(count for count, _ in seen) == 4 and sum(count for count, _ in seen) == 40 and seen[1][1] == 1


@pytest.mark.slow
@on_sqlite
def test_the_commands_say_what_they_did_and_leave_the_endpoints_keys_out(world, fresh, file):
    world.load(planted(3))
    (world.deployment.home / "endpoints.toml").write_text('[a]\nkey = "secret"')
    made = world.installation().run("backup", file, "--json")
    assert "endpoints.toml is left out" in made.stderr and json.loads(made.stdout)["judgments"] == 3
    assert "3 judgments" in fresh.installation().run("restore", file).stdout
    assert not (fresh.deployment.home / "endpoints.toml").exists()
    again = fresh.installation().run("restore", file, "--json", check=False)
    assert again.returncode == 1 and "in use" in json.loads(again.stdout)["error"]


@on_sqlite
def test_a_database_that_was_backed_up_before_its_first_use_can_still_be_restored_into(world, request, tmp_path, file):
    world.load(planted(2))
    back_up(world.deployment, file)
    with empty(request, "sqlite", tmp_path / "new") as new:
        new.deployment.migrate()
        back_up(new.deployment, tmp_path / "nothing.zip")
        restore(new.deployment, file)
        assert new.count("judgments") == 2
