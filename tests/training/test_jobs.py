from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from rankwell.core import jobs
from rankwell.core.broker import Broker
from rankwell.core.columns import now
from rankwell.core.tables import jobs as job_table
from rankwell.training import schedule
from tests.needs import only_sqlite
from tests.servers import free_port
from tests.world import planted, unjudged

LONG_AGO = now() - timedelta(days=1)


def states(world):
    return [state for (state,) in world.runs("state")]


def act(world, change, *arguments):
    with world.db.write() as db:
        return change(db, *arguments)


def tick(world):
    world.configure(imported_at=LONG_AGO)
    schedule.tick(world.deployment)
    return states(world)


@pytest.fixture
def queued(world):
    world.load(planted(10))
    world["mia"].post("/projects/p/runs")
    return world.runs()[0].id


def test_retrain_with_nothing_to_learn_from_gives_the_reason(world):
    world.load(unjudged(1))
    assert "no judgment prefers one response" in world["mia"].post("/projects/p/runs").text
    world.load(planted(3), split="test")
    assert "held out" in world["mia"].post("/projects/p/runs").text
    assert states(world) == []


def test_presses_at_once_all_lead_to_one_run(world):
    world.load(planted(10))
    mia = world["mia"]
    world.deployment.broker.declare()
    with ThreadPoolExecutor(6) as pool:
        places = sorted(pool.map(lambda _: mia.post("/projects/p/runs").headers["location"], range(6)))
    assert places == [world.run_page()] + [f"{world.run_page()}?already=1"] * 5


def test_the_database_itself_allows_one_active_run(world, queued):
    with pytest.raises(sa.exc.IntegrityError):
        act(world, jobs.create, world.project().id, "run", {})


def test_with_no_worker_the_pages_say_so(world, queued):
    assert "No worker is running" in world["mia"].get(world.run_page()).text
    assert "None running" in world["mia"].get("/projects/p").text


@only_sqlite
def test_a_broker_that_is_down_does_not_stop_retrain(world):
    world.load(planted(10))
    world.deployment.broker = Broker(f"redis://127.0.0.1:{free_port()}/0")
    assert world["mia"].post("/projects/p/runs").status_code == 303 and states(world) == ["queued"]


def test_a_message_delivered_twice_is_claimed_once(world, queued):
    with ThreadPoolExecutor(4) as pool:
        assert sum(bool(claim) for claim in pool.map(lambda _: act(world, jobs.claim, queued), range(4))) == 1


def test_a_silent_run_is_queued_again_and_its_old_worker_cannot_finish_it(world, queued):
    old = act(world, jobs.claim, queued)
    assert tick(world) == ["running"]
    world.sql(job_table.update().values(heartbeat_at=LONG_AGO))
    assert "stopped answering" in world["mia"].get("/projects/p").text
    assert tick(world) == ["queued"]
    new = act(world, jobs.claim, queued)
    assert (act(world, jobs.finish, old), act(world, jobs.finish, new)) == (False, True)


def test_a_run_that_keeps_killing_its_worker_fails(world, queued):
    for _ in range(jobs.MAX_SETBACKS):
        act(world, jobs.claim, queued)
        world.sql(job_table.update().values(heartbeat_at=LONG_AGO))
        tick(world)
    assert "vanished, in attempt 5" in world["mia"].get(world.run_page()).text


def test_cancel_ends_a_run_at_once_and_its_worker_finds_out(world, queued):
    claim = act(world, jobs.claim, queued)
    world["mia"].post(f"{world.run_page()}/cancel")
    assert states(world) == ["cancelled"] and not act(world, jobs.heartbeat, claim, None)


def test_the_schedule_is_on_by_default_and_waits_for_judgments_and_for_time(world):
    world.load(planted(99))
    assert tick(world) == []
    world.load(planted(100))
    schedule.tick(world.deployment)
    assert states(world) == [], "another file may be on its way"
    assert tick(world) == tick(world) == ["queued"]
    act(world, jobs.cancel, world.runs()[0].id)
    assert tick(world) == ["cancelled"]
    world.sql(job_table.update().values(created_at=LONG_AGO))
    assert tick(world) == ["cancelled", "queued"]


@pytest.mark.parametrize(
    ("setting", "split"), [({"schedule_on": False}, None), ({"state": "archived"}, None), ({"overlap": 1}, "test")]
)
def test_the_schedule_leaves_some_projects_alone(world, setting, split):
    world.load(planted(100), split=split)
    world.configure(**setting)
    assert tick(world) == []


@only_sqlite
def test_delivered_messages_are_pruned_from_the_embedded_broker(world, queued):
    broker = world.deployment.broker
    engine = sa.create_engine(f"sqlite:///{world.deployment.home}/broker.db", poolclass=sa.NullPool)
    with engine.begin() as db:
        db.exec_driver_sql("UPDATE kombu_message SET visible = 0")
    broker.nudge(queued)
    broker.prune()
    with engine.begin() as db:
        assert db.exec_driver_sql("SELECT visible FROM kombu_message").all() == [(1,)]
