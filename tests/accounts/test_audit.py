import json
import re
from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest
import sqlalchemy as sa

from rankwell.accounts import audit, users
from rankwell.accounts.tables import audit_events
from tests.needs import only_sqlite
from tests.scored import publish
from tests.world import PASSWORD, jsonl, planted, unjudged, use_link

P, API = "/projects/p", "/api/v1/projects/p"


def events(world, **query):
    reply = world["admin"].get("/api/v1/audit", params={"limit": 200} | query)
    assert reply.status_code == 200, reply.text
    return reply.json()["results"]


@pytest.fixture
def news(world):
    """Gives the events since it was last called, oldest first."""
    world.load(planted(60) + unjudged(2))
    for name in ("admin", "mia", "ann"):
        world[name]
    seen = [events(world)[0]["id"]]

    def since(*fields):
        fresh = [event for event in reversed(events(world)) if event["id"] > seen[-1]]
        seen.extend(event["id"] for event in fresh)
        return [(event["kind"], *(event[field] for field in fields)) for event in fresh]

    return since


def test_sign_ins_are_recorded_with_their_address_and_without_what_a_stranger_typed(world, news):
    browser = world.stranger(client=("127.0.0.7", 1))
    for name, password in [(PASSWORD, "ann"), ("ANN", "a wrong one"), ("ann", PASSWORD)]:
        browser.post("/sign-in", data={"name": name, "password": password})
    browser.post("/sign-out")
    assert news("actor", "subject", "via", "address") == [
        ("sign_in_failed", None, None, "page", "127.0.0.7"),
        ("sign_in_failed", None, "ann", "page", "127.0.0.7"),
        ("signed_in", "ann", "ann", "page", "127.0.0.7"),
        ("signed_out", "ann", "ann", "page", "127.0.0.7"),
    ]
    assert not re.search(f"{PASSWORD}|a wrong one", repr(world.sql("SELECT * FROM audit_events")))


def test_failed_sign_ins_push_out_only_older_ones(world, monkeypatch):
    monkeypatch.setattr(audit, "FAILED_SIGN_INS_KEPT", 2)
    world["admin"]
    for n in range(3):
        world.stranger(client=(f"127.0.0.{n}", 1)).post("/sign-in", data={"name": "x", "password": "y"})
    assert [event["address"] for event in events(world, kind="sign_in_failed")] == ["127.0.0.2", "127.0.0.1"]
    assert len(events(world, kind="user_added")) == 1


def test_accounts_tokens_invitations_and_roles_are_recorded_without_their_secrets(world, news):
    admin, mia, ann, newcomer = world["admin"], world["mia"], world["ann"], world.stranger()
    used, revoked = (mia.post(f"{API}/invitations", json={"role": "reviewer"}).json() for _ in range(2))
    mia.delete(f"{API}/invitations/{revoked['id']}")
    use_link(newcomer, used["path"], name="neo", password=PASSWORD)
    mia.post(f"{P}/team", data={"name": "neo", "role": "none"})
    assert news("actor", "via", "subject", "project", "details") == [
        ("invitation_made", "mia", "api", None, "p", {"invitation": used["id"], "role": "reviewer"}),
        ("invitation_made", "mia", "api", None, "p", {"invitation": revoked["id"], "role": "reviewer"}),
        ("invitation_revoked", "mia", "api", None, "p", {"invitation": revoked["id"]}),
        ("invitation_used", "neo", "page", None, "p", {"invitation": used["id"], "role": "reviewer"}),
        ("user_added", "neo", "page", "neo", None, {"admin": False}),
        ("role_set", "neo", "page", "neo", "p", {"role": "reviewer"}),
        ("signed_in", "neo", "page", "neo", None, {}),
        ("role_set", "mia", "page", "neo", "p", {"role": "none", "was": "reviewer"}),
    ]
    made = ann.post("/account/tokens", data={"label": "script", "password": PASSWORD}).text
    ann.post(re.findall(r"/account/tokens/\d+/revoke", made)[-1])
    admin.post(f"/people/{ann.user.id}/sign-out")
    admin.post(f"/people/{ann.user.id}/standing", data={"is_admin": "true"})
    link = re.search(r"/welcome#[\w-]+", admin.post(f"/people/{ann.user.id}/reset").text)[0]
    use_link(newcomer, link, password=PASSWORD)
    by_whom = [("token_made", "ann"), ("token_revoked", "ann"), ("sessions_ended", "admin")]
    by_whom += [
        ("standing_changed", "admin"),
        ("password_reset", "admin"),
        ("password_set", "ann"),
        ("signed_in", "ann"),
    ]
    assert news("actor", "subject") == [(*event, "ann") for event in by_whom]
    assert not re.search("rw_|welcome", repr(world.sql("SELECT * FROM audit_events")))


def test_promotions_pruning_and_a_models_ways_out_are_recorded(world, news):
    mia = world["mia"]
    for _ in range(2):
        publish(world.deployment)
    mia.post(f"{API}/versions/2/roll-back")
    mia.post(f"{P}/versions/2/promote")
    mia.get(f"{P}/versions/1/download")
    mia.post(f"{P}/use/urls", data={"label": "ppo", "version": 2, "template": "chatml"})
    mia.post(f"{P}/use/urls/1/revoke")
    assert news("actor", "details") == [
        ("version_promoted", None, {"version": 1, "automatic": "first"}),
        ("version_promoted", None, {"version": 2, "was": 1, "automatic": "no_worse"}),
        ("version_rolled_back", "mia", {"version": 1, "was": 2}),
        ("version_promoted", "mia", {"version": 2, "was": 1}),
        ("model_exported", "mia", {"version": 1}),
        ("score_url_made", "mia", {"version": 2, "label": "ppo"}),
        ("score_url_revoked", "mia", {"label": "ppo"}),
    ]
    for _ in range(6):  # 1 is pinned, and 2 is in use
        publish(world.deployment)
    assert [event["details"] for event in events(world, kind="version_pruned")] == [{"version": 3}]


def test_exports_and_deletions_are_recorded_and_outlive_their_project_and_user(world, news):
    mia = world["mia"]
    mia.get(f"{API}/export", params={"split": "train", "since": "2020-01-01"})
    mia.get(f"{API}/export", params={"format": "items", "consensus": True})  # refused
    mia.post(f"{P}/sets", data={"name": "hard"}, files={"file": jsonl(planted(2))})
    mia.post(f"{P}/sets/1/delete")
    mia.delete(f"{API}/items/1")
    mia.post(f"{P}/imports/1/undo")
    mia.delete(API, params={"confirm": "p"})
    world.sql("DELETE FROM users WHERE name = 'mia'")
    assert news("actor", "project", "details") == [
        ("data_exported", "mia", "p", {"format": "trl", "split": "train", "since": "2020-01-01"}),
        ("set_deleted", "mia", "p", {"name": "hard"}),
        ("item_erased", "mia", "p", {"item": 1}),
        ("import_undone", "mia", "p", {"import": 1, "file": "rows.jsonl"}),
        ("project_deleted", "mia", "p", {}),
    ]
    assert len(events(world, user="mia", project="p")) == 6  # and her role


def test_an_act_that_is_rolled_back_leaves_no_event(world):
    with pytest.raises(ZeroDivisionError), world.db.write() as db:
        users.add(db, "ghost", None)
        raise ZeroDivisionError
    assert world.count("audit_events") == 0


@only_sqlite
def test_an_export_goes_ahead_on_a_full_disk_and_the_process_logs_it(world, monkeypatch, caplog):
    def refuse():
        raise sa.exc.OperationalError("", None, OSError("No room"))

    world.load(planted(2))
    monkeypatch.setattr(world.db, "write", refuse)
    assert len(world.export()) == 2 and caplog.records[-1].fields["kind"] == "data_exported"


def test_filters_and_pages_give_what_a_plain_scan_does(world):
    kinds, start = get_args(audit.Kind), datetime(2020, 1, 1, tzinfo=UTC)
    rows = [
        {"at": start + timedelta(hours=n), "kind": kinds[n % 4], "actor": f"u{n % 3}", "subject": f"u{n % 5}"}
        | {"project": f"p{n % 7}", "via": "page", "address": "", "details": {"n": n}}
        for n in range(150)
    ]
    world.sql(audit_events.insert().values(rows))
    for query, holds in [
        ({"until": "2020-01-02"}, lambda n: n < 48),
        ({"user": "u1", "since": "2020-01-02"}, lambda n: 1 in (n % 3, n % 5) and n >= 24),
        ({"user": "u2", "project": "p3", "kind": kinds[0]}, lambda n: 2 in (n % 3, n % 5) and n % 28 == 24),
        ({"project": "p0", "until": "2019-01-01"}, lambda n: False),
    ]:
        found, cursor = [], {}
        while cursor != {"cursor": None}:
            page = world["admin"].get("/api/v1/audit", params=query | cursor | {"limit": 20}).json()
            found, cursor = found + [event["details"]["n"] for event in page["results"]], {"cursor": page["next"]}
        assert found == [n for n in reversed(range(150)) if holds(n)], query


@only_sqlite
def test_the_page_names_every_kind_shows_text_as_text_and_keeps_its_filter(world):
    admin = world["admin"]
    with world.db.write() as db:
        for kind in get_args(audit.Kind) * 2:
            audit.record(db, kind, subject="admin", label="<b>bold")
    page = admin.get("/audit", params={"kind": "", "user": "ADMIN", "project": "", "since": "", "until": ""}).text
    assert "&lt;b&gt;bold" in page and "<b>bold" not in page
    assert (
        "User added" in admin.get(re.search(r'href="(/audit\?user=ADMIN&amp;[^"]+)', page)[1].replace("amp;", "")).text
    )
    assert [admin.get(f"/audit?{odd}").status_code for odd in ("since=5", "user=%00", "kind=x")] == [422] * 3


@only_sqlite
@pytest.mark.parametrize(
    ("kind", "details", "words"),
    [
        ("role_set", {"role": "none", "was": "reviewer"}, "Off the team · before: Reviewer"),
        ("standing_changed", {"admin": False, "active": False}, "Not an admin · Deactivated"),
        ("version_promoted", {"version": 2, "was": 1}, "Version 2 · in place of version 1"),
        ("data_exported", {"format": "csv", "annotators": ["a", "b"]}, "Table · judged by a, b"),
        ("data_exported", {"format": "retired", "other": 1}, "retired · other: 1"),
    ],
)
def test_the_page_gives_an_events_details_in_words(world, kind, details, words):
    with world.db.write() as db:
        audit.record(db, kind, **details)
    assert words in re.sub("</?bdi>", "", world["admin"].get("/audit").text)


@only_sqlite
def test_a_name_that_nobody_can_have_is_mended_in_the_pages_own_form(world):
    page = world["admin"].get("/audit", params={"user": "a/b"}).text
    assert "cannot be a name" in page and 'value="a/b"' in page


@only_sqlite
def test_commands_are_recorded_with_the_systems_user_and_read_by_a_command(world):
    world.load(planted(1))
    rankwell = world.installation()
    rankwell.run("export", "p")
    (event,) = json.loads(rankwell.run("audit", "--project", "P", "--json").stdout)["events"]
    assert (event["kind"], event["via"], event["actor"]) == ("data_exported", "command", None) and "@" in event[
        "address"
    ]
    assert re.search(r'data_exported .* project="p" format="trl"', rankwell.run("audit").stdout)
