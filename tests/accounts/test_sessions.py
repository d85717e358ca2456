import re
from datetime import timedelta

import sqlalchemy as sa

from rankwell.accounts import credentials, links
from rankwell.core.columns import now
from tests.needs import only_sqlite
from tests.world import PASSWORD, unjudged, use_link

FIREFOX = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0"


def statuses_after(monkeypatch, browser, *days):
    start, statuses = now(), []
    for day in days:
        monkeypatch.setattr(credentials, "now", lambda day=day: start + timedelta(days=day))
        statuses.append(browser.get("/account").status_code)
    return statuses


def test_a_session_outlasts_a_weekend_but_not_three_idle_days_and_a_token_does(world, monkeypatch):
    ann = world["ann"]
    assert statuses_after(monkeypatch, ann, 2.8, 5.6, 8.7) == [200, 200, 303]
    assert ann.get("/api/v1/projects").status_code == 200


def test_a_session_in_daily_use_ends_after_two_weeks(world, monkeypatch):
    assert statuses_after(monkeypatch, world["ann"], *range(14), 14.01) == [200] * 14 + [303]


@only_sqlite
def test_use_is_not_written_on_every_request_and_pages_are_read_when_it_cannot_be(world, monkeypatch):
    ann, writes = world["ann"], []

    def refuse():
        writes.append(1)
        raise sa.exc.OperationalError("", None, OSError("No room"))

    monkeypatch.setattr(world.db, "write", refuse)
    assert (statuses_after(monkeypatch, ann, 0, 0.001), writes) == ([200, 200], [])
    assert (statuses_after(monkeypatch, ann, 1), writes) == ([200], [1])


def test_a_user_sees_their_sessions_and_ends_them_with_their_password(world):
    ann, bob = world["ann"], world["bob"]
    elsewhere = world.stranger(client=("127.0.0.9", 1), headers={"User-Agent": FIREFOX})
    elsewhere.post("/sign-in", data={"name": "ann", "password": PASSWORD})
    page = ann.get("/account").text
    assert "Firefox, Windows" in page and "127.0.0.9" in page
    (other,) = re.findall(r'name="session" value="(\d+)" checked', page)
    (bobs,) = re.findall(r'name="session" value="(\d+)"', bob.get("/account").text)
    form = {"session": [other, bobs], "password": PASSWORD}
    assert ann.post("/account/sessions/end", data=form | {"password": "wrong"}).status_code == 422
    assert elsewhere.get("/").status_code == 200
    ann.post("/account/sessions/end", data=form)
    assert [browser.get("/").status_code for browser in (ann, bob, elsewhere)] == [200, 200, 303]


def test_an_admin_signs_out_one_user_or_everyone_else_and_tokens_go_on(world):
    everyone = admin, ann, _ = world["admin"], world["ann"], world["bob"]
    admin.post(f"/people/{ann.user.id}/sign-out")
    assert [browser.get("/").status_code for browser in everyone] == [200, 303, 200]
    admin.post("/people/sign-out")
    assert [browser.get("/").status_code for browser in everyone] == [200, 303, 303]
    assert ann.get("/api/v1/projects").status_code == 200


@only_sqlite
def test_accepting_an_invitation_does_not_lengthen_a_session(world):
    world.load(unjudged(1))
    outsider, project = world["outsider"], world.project()
    with world.db.write() as db:
        link = links.create(db, "invitation", {"role": "annotator"}, project_id=project.id)
    before = world.sql("SELECT * FROM credentials")
    assert use_link(outsider, link).headers["location"] == "/projects/p"
    assert world.sql("SELECT * FROM credentials") == before
