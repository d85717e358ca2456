import pytest

from tests.needs import only_sqlite
from tests.world import unjudged


@only_sqlite
def test_an_oversized_request_is_refused_in_a_sentence(world):
    world.load(unjudged(1))
    reply = world["ann"].judge({"lease": 1}, best=0, note="x" * 2**20)
    assert reply.status_code == 413 and "too large" in reply.json()["detail"]


@pytest.mark.parametrize(
    "path",
    [
        "/projects/p/items/99999999999999999999",
        "/projects/p/runs/0",
        "/projects/a%00b",
        "/projects/p/items?q=%00",
        "/nowhere",
    ],
)
def test_an_odd_address_gets_a_page_that_says_so(world, path):
    world.load(unjudged(1))
    reply = world["admin"].get(path)
    assert reply.status_code in (404, 422) and "Back to your projects" in reply.text


@only_sqlite
@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b'{"lease": 1e99}', b'{"lease": 1, "\\ud800": 1}', b"[" * 100_000, b"\xff"]
)
def test_a_malformed_body_gets_a_json_error(world, body):
    world.load(unjudged(1))
    reply = world["ann"].post(
        "/api/v1/projects/p/judgments", content=body, headers={"Content-Type": "application/json"}
    )
    assert reply.status_code in (400, 422) and reply.json()["detail"]


@only_sqlite
def test_a_crash_shows_no_detail_and_keeps_the_security_headers(world):
    ann = world["ann"]
    world.sql("UPDATE credentials SET created_at = 'not a time'")
    reply = world.stranger(cookies=ann.cookies, raise_server_exceptions=False).get("/account")
    assert reply.status_code == 500 and "not a time" not in reply.text and "content-security-policy" in reply.headers


def test_an_error_page_leads_a_stranger_to_sign_in(world):
    assert '<a href="/">Sign in</a>' in world.stranger().get("/nowhere").text
