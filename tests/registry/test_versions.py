"""Comparing versions, choosing the live one, and keeping or pruning weights."""

import io
import json
import zipfile
from datetime import timedelta

import pytest

from rankwell.core.columns import now
from rankwell.core.errors import ConflictError
from rankwell.registry import retention, versions
from rankwell.registry.tables import versions as table
from tests.needs import only_sqlite
from tests.scored import polite, publish
from tests.world import jsonl, planted

V = "/projects/p/versions"


@pytest.fixture
def run(world):
    world.load(planted(200))
    return lambda *arguments, **options: publish(world.deployment, *arguments, **options)


def numbers(world, condition):
    return [number for (number,) in world.sql(f"SELECT number FROM versions WHERE {condition} ORDER BY number")]


def test_versions_are_compared_on_the_rows_that_both_have_scored(world, run):
    first = run(len)
    run()
    world.load(planted(40, start=500), split="test")
    third = run(lambda text: -polite(text), live_score=polite)
    assert (third.comparison["other"], third.comparison["verdict"], third.comparison["n"]) == (
        2,
        "worse",
        third.test["pairs"],
    )
    page = world["rev"].get(f"{V}/2?against=1").text
    assert (
        ">Better<" in page
        and f"100.0% and {first.test['accuracy']:.1%}, on the same {first.test['pairs']} test" in page
    )
    assert f"on the same {first.test['pairs'] + 40} test" in world["rev"].get(f"{V}/2?against=3").text
    assert run().comparison["verdict"] == "unclear"


def test_a_rollback_holds_against_later_runs_until_it_is_unpinned(world, run):
    mia = world["mia"]
    run(), run(), run()
    assert mia.post(f"{V}/3/roll-back").headers["location"] == f"{V}/2"
    assert mia.post(f"{V}/3/roll-back").status_code == 409, "a second click must not go back twice"
    assert (run().decision, numbers(world, "live")) == ("live_pinned", [2])
    assert 'data-step="unpin"' in mia.get("/projects/p").text
    assert "mia made it live by hand" in mia.get(f"{V}/2").text
    mia.post(f"{V}/2/roll-back")
    assert numbers(world, "live") == [1] and mia.post(f"{V}/1/roll-back").status_code == 409
    mia.post(f"{V}/1/pinned", data={"pinned": False})
    assert run().live and numbers(world, "live") == [5]
    mia.post(f"{V}/1/promote")
    assert [mia.post(f"{V}/{live}/roll-back").status_code for live in (1, 5, 1)] == [303, 303, 409]


@only_sqlite
def test_a_run_does_not_replace_a_version_that_was_promoted_while_it_ran(world, run):
    run(), run()
    third = run(meanwhile=lambda: world["mia"].post(f"{V}/1/promote"))
    assert (third.decision, numbers(world, "live")) == ("live_changed", [1])


def test_pruning_spares_the_live_pinned_scored_and_newest_versions_and_the_way_back(world, run):
    mia, home = world["mia"], world.deployment.home
    made = [run() for _ in range(5)]
    mia.post(f"{V}/1/pinned")
    mia.post("/projects/p/sets", data={"name": "s"}, files={"file": jsonl(planted(1))})
    for version in made[1:3]:
        retention.use(world.db, world.project(), version)
    world.sql(table.update().filter_by(number=3).values(scored_at=now() - timedelta(days=8)))
    for _ in range(6):
        run(lambda text: -polite(text), live_score=polite)
    assert (numbers(world, "live"), numbers(world, "pruned_at IS NOT NULL")) == ([5], [3, 6])
    assert sorted(int(path.parts[-3]) for path in home.rglob("*.safetensors")) == numbers(world, "pruned_at IS NULL")

    assert world.count("set_results") == 9, "a pruned version no longer waits to score a set"
    page = mia.get(f"{V}/3").text
    assert "weights were pruned" in page and "The card" in page and "its accuracy is 100.0%" in page
    refused = [mia.post(f"{V}/3/promote"), mia.post(f"{V}/3/pinned"), mia.get(f"{V}/3/download")]
    refused += [mia.post("/projects/p/recipe", data={"from_version": 3})]
    assert {(reply.status_code, "have been pruned" in reply.text) for reply in refused} == {(409, True)}
    with pytest.raises(ConflictError):
        retention.use(world.db, world.project(), made[2])  # as it was read before the pruning


@only_sqlite
def test_the_download_is_the_models_folder(world, run):
    folder = run().model_folder(world.deployment.home)
    with zipfile.ZipFile(io.BytesIO(world["mia"].get(f"{V}/1/download").content)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            f"p-v1/{path.name}": path.read_bytes() for path in folder.iterdir()
        }


@only_sqlite
def test_the_commands_promote_roll_back_and_list(world, run):
    run(), run()
    rankwell = world.installation()
    rankwell.run("model", "promote", "p", 1)
    assert "Version 2 is live and pinned" in rankwell.run("model", "rollback", "p").stderr
    listed = json.loads(rankwell.run("model", "list", "p", "--json").stdout)["versions"]
    assert [(row["version"], row["live"], row["pinned"]) for row in listed] == [(1, False, False), (2, True, True)]
    with world.db.read() as db:
        assert versions.live(db, world.project().id).promoted_by
