"""Nothing phones home: which connections Rankwell's processes attempt."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx2
import pytest

from rankwell.serving import address
from tests.generation import generating, mock
from tests.needs import only_sqlite
from tests.servers import wait_for
from tests.world import jsonl, planted

RECORDER = Path(__file__).parents[1] / "recorder"


def recorded(environment, folder):
    """Without this machine's proxies, mirrors and opt-outs, behind which a connection could hide."""
    marks = ("PROXY", "HF_", "TELEMETRY", "DO_NOT_TRACK", "OFFLINE")
    kept = {name: value for name, value in environment.items() if not any(mark in name.upper() for mark in marks)}
    path = os.pathsep.join([str(RECORDER), *filter(None, [environment.get("PYTHONPATH")])])
    return kept | {"PYTHONPATH": path, "CONNECTIONS": str(folder / "connections"), "HF_HOME": str(folder / "hub")}


@pytest.mark.slow
@only_sqlite
def test_the_whole_loop_with_a_local_model_reaches_only_its_own_scorer(world, tmp_path):
    from tests.tiny_model import build_tiny_model

    tiny_model = build_tiny_model(tmp_path / "model", tie_word_embeddings=True)
    generating.add_prompts(world, 1)
    world.configure(schedule_on=False)
    (world.deployment.home / "endpoints.toml").write_text(f"[local]\nmodels = [{json.dumps(str(tiny_model))}]")
    rankwell = world.installation()
    api = httpx2.Client(base_url=f"{rankwell.address}/api/v1/projects/p", headers=world["admin"].headers, timeout=120)

    def do(path, body):
        api.post(path, json=body).raise_for_status()
        wait_for(lambda: not world.count("jobs WHERE state IN ('queued', 'running') AND kind != 'selection'"), 240)

    with mock.serving() as collector, api:
        opentelemetry = {"FASTAPI_OTEL_AUTO_CONFIGURE": "true", "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
        rankwell.environment = recorded(rankwell.environment, tmp_path) | opentelemetry
        with rankwell.start("serve"):
            do(f"/imports/{api.post('/imports', files={'file': jsonl(planted(100))}).json()['id']}/start", {})
            do("/generations", {"models": [str(tiny_model)], "max_tokens": 8})
            do("/judgments", {"lease": api.post("/leases").json()["lease"], "best": 0})
            do("/runs", {"recipe": {"model": str(tiny_model)}})
            do("/score", {"prompt": "Why?", "responses": ["Because."]})
            assert api.get("/export").is_success and api.get("/versions/1/download").is_success
            scorer = address.find(world.deployment.home)
    assert world.count("jobs WHERE state = 'failed'") == 0
    assert world.sql("SELECT via FROM audit_events WHERE kind = 'version_promoted'") == [("worker",)]
    listening = {f"127.0.0.1:{rankwell.port}", "127.0.0.1:0"}  # looked up in order to listen there
    assert set((tmp_path / "connections").read_text().split()) - listening == {f"127.0.0.1:{scorer.port}"}


def test_a_download_asks_the_hub_for_the_model_alone_and_tells_it_nothing_more(tmp_path):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, self.headers["User-Agent"]))
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        environment = recorded(os.environ, tmp_path) | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        command = [sys.executable, "-m", "rankwell_worker.sampling", json.dumps({"model": "a/b", "cache": "."})]
        with subprocess.Popen(command, env=environment, cwd=tmp_path, stdin=subprocess.PIPE) as sampler:
            sampler.wait(60)
        hub.shutdown()
    assert asked and all("/a/b" in path and "torch" not in agent for path, agent in asked), asked
    assert set((tmp_path / "connections").read_text().split()) == {f"127.0.0.1:{hub.server_port}"}


def test_the_trainer_and_the_scorer_can_opt_out_before_the_hubs_client_is_imported():
    mains = "import sys, rankwell_worker.reward.__main__, rankwell_worker.scorer.__main__"
    subprocess.run([sys.executable, "-c", f"{mains}; assert 'huggingface_hub' not in sys.modules"], check=True)
