import json
import logging
import os
import pty
import re
import subprocess
import sys

import httpx2
import pytest
import redis

from rankwell.core.logs import Lines
from tests.generation import generating, mock
from tests.scored import publish
from tests.servers import Installation, wait_for
from tests.world import PASSWORD, jsonl, planted, secret_of, use_link

TEXT = "A user's private words"
CRASH = "import sys; from rankwell.core import logs; logs.start('web'); {}[sys.argv[1]]"


def formatted(message, *arguments, error=None, as_json=True):
    record = logging.LogRecord("any", logging.ERROR, "", 0, message, arguments, error and (None, error, None))
    return Lines("web", as_json=as_json).format(record)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://rankwell:{}@db/rankwell",
        "redis://:a@b{}@redis:6379/0",
        "host=db password={}",
        "GET /welcome/{}",
        "/api/v1/rewards/v3/chatml/{}",
        "Authorization: Bearer {}",
        "rw_{}",
    ],
)
def test_a_secret_in_a_librarys_message_is_masked(form):
    line = formatted("Failed at %s today", form.format("S3cret" * 7))
    assert "S3cret" not in line and "***" in line and "today" in line


def test_an_exception_is_quoted_only_if_it_cannot_hold_a_users_text():
    error = ExceptionGroup(TEXT, [ValueError(TEXT), FileNotFoundError(2, "No such file", "model.safetensors")])
    error.__cause__ = KeyError(TEXT)
    line = formatted("Failed: %r", KeyError(TEXT), error=error)
    assert "private" not in line and all(name in line for name in ("KeyError", "ValueError", "model.safetensors"))


def test_a_message_cannot_forge_a_line_or_steer_a_terminal():
    for as_json in (True, False):
        assert formatted("%s", "a\nb\x1b[2J\ud800", as_json=as_json).isprintable()


@pytest.mark.parametrize(("chosen", "is_json"), [("", False), ("json", True)])
def test_a_terminal_gets_text_unless_json_is_asked_for(chosen, is_json):
    screen, terminal = pty.openpty()
    environment = os.environ | {"RANKWELL_LOG_FORMAT": chosen}
    subprocess.run([sys.executable, "-c", CRASH, TEXT], stderr=terminal, env=environment)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        output = shown.read(10_000).decode()
    assert output.startswith("{") == is_json and "KeyError" in output and "private" not in output


@pytest.mark.parametrize(
    ("database", "broker"), [("postgresql://a:b@S3cret@127.0.0.1/c", ""), ("", "redis://:S3cret/b@127.0.0.1/0")]
)
def test_a_password_that_a_driver_would_take_for_a_host_or_port_is_refused_unquoted(tmp_path, database, broker):
    stderr = Installation(tmp_path, database, broker).run("web", check=False).stderr
    assert "%40" in stderr and "S3cret" not in stderr


@pytest.mark.slow
@pytest.mark.parametrize("database_kind", ["postgresql"])
def test_every_process_logs_json_and_no_planted_secret_whatever_fails(world, redis_url):
    world.load(planted(60))
    world.configure(schedule_on=False)
    publish(world.deployment)
    mia, broker = world["mia"], redis.Redis.from_url(redis_url)
    broker.config_set("requirepass", "broker-s3cret")
    database_url = world.deployment.settings.database_url.replace("@", ":database-s3cret@")
    rankwell = Installation(world.deployment.home, database_url, redis_url.replace("//", "//:broker-s3cret@"))
    rankwell.environment["RANKWELL_LOG_LEVEL"] = "debug"
    url = re.search(
        r"/api/v1/rewards/[\w/-]+", mia.post("/projects/p/use/urls", data={"version": 1, "template": "chatml"}).text
    )[0]
    invitation = mia.post("/api/v1/projects/p/invitations", json={"role": "annotator"}).json()["path"]
    generating.add_prompts(world, TEXT)
    for table in ("members", "guidelines", "responses"):  # PostgreSQL's error then quotes the row
        world.sql(f"ALTER TABLE {table} ADD CHECK (false) NOT VALID")

    def logged(text):
        return wait_for(lambda: text in rankwell.log.read_text())

    client = httpx2.Client(
        base_url=rankwell.address, headers=mia.headers, cookies={"rankwell_session": mia.session}, timeout=60
    )
    client.headers["Connection"] = "close"  # as the server does after a crash
    with rankwell.start("serve"), mock.serving() as endpoint, client:
        client.post("/sign-in", data={"name": PASSWORD, "password": PASSWORD})
        client.get("/projects/p/items", params={"q": TEXT})
        client.get(f"/welcome/{secret_of(invitation)}/mistyped")
        assert use_link(client, invitation, name="neo", password=PASSWORD).status_code == 500
        assert client.post("/projects/p/settings/guidelines", data={"markdown": TEXT}).status_code == 500
        upload = client.post("/api/v1/projects/p/imports", files={"file": jsonl(planted(1, start=99, chosen=TEXT))})
        client.post(f"/api/v1/projects/p/imports/{upload.json()['id']}/start", json={})
        generating.configure(world, endpoint.url)
        endpoint.behave = lambda request: mock.error(401, f"{generating.KEY} may not ask {TEXT}")
        client.post(generating.API, json={"models": ["lab:sft"]})
        message = f"<|im_start|>user\n{TEXT}<|im_end|>\n<|im_start|>assistant\n{TEXT}"
        assert client.post(url, json={"messages": [message]}).status_code == 503  # its weights are no model's
        wait_for(lambda: world.count("jobs WHERE state = 'failed'") == 2)
        broker.config_set("requirepass", "another")
        broker.client_kill_filter(_type="normal")
        client.post(generating.API, json={"models": ["lab:sft"]})
        logged("celery.worker.consumer")
        logged("Could not reach the broker")

    link, output = rankwell.setup_link(), rankwell.log.read_text()
    plain = [line.strip() for line in output.splitlines() if line and not line.startswith("{")]
    assert len(plain) == 3 and plain[0].startswith("Rankwell is at") and plain[2] == link
    lines = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert {line["process"] for line in lines} == {"serve", "web", "worker", "beat", "scorer"}
    assert {line["process"] for line in lines if "CheckViolation" in line.get("traceback", "")} == {"web", "worker"}
    requests = {(line.get("route"), line["status"], line.get("user")) for line in lines if "status" in line}
    assert {("/use-link", 500, "neo"), ("/api/v1/projects/{project}/imports", 201, "mia")} <= requests
    secrets = [
        PASSWORD,
        "$argon2",
        "s3cret",
        "private",
        generating.KEY,
        mia.session,
        mia.token,
        url[-40:],
        invitation[-30:],
    ]
    assert [secret for secret in secrets if secret in output] == [] and output.count(link[-30:]) == 1
