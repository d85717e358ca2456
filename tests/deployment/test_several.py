"""Two web processes and two workers on one PostgreSQL and Redis behave as one."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from rankwell.accounts import sign_in
from rankwell.core import services
from rankwell.core.deployment import Deployment
from rankwell.core.settings import Settings
from tests.generation.generating import API as GENERATIONS
from tests.generation.generating import add_prompts
from tests.servers import Installation, wait_for
from tests.world import PASSWORD, World, jsonl, planted, unjudged

API = "/api/v1/projects/p"


@pytest.fixture
def shared(empty_postgres, redis_url, tmp_path):
    deployment = Deployment(Settings(tmp_path, empty_postgres, redis_url))
    deployment.migrate()
    with World(deployment) as world:
        yield world


def start(world, *command, **environment):
    settings = world.deployment.settings
    rankwell = Installation(settings.home, settings.database_url, settings.broker_url)
    rankwell.environment |= environment
    world.enter_context(rankwell.start(*command))
    return rankwell.address


def alive(world):
    with world.db.read() as db:
        return services.alive(db)


@pytest.mark.slow
def test_two_web_processes_share_sessions_limits_leases_settings_and_runs(shared):
    shared.load(planted(10) + unjudged(12))
    webs = [start(shared, "web", "--processes=1") for _ in range(2)]
    tokens = {name: shared[name].token for name in ("mia", "a", "b", "c", "d")}
    http = shared.enter_context(httpx2.Client(timeout=60))

    def post(turn, name, path, **body):
        return http.post(webs[turn % 2] + API + path, json=body, headers={"Authorization": f"Bearer {tokens[name]}"})

    def at_once(act, times):
        with ThreadPoolExecutor(times) as pool:
            return list(pool.map(act, range(times)))

    http.post(f"{webs[0]}/sign-in", data={"name": "a", "password": PASSWORD})
    cookies = dict(http.cookies)
    assert [httpx2.get(f"{web}/projects/p/annotate", cookies=cookies).status_code for web in webs] == [200, 200]
    http.post(f"{webs[1]}/sign-out")
    assert httpx2.get(f"{webs[0]}/projects/p/annotate", cookies=cookies).status_code == 303

    guesses = at_once(lambda n: http.post(f"{webs[n % 2]}/sign-in", data={"name": "b", "password": "wrong"}), 16)
    assert sum(guess.status_code != 429 for guess in guesses) == sign_in.MAX_PER_NAME_AND_ADDRESS

    (lease,) = {reply.json()["lease"] for reply in at_once(lambda n: post(n, "a", "/leases"), 4)}
    receipts = at_once(lambda n: post(n, "a", "/judgments", lease=lease, best=0).json()["repeated"], 4)
    assert Counter(receipts) == {False: 1, True: 3}

    def judge_all(turn):
        while (reply := post(turn, name := "abcd"[turn], "/leases")).status_code == 200:
            post(turn + 1, name, "/judgments", lease=reply.json()["lease"], best=0).raise_for_status()

    shared.configure(tie_break=False, overlap_percent=0)
    shared.set_overlap(2)
    at_once(judge_all, 4)
    assert shared.sql("SELECT DISTINCT count(*) FROM judgments GROUP BY item_id") == [(2,)]

    assert Counter(reply.status_code for reply in at_once(lambda n: post(n, "mia", "/runs"), 6)) == {201: 1, 200: 5}
    shared.configure(state="paused")
    assert [post(turn, "a", "/leases").status_code for turn in range(2)] == [409, 409]


@pytest.mark.slow
def test_only_a_worker_that_trains_takes_the_jobs_that_load_a_model(shared):
    """There is no beat, so each message must find its worker. Their launchers fail at once, and say whose they are."""
    shared.load(planted(10))
    add_prompts(shared, 1)
    (shared.deployment.home / "endpoints.toml").write_text('[local]\nmodels = ["a/b"]')
    mia = shared["mia"]
    start(shared, "worker", "--no-training", RANKWELL_LAUNCHER="the-cpu-machine", HF_HUB_OFFLINE="1")
    wait_for(lambda: alive(shared)["worker"])
    run = mia.post(f"{API}/runs").json()
    generation = mia.post(GENERATIONS, json={"models": ["a/b"]}).json()
    mia.post(f"{API}/imports?start=true", files={"file": ("a.jsonl", jsonl(unjudged(1)))})
    wait_for(lambda: shared.count("jobs WHERE kind = 'import' AND state = 'done'") == 2)
    assert shared.count("jobs WHERE attempt = 0") == 2 and not run["worker_alive"]
    for page in ("/projects/p", shared.run_page(), f"/projects/p/generations/{generation['id']}"):
        assert "No running worker takes jobs that load a model" in mia.get(page).text
    mia.post(f"{GENERATIONS}/{generation['id']}/cancel")
    mia.post(f"{API}/runs/{run['id']}/cancel")

    start(shared, "worker", RANKWELL_LAUNCHER="the-gpu-machine")
    wait_for(lambda: alive(shared)["training"])
    for _ in range(4):
        place = f"{API}/runs/{mia.post(f'{API}/runs').json()['id']}"
        assert "the-gpu-machine" in wait_for(lambda place=place: mia.get(place).json()["error"], 20)
    assert "1 for training" in mia.get("/projects/p").text
