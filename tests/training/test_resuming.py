"""Runs that are killed, and go on."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from rankwell.core import jobs
from rankwell.core.columns import now
from rankwell.core.errors import UserError
from rankwell.core.tables import jobs as job_table
from rankwell.training import foreground, runner, schedule, snapshot, trainer, workplace
from rankwell.training.recipe import Recipe
from rankwell_worker.reward.cache import publishing
from tests.needs import only_sqlite
from tests.servers import is_gone, wait_for
from tests.training.running import claimed, leftovers, log_of, train, trainers
from tests.world import planted


def claim_again(world, claim):
    with world.db.write() as db:
        jobs.give_back(db, claim)
        return jobs.claim(db, claim.job_id)


def begin(world, claim):
    """A folder as an attempt has it while it trains."""
    place = workplace.take(world.deployment.home, claim)
    place.clear()
    place.resume.mkdir(exist_ok=True)
    place.account.touch()
    return place


@only_sqlite
@pytest.mark.slow
def test_the_train_command_resumes_its_killed_self_from_the_checkpoint_with_the_same_snapshot(world, tiny_model):
    world.load(planted(60))
    rankwell = world.installation()
    rankwell.environment["RANKWELL_CHECKPOINT_SECONDS"] = "0"
    asked = ["train", "p", "--model", str(tiny_model), "--method", "full", "--epochs", "2", "--prompts-per-step", "1"]
    with rankwell.start(*asked) as command:
        (child,) = wait_for(trainers, ignoring=psutil.Error)
        wait_for(lambda: list(rankwell.home.glob("runs/*/resume/*.safetensors")))
        command.kill()
        wait_for(lambda: is_gone(child))
    del rankwell.environment["RANKWELL_CHECKPOINT_SECONDS"]
    world.load(planted(5, start=60))
    world.sql(job_table.update().values(heartbeat_at=now() - timedelta(seconds=20)))
    done = rankwell.run(*asked, "--json")
    assert "Resumed from the checkpoint at step" in done.stderr and json.loads(done.stdout)["data"]["total"] == 60
    assert world.runs("state, attempt") == [("done", 2)] and not leftovers(world)


def test_an_earlier_attempt_that_wakes_cannot_touch_the_run(world, tiny_model):
    world.load(planted(10))
    first = claimed(world, tiny_model)
    old = begin(world, first)
    (old.resume / "weights").write_bytes(b"before")
    with (old.output / "result.json").open("wb", buffering=0) as held:
        new = begin(world, claim_again(world, first))
        held.write(b"late")
    with publishing(old.resume / "weights") as partial:  # as its trainer saves a checkpoint
        partial.write_bytes(b"late")
    runner.execute(world.deployment, first, threading.Event())
    assert (new.resume / "weights").read_bytes() == b"before" and new.account.exists()
    assert not any(new.output.iterdir())
    assert (world.runs("state, attempt"), log_of(world)) == ([("running", 2)], "")


@pytest.mark.parametrize("end", ["cancel", "vanish"])
def test_a_run_that_ends_while_no_worker_has_it_leaves_nothing(world, tiny_model, end):
    world.load(planted(10))
    begin(world, claimed(world, tiny_model))
    schedule.tick(world.deployment)
    assert leftovers(world) == [f"{world.runs()[0].id}-1"]
    if end == "cancel":
        world["mia"].post(f"{world.run_page()}/cancel")
    else:
        world.sql(job_table.update().values(setbacks=jobs.MAX_SETBACKS, heartbeat_at=now() - timedelta(days=1)))
        schedule.tick(world.deployment)
    assert leftovers(world) == []


@pytest.mark.parametrize(("trigger", "seed", "runs"), [("command", None, 1), ("command", 1, 2), ("click", None, 2)])
def test_only_a_commands_run_with_the_same_recipe_is_taken_for_its_own(world, tmp_path, trigger, seed, runs):
    world.deployment.settings = replace(world.deployment.settings, launcher="false")  # each run fails at once
    world.load(planted(10))
    claim = claimed(world, tmp_path, trigger, seed=seed)
    with world.db.write() as db:
        jobs.give_back(db, claim)
    with pytest.raises(UserError, match="crashed with exit code 1"):
        train(world, tmp_path)
    assert len(world.runs()) == world.count("jobs WHERE state = 'failed'") == runs


@only_sqlite
def test_a_killed_commands_run_that_a_worker_has_resumed_is_awaited_and_not_repeated(world, tmp_path):
    world.load(planted(10))
    workers = claim_again(world, claimed(world, tmp_path, "command"))

    def end_it_once_awaited(event):
        if "Waiting" in event["message"]:
            with world.db.write() as db:
                jobs.fail(db, workers, UserError("The worker's reason."))

    recipe = Recipe(model=str(tmp_path), method="head")
    with pytest.raises(UserError, match="The worker's reason"):
        foreground.train(world.deployment, world.project(), recipe, watch=end_it_once_awaited)
    assert len(world.runs()) == 1


@only_sqlite
@pytest.mark.parametrize(("kills", "state"), [(1, "done"), (trainer.MAX_HALVINGS + 1, "failed")])
def test_a_trainer_that_the_kernel_kills_starts_again_with_half_the_batch(world, tiny_model, kills, state):
    world.load(planted(10))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(runner.execute, world.deployment, claimed(world, tiny_model), threading.Event())
        for halvings in range(kills):
            (child,) = wait_for(trainers, ignoring=psutil.Error)
            assert json.loads(Path(child.cmdline()[-1]).read_text())["halvings"] == halvings
            child.kill()
            wait_for(lambda child=child: is_gone(child))
        running.result()
    assert log_of(world).count("half the batch") == min(kills, trainer.MAX_HALVINGS)
    assert world.runs("state") == [(state,)] and not leftovers(world)
    assert ("Free some" in world["mia"].get(world.run_page()).text) == (state == "failed")


@only_sqlite
def test_a_disk_that_fills_up_under_the_snapshot_ends_in_advice(world, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "write", lambda *_: Path("/dev/full").write_bytes(b"row"))
    world.load(planted(10))
    with pytest.raises(UserError, match=r"disk is full"):
        train(world, tmp_path)
