"""An import as a job: interrupted, finished, undone, and never half learnt from."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rankwell.core import jobs, services
from rankwell.core.errors import ConflictError, UserError
from rankwell.projects import deletion, projects
from rankwell.training import runner, runs, schedule, trainer
from rankwell.transfer import foreground, importing, imports
from tests.needs import only_sqlite
from tests.servers import wait_for
from tests.world import jsonl, planted, unjudged

TABLES = ("prompts", "responses", "sources", "items", "judgments", "preferences", "groups")
ROWS = jsonl(planted(15) + planted(1) * 12) + b"oops\n" + jsonl(planted(15, start=15))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(importing, "BATCH_ROWS", 10)


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "rows.jsonl").write_bytes(ROWS)
    return path


def after_two_batches(act):
    seen = []

    def watch(event):
        seen.extend([event] * (event["event"] == "progress"))
        if len(seen) == 3:
            seen.append(act())

    return watch


def interrupt(world, file):
    def ctrl_c():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        foreground.import_file(world.deployment, "p", file, watch=after_two_batches(ctrl_c))
    return newest(world)


def newest(world):
    with world.db.read() as db:
        return imports.newest(db, world.project().id, 1)[0]


def contents(world):
    return {table: world.sql(f'SELECT * FROM "{table}" ORDER BY 1, 2') for table in TABLES}


@pytest.mark.parametrize("how", ["finish", "the same command"])
def test_an_interrupted_import_ends_as_an_uninterrupted_one_does(world, file, how):
    half = interrupt(world, file)
    assert (half.state, half.counts.rows, world.count("judgments")) == ("interrupted", 20, 20)
    if how == "finish":
        foreground.finish(world.deployment, world.project(), half.id)
    else:
        foreground.import_file(world.deployment, "p", file)
    whole = newest(world)
    assert (whole.id, whole.state, whole.counts) == (half.id, "done", world.load(ROWS, project="q").counts)
    assert world.export("trl") == world.export("trl", project="q")


@only_sqlite
def test_cancel_stops_an_import_at_its_next_batch(world, file):
    watch = after_two_batches(lambda: world["admin"].post("/projects/p/imports/1/cancel"))
    with pytest.raises(UserError, match="cancelled"):
        foreground.import_file(world.deployment, "p", file, watch=watch)
    assert (
        world.count("judgments") == 20 and "Only a part of the file" in world["mia"].get("/projects/p/imports/1").text
    )


@only_sqlite
def test_a_changed_file_is_not_used_to_finish_an_import(world, file):
    half = interrupt(world, file)
    file.write_bytes(jsonl(planted(40, start=100)))
    with pytest.raises(UserError, match="moved or changed"):
        foreground.finish(world.deployment, world.project(), half.id)


def test_no_run_or_other_import_starts_until_half_an_import_is_settled(world, file):
    world.load(planted(120, start=100))
    half = interrupt(world, file)
    world.configure(imported_at=None)
    schedule.tick(world.deployment)
    assert "was interrupted" in world["mia"].post("/projects/p/runs").text and world.runs() == []
    assert "Once an import has been finished" in world["mia"].get("/projects/p").text
    with pytest.raises(ConflictError, match="Finish or undo"):
        world.load(planted(1))
    foreground.undo(world.deployment, world.project(), half.id)
    schedule.tick(world.deployment)
    assert len(world.runs()) == 1


@only_sqlite
def test_a_run_that_meets_an_import_waits_for_all_of_it(world, file, monkeypatch):
    def stop(*_):
        raise UserError("The snapshot is enough.")

    monkeypatch.setattr(trainer, "train", stop)
    events = []
    with ThreadPoolExecutor(1) as pool:

        def start_a_run():
            with world.db.write() as db:
                claim = jobs.claim(db, runs.start(db, world.project().id, "click")[0])
            pool.submit(runner.execute, world.deployment, claim, threading.Event(), events.append)
            wait_for(lambda: events)

        foreground.import_file(world.deployment, "p", file, watch=after_two_batches(start_a_run))
    assert events[0]["stage"] == "waiting" and "snapshot of 42 preferences" in events[-1]["message"]


@only_sqlite
def test_a_killed_import_is_waited_for_only_while_a_worker_could_resume_it(world, file):
    interrupt(world, file)
    world.sql("UPDATE jobs SET state = 'queued'")
    assert world["mia"].post("/projects/p/runs").status_code == 409
    with world.db.write() as db:
        services.announce(db, "worker")
    assert world["mia"].post("/projects/p/runs").status_code == 303


def test_undoing_leaves_the_project_as_it_was(world):
    old = {"prompt": "Q", "responses": ["a", "b"], "best": 0, "annotator": "Ada"}
    world.load([old, *unjudged(3), {"prompt": "Waiting"}])
    before = contents(world)
    revised = old | {"best": 1, "earlier": [{"best": 0, "annotator": "Ada", "superseded_at": "2026-01-01"}]}
    on_old_texts = [
        {"prompt": "Waiting", "responses": ["c", "d"]},
        {"prompt": "Q", "responses": [{"text": "a", "source": "m"}, "e"]},
        unjudged(1)[0] | {"best": 0},
    ]
    world.undo(world.load([revised, *on_old_texts, *planted(600)]))
    assert contents(world) == before and newest(world).state == "undone"


@only_sqlite
@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "New"},
        {"prompt": "Q", "responses": ["d"]},
        {"prompt": "Q", "responses": [{"text": "a", "source": "m"}, "b", "c"]},
        {"prompt": "Q", "responses": ["a", "b"]},
        {"prompt": "Q", "responses": ["a", "b", "c"], "best": 0},
    ],
    ids=["prompt", "response", "source", "item", "vote"],
)
def test_undoing_finds_an_import_that_added_only_one_kind_of_row(world, row):
    world.load([{"prompt": "Q", "responses": ["a", "b", "c"]}])
    before, added = contents(world), world.load([row])
    assert contents(world) != before
    world.undo(added)
    assert contents(world) == before


def test_undoing_spares_what_people_have_judged_since(world):
    mistake = world.load(unjudged(3))
    world["ann"].judge(world["ann"].lease(), best=0)
    judged = world.export()
    world.undo(mistake)
    assert world.export() == judged and (world.count("prompts"), world["bob"].lease()) == (1, None)


@only_sqlite
@pytest.mark.parametrize("was_trained", [False, True])
def test_undoing_frees_the_splits_unless_a_model_may_have_seen_them(world, was_trained):
    mistake = world.load(planted(5), split="train")
    if was_trained:
        with world.db.write() as db:
            jobs.finish(db, jobs.claim(db, runs.start(db, world.project().id, "click")[0]))
    world.undo(mistake)
    assert world.load(planted(5), split="test").counts.kept_split == 5 * was_trained


@only_sqlite
def test_nothing_of_a_deleted_projects_files_is_left(world):
    world.load(ROWS)
    world["mia"].post("/projects/p/imports", files={"file": ROWS})
    assert len(list(world.deployment.home.glob("imports/*/*"))) == 2
    with world.db.write() as db:
        deletion.delete(db, projects.named(db, "p"))
    world.load(planted(1), project="q")
    assert not list(world.deployment.home.glob("imports/*"))


def test_undoing_takes_what_an_earlier_undoing_spared_only_for_its_sake(world):
    items = world.load([{"prompt": "Q"}, *unjudged(1)])
    votes = world.load([{"prompt": "Q", "chosen": "a", "rejected": "b"}, unjudged(1)[0] | {"best": 0}])
    world.undo(items)
    assert world.count("judgments") == 2
    world.undo(votes)
    assert world.count("prompts") == 0
