"""The scorer under load, while versions change, and when it is gone."""

import asyncio
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import sqlalchemy as sa

from rankwell.core.deployment import Deployment
from rankwell.core.errors import UnavailableError, UserError
from rankwell.core.settings import Settings
from rankwell.serving import address, client
from rankwell.serving.asking import Question
from rankwell_worker.scorer import lanes, pool, server
from rankwell_worker.scorer.models import Model, Reward
from rankwell_worker.scorer.pool import Pool
from tests.servers import Installation, free_port, running, wait_for
from tests.serving.asking import GOOD, PROMPT, about, score, scores
from tests.world import unjudged

MESSAGES = [{"role": "user", "content": PROMPT}]


def question(version_id, count=1, follows_live=False):
    return Question(version_id, follows_live, [(MESSAGES, [GOOD] * count)])


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@pytest.fixture
def watched(monkeypatch):
    """A pool in this process, whose models note what they do. They load only while `may_load` is set."""

    class Watched(Model):
        may_load, loads, batches = threading.Event(), [], []

        def __init__(self, home, version):
            assert self.may_load.wait(30)
            self.loads.append(version.number)
            super().__init__(home, version)

        def score(self, parts):
            self.batches.append([len(samples) for _, samples in parts])
            return super().score(parts)

    Watched.may_load.set()
    monkeypatch.setattr(lanes, "Model", Watched)
    return Watched


def test_no_request_is_dropped_while_the_live_version_changes(world, web):
    expected, is_over, seen = scores(web), False, set()

    def keep_asking():
        while not is_over:
            reply = score(web).json()
            assert reply["scores"] == about(expected, reply["version"])
            seen.add(reply["version"])

    with ThreadPoolExecutor(4) as crowd:
        askers = [crowd.submit(keep_asking) for _ in range(4)]
        try:
            for number in (2, 3, 4):
                world["mia"].post(f"/projects/p/versions/{number}/promote")
                wait_for(lambda number=number: number in seen)
        finally:
            is_over = True
        for asker in askers:
            asker.result()


def test_versions_of_one_backbone_share_it_and_a_batch_and_more_backbones_take_turns(shared, watched):
    async def ask():
        held = Pool(shared.deployment, 1)
        await held.answer(question(1))
        answers = await asyncio.gather(*(held.answer(question(1 + n % 2)) for n in range(32)))
        assert watched.loads == [1] and len(watched.batches) < 8
        return answers + await asyncio.gather(*(held.answer(question(n)) for n in (3, 4, 1)))

    answers = asyncio.run(ask())
    assert [answer.scores for answer in answers] == [about(answers[0].scores, answer.version) for answer in answers]
    assert set(watched.loads) == {1, 3, 4}


def test_the_former_live_version_answers_while_a_slow_one_loads(shared, watched, monkeypatch):
    monkeypatch.setattr(pool, "PATIENCE_SECONDS", 0.05)

    async def ask():
        held = Pool(shared.deployment, 2)
        await held.answer(question(1, follows_live=True))
        watched.may_load.clear()
        named = asyncio.create_task(held.answer(question(3)))
        meanwhile = await held.answer(question(3, follows_live=True))
        watched.may_load.set()
        return meanwhile, await named, await held.answer(question(3, follows_live=True))

    assert [answer.version for answer in asyncio.run(ask())] == [1, 3, 3]


def test_nothing_goes_on_standing_in_for_a_live_version_that_cannot_load(shared, monkeypatch):
    def broken(home, version):
        raise UnavailableError("It could not be loaded.")

    async def ask():
        held = Pool(shared.deployment, 2)
        await held.answer(question(1, follows_live=True))
        monkeypatch.setattr(lanes, "Model", broken)
        for _ in range(2):
            await held.answer(question(3, follows_live=True))

    monkeypatch.setattr(pool, "PATIENCE_SECONDS", 0.05)
    with pytest.raises(UnavailableError):
        asyncio.run(ask())


def test_a_small_request_overtakes_a_large_one_and_a_withdrawn_one_costs_no_more(shared, watched):
    async def ask():
        held = Pool(shared.deployment, 1)
        watched.may_load.clear()
        large = asyncio.create_task(held.answer(question(1, 1024)))
        await asyncio.sleep(0.1)
        asyncio.get_running_loop().call_later(0.1, watched.may_load.set)
        await held.answer(question(1))
        large.cancel()
        await held.answer(question(1))

    asyncio.run(ask())
    assert sum(map(sum, watched.batches)) < 1024


def test_a_part_that_fails_does_not_fail_its_batch(shared, world):
    home = shared.deployment.home
    head, model = Reward.read(home, shared.first).head, Model(home, shared.first)
    before, failed, after = model.score([(head, [(MESSAGES, text)]) for text in (GOOD, "\ud800", GOOD)])
    assert (
        before == after and [before[0].score] == about(scores(world["rev"], [GOOD])) and isinstance(failed, UserError)
    )


def test_a_version_whose_files_are_gone_fails_alone_and_works_once_they_are_back(shared):
    weights = replace(shared.first, number=4).model_folder(shared.deployment.home) / "model-00001-of-00002.safetensors"

    async def ask():
        held = Pool(shared.deployment, 2)
        hidden = weights.rename(weights.with_name("hidden"))
        outcomes = await asyncio.gather(held.answer(question(4)), held.answer(question(1)), return_exceptions=True)
        hidden.rename(weights)
        return *outcomes, await held.answer(question(4))

    failed, *answers = asyncio.run(ask())
    assert "Version 4 could not be loaded" in str(failed) and [answer.version for answer in answers] == [1, 4]


def test_annotation_goes_on_while_more_requests_wait_than_there_are_threads(shared, world, web):
    world.load(unjudged(1))
    expected, port = about(scores(web)), address.find(shared.deployment.home).port
    server = psutil.Process(shared.web.pid)
    with ThreadPoolExecutor(60) as crowd, frozen(shared.scorer):
        waiting = [crowd.submit(scores, web) for _ in range(60)]
        wait_for(lambda: sum(link.raddr[1:] == (port,) for link in server.net_connections()) == 60, seconds=10)
        lease = web.post("/api/v1/projects/p/leases").json()["lease"]
        assert web.post("/api/v1/projects/p/judgments", json={"lease": lease, "best": 0}).status_code == 200
        assert not any(request.done() for request in waiting)
    assert [request.result() for request in waiting] == [expected] * 60


def test_a_full_queue_refuses_at_once_and_callers_who_hang_up_make_room(shared):
    scorer = address.find(shared.deployment.home)
    large = Question(1, False, [(MESSAGES, [f"{n} " * 200 for n in range(1024)])])

    async def ask():
        asked = [asyncio.create_task(client.ask(scorer, large)) for _ in range(3)]
        (first,), others = await asyncio.wait(asked, return_when=asyncio.FIRST_COMPLETED)
        assert isinstance(first.exception(), UnavailableError) and "queue is full" in str(first.exception())
        for other in others:
            other.cancel()

    asyncio.run(ask())
    wait_for(lambda: asyncio.run(client.ask(scorer, question(1))), seconds=5, ignoring=UnavailableError)


@pytest.mark.parametrize("fault", ["hung", "gone", "another secret"])
def test_a_scorer_that_does_not_answer_gives_a_prompt_503(shared, world, monkeypatch, fault):
    real = address.find(shared.deployment.home)
    changes = {"hung": {}, "gone": {"port": free_port()}, "another secret": {"secret": "x" * len(real.secret)}}
    monkeypatch.setattr(address, "find", lambda home: replace(real, **changes[fault]))
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.2 if fault == "hung" else 60)
    began = time.monotonic()
    with frozen(shared.scorer) if fault == "hung" else nullcontext():
        reply = score(world["rev"])
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "5") and time.monotonic() - began < 10


def test_an_idle_scorer_has_no_torch_listens_on_loopback_and_leaves_nothing_behind(tmp_path):
    rankwell = Installation(tmp_path)
    with running([rankwell.program, "scorer"], env=rankwell.environment) as scorer:
        wait_for(lambda: address.find(tmp_path) and rankwell.sql("SELECT * FROM services"))
        process = psutil.Process(scorer.pid)
        assert not any("torch" in Path(mapped.path).name for mapped in process.memory_maps())
        assert [link.laddr.ip for link in process.net_connections()] == ["127.0.0.1"]
        assert (tmp_path / "scorer.json").stat().st_mode & 0o077 == 0
    assert scorer.returncode == 0 and not address.find(tmp_path) and not rankwell.sql("SELECT * FROM services")


def test_a_scorer_outlasts_a_database_that_does_not_answer_and_stops_cleanly(tmp_path, monkeypatch):
    def write():
        signal.raise_signal(signal.SIGTERM)
        raise sa.exc.TimeoutError

    deployment = Deployment(Settings.embedded(tmp_path))
    monkeypatch.setattr(deployment.db, "write", write)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        server.serve(deployment, "127.0.0.1", 0, 1)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    assert not address.find(tmp_path)
