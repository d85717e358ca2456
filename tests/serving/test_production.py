from dataclasses import replace

import httpx2
import pytest

from rankwell.core.deployment import Deployment
from rankwell.core.settings import Settings
from tests.servers import wait_for
from tests.serving.asking import GOOD, about, chatml, new_url, score
from tests.training.running import train
from tests.world import World, planted


@pytest.mark.slow
def test_web_processes_on_postgresql_find_a_scorer_that_was_killed_and_started_again(
    empty_postgres, tiny_model, tmp_path
):
    deployment = Deployment(replace(Settings.embedded(tmp_path), database_url=empty_postgres))
    deployment.migrate()
    with World(deployment) as world, (rankwell := world.installation()).start("web", "--processes", "2"):
        world.load(planted(100))
        train(world, tiny_model)
        url = rankwell.address + new_url(world["mia"])

        def ask():
            return httpx2.post(url, json={"query": [chatml()]}, timeout=120)

        assert "A run" in world["rev"].get("/projects/p/use").text
        for _ in range(2):
            assert (ask().status_code, ask().headers["retry-after"]) == (503, "5")
            with rankwell.start("scorer") as scorer:
                rewards = wait_for(lambda: ask().json().get("rewards"))
                assert rewards == about(score(world["rev"], [GOOD]).json()["scores"])
                scorer.kill()
