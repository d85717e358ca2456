import re

import pytest

from rankwell.accounts import links, passwords, sign_in, users
from tests.needs import only_sqlite
from tests.world import PASSWORD, unjudged, use_link


def attempt(client, name="ann", password=PASSWORD, **more):
    return client.post("/sign-in", data={"name": name, "password": password, **more})


def test_the_setup_link_makes_one_admin_and_then_every_such_link_is_dead(world):
    with world.db.write() as db:
        first, second = links.create(db, "setup"), links.create(db, "setup")
    browser = world.stranger()
    assert use_link(browser, first, name="ada", password="short").status_code == 422
    assert use_link(browser, first, name="ada", password=PASSWORD).status_code == 303
    assert "Try the sample project" in browser.get("/").text
    for link in (first, second):
        assert use_link(world.stranger(), link, name="eve", password=PASSWORD).status_code == 404


def test_signing_in_ignores_the_names_case_and_signing_out_ends_the_session_on_the_server(world):
    world["ann"]
    browser = world.stranger()
    assert attempt(browser, " ANN ").status_code == 303
    copy = world.stranger(cookies=dict(browser.cookies))
    assert copy.get("/").status_code == 200
    browser.post("/sign-out")
    assert copy.get("/").headers["location"] == "/sign-in"


def test_a_wrong_password_and_an_unknown_name_get_the_same_answer(world):
    world["ann"]
    replies = [attempt(world.stranger(), *wrong) for wrong in [("ann", "wrong"), ("nobody", ""), ("a\0", "b\0")]]
    assert len({(reply.status_code, reply.text) for reply in replies}) == 1 and replies[0].status_code == 422


def test_secrets_are_stored_only_as_hashes(world):
    ann = world["ann"]
    stored = repr([world.sql(f"SELECT * FROM {table}") for table in ("users", "credentials")])
    assert "$argon2id$" in stored
    assert not any(secret in stored for secret in (PASSWORD, ann.session, ann.token))


def test_an_old_session_ends(world):
    ann = world["ann"]
    world.sql("UPDATE credentials SET expires_at = '2000-01-01 00:00:00' WHERE kind = 'session'")
    assert ann.get("/account").headers["location"] == "/sign-in?next=%2Faccount"


@only_sqlite
@pytest.mark.parametrize(("address", "secure"), [("http://rankwell.lan", False), ("https://rankwell.example", True)])
def test_the_cookie_is_secure_only_where_a_browser_would_keep_it(world, address, secure):
    world["ann"]
    cookie = attempt(world.stranger(base_url=address)).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=lax" in cookie
    assert ("; secure" in cookie) == cookie.startswith("__host-") == secure


@only_sqlite
def test_over_https_a_cookie_that_a_sibling_domain_could_have_planted_is_ignored(world):
    session, browser = world["ann"].session, world.stranger(base_url="https://rankwell.example")
    assert browser.get("/", headers={"Cookie": f"rankwell_session={session}"}).status_code == 303
    assert browser.get("/", headers={"Cookie": f"a=b; __Host-rankwell_session={session}"}).status_code == 200
    assert browser.post("/display", data={"theme": "dark"}).headers["set-cookie"].startswith("__Host-")
    assert 'data-theme="dark"' in browser.get("/sign-in").text


@only_sqlite
def test_a_common_password_is_refused_and_the_link_stays_good(world):
    with world.db.write() as db:
        link = links.create(db, "setup")
    reply = use_link(world.stranger(), link, name="ada", password="Password123")
    assert reply.status_code == 422 and "most common" in reply.text
    assert use_link(world.stranger(), link, name="ada", password="only small letters").status_code == 303


@only_sqlite
@pytest.mark.parametrize("path", ["//evil.example", "https://evil.example", "/\\evil.example", "/\t/evil.example"])
def test_signing_in_never_leads_off_the_site(world, path):
    world["ann"]
    assert re.match(r"/($|%)", attempt(world.stranger(), next=path).headers["location"])


def test_guessing_is_cut_off_for_the_guesser_alone_and_for_a_while(world):
    world["ann"]
    guesser = world.stranger()
    statuses = [attempt(guesser, password="wrong").status_code for _ in range(sign_in.MAX_PER_NAME_AND_ADDRESS)]
    assert set(statuses) == {422} and attempt(guesser).status_code == 429
    assert attempt(world.stranger(client=("127.0.0.2", 1))).status_code == 303
    world.sql("UPDATE failed_sign_ins SET created_at = '2000-01-01 00:00:00'")
    assert attempt(guesser).status_code == 303


@only_sqlite
@pytest.mark.parametrize(
    ("guesser", "same", "other"),
    [("2001:db8::1", "2001:db8::2", "2001:db8:0:1::1"), ("::ffff:127.0.0.2", "127.0.0.2", "::ffff:127.0.0.3")],
)
def test_a_guesser_gains_nothing_by_another_address_of_the_same_machine(world, monkeypatch, guesser, same, other):
    world["ann"]
    monkeypatch.setattr(sign_in, "MAX_PER_NAME_AND_ADDRESS", 1)
    attempt(world.stranger(client=(guesser, 1)), password="wrong")
    assert [attempt(world.stranger(client=(address, 1))).status_code for address in (same, other)] == [429, 303]


@pytest.mark.parametrize("path", ["/sign-in", "/account/tokens", "/account/password"])
def test_a_password_that_is_reset_while_it_is_checked_gives_nothing(world, monkeypatch, path):
    ann, matches = world["ann"], passwords.matches

    def reset_meanwhile(*given):
        with world.db.write() as db:
            users.set_password(db, ann.user.id, None)
        return matches(*given)

    monkeypatch.setattr(passwords, "matches", reset_meanwhile)
    reply = ann.post(path, data={"name": "ann", "label": "script", "current": PASSWORD, "password": PASSWORD})
    assert reply.status_code == 422
    assert world.count("credentials") == world.count("users WHERE password_hash IS NOT NULL") == 0


def test_changing_a_password_needs_the_old_one_and_signs_out_everywhere_else(world):
    ann, elsewhere = world["ann"], world.stranger()
    attempt(elsewhere)
    assert ann.post("/account/password", data={"current": "wrong", "password": "new password"}).status_code == 422
    ann.post("/account/password", data={"current": PASSWORD, "password": "new password"})
    assert (ann.get("/").status_code, elsewhere.get("/").status_code) == (200, 303)
    assert attempt(elsewhere, password="new password").status_code == 303


def test_a_token_works_on_the_api_alone_until_it_is_revoked(world):
    world.load(unjudged(1))
    ann = world["ann"]
    assert ann.post("/account/tokens", data={"label": "script", "password": "wrong"}).status_code == 422
    reply = ann.post("/account/tokens", data={"label": "script", "password": PASSWORD})
    assert world.stranger(cookies={"rankwell_session": ann.session}).get("/").status_code == 303
    program = world.stranger(headers={"Authorization": "Bearer " + re.search(r"rw_[\w-]+", reply.text)[0]})
    assert (program.post("/api/v1/projects/p/leases").status_code, program.get("/").status_code) == (200, 303)
    assert world.stranger(cookies=ann.cookies).post("/api/v1/projects/p/leases").status_code == 401
    revoke = re.findall(r"/account/tokens/\d+/revoke", reply.text)[-1]
    world["bob"].post(revoke)
    assert program.post("/api/v1/projects/p/leases").status_code == 200
    ann.post(revoke)
    assert program.post("/api/v1/projects/p/leases").status_code == 401
