import html
import math
import re
import shutil
import subprocess
import sys
from datetime import timedelta
from types import SimpleNamespace

import pytest

from rankwell.core import services
from tests.needs import need
from tests.serving.asking import BAD, GOOD, PROMPT, about, scores


def snippets(world, web, query=""):
    web.cookies.set("rankwell_session", world["rev"].session)
    page = web.get(f"/projects/p/use{query}").text
    return [html.unescape(code) for code in re.findall(r'<textarea class="unseen"[^>]*>(.*?)</textarea>', page, re.S)]


def test_the_playground_shows_both_rewards_and_the_chance_that_a_wins(world):
    a, b = scores(world["rev"], [f"{GOOD}\n", BAD], version=2)
    form = {"version": 2, "prompt": PROMPT, "a": f"{GOOD}\r\n", "b": BAD}
    shown = re.findall(r"<dd>(.*?)%?</dd>", world["rev"].post("/projects/p/use/try", data=form).text.replace("−", "-"))
    assert list(map(float, shown)) == pytest.approx([a, b, 100 / (1 + math.exp(b - a))], abs=0.06)
    assert "P(A beats B)" not in world["rev"].post("/projects/p/use/try", data=form | {"b": ""}).text


def test_every_snippet_names_its_version(world, web):
    found = snippets(world, web, "?version=2")
    assert len(found) == 6 and all(re.search(r'v2\b|"version": 2', code) for code in found)


def test_the_snippets_for_the_endpoint_work_as_they_are_pasted(world, web, monkeypatch):
    _, _, python, curl, *_ = snippets(world, web, "?version=2")
    monkeypatch.setenv("RANKWELL_TOKEN", world["rev"].token)
    trainer = lambda policy, reward_funcs, train_dataset: SimpleNamespace(train=lambda: None)  # noqa: E731
    monkeypatch.setitem(sys.modules, "trl", SimpleNamespace(GRPOTrainer=trainer))
    exec(python, names := {"policy": None, "prompts": None})
    completions = [[{"role": "assistant", "content": text}] for text in (GOOD, BAD, GOOD)]
    prompts = [[{"role": "user", "content": text}] for text in (PROMPT, PROMPT, "Hi")]
    expected = scores(web) + scores(web, [GOOD], "Hi")
    assert names["rankwell_reward"](prompts=prompts, completions=completions, trainer_state=None) == about(expected, 2)
    need(shutil.which("curl"), "curl")
    assert subprocess.check_output(["sh", "-c", curl], text=True).startswith('{"version":2,"scores":[')


def test_the_page_says_what_is_missing(world, monkeypatch):
    world.load([{"prompt": "a", "responses": ["b", "c"]}], project="bare")
    world.sql("UPDATE versions SET pruned_at = created_at WHERE number = 2")
    admin = world["admin"]
    assert "No model yet" in admin.get("/projects/bare/use").text
    assert "have been pruned" in admin.get("/projects/p/use?version=2").text
    assert "Scorer running" in admin.get("/projects/p/use").text
    assert "A manager can make one" in world["rev"].get("/projects/p/use").text
    monkeypatch.setattr(services, "GONE_AFTER", timedelta(0))
    assert "No scorer running" in admin.get("/projects/p/use").text
    assert "not answering" in admin.post("/projects/p/use/try", data={"version": 1, "prompt": "a", "a": "b"}).text
