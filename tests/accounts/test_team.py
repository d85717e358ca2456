import re

import pytest

from tests.world import PASSWORD, open_link, unjudged, use_link


@pytest.fixture(autouse=True)
def project(world):
    world.load(unjudged(1))


def link_in(reply):
    return re.search(r"/welcome#[\w-]+", reply.text)[0]


def invite(world, role="annotator"):
    return link_in(world["mia"].post("/projects/p/team/invitations", data={"role": role}))


def test_an_invitation_makes_one_account_with_its_role(world):
    path, newcomer = invite(world, "reviewer"), world.stranger()
    assert use_link(newcomer, path, name="MIA", password=PASSWORD).status_code == 409
    assert use_link(newcomer, path, name="小明", password=PASSWORD).headers["location"] == "/projects/p"
    assert [newcomer.get(page).status_code for page in ("/projects/p/items", "/projects/p/team", "/people")] == [
        200,
        403,
        403,
    ]
    assert open_link(world.stranger(), path).status_code == 404


def test_someone_with_an_account_joins_with_it_and_is_never_demoted(world):
    path = invite(world)
    assert use_link(world["rev"], path).status_code == 422
    use_link(world["outsider"], path)
    assert world["outsider"].lease() is not None


@pytest.mark.parametrize("ending", ["revoked", "expired", "author demoted", "author reset", "author deactivated"])
def test_an_invitation_ends(world, ending):
    path = invite(world, "manager")
    if ending == "revoked":
        world["mia"].post("/projects/p/team/invitations/1/revoke")
    elif ending == "expired":
        world.sql("UPDATE links SET expires_at = '2000-01-01 00:00:00'")
    elif ending == "author demoted":
        world["admin"].post("/projects/p/team", data={"name": "mia", "role": "annotator"})
    elif ending == "author reset":
        world["admin"].post(f"/people/{world['mia'].user.id}/reset")
    else:
        world["admin"].post(f"/people/{world['mia'].user.id}/standing", data={"active": False})
    assert use_link(world.stranger(), path, name="late", password=PASSWORD).status_code == 404


def test_a_reset_shuts_the_old_password_out_and_its_link_sets_a_new_one(world):
    ann = world["ann"]
    path = link_in(world["admin"].post(f"/people/{ann.user.id}/reset"))
    assert (ann.get("/").status_code, ann.post("/api/v1/projects/p/leases").status_code) == (303, 401)
    assert ann.post("/sign-in", data={"name": "ann", "password": PASSWORD}).status_code == 422
    assert ann.post("/sign-in", data={"name": "ann", "password": ""}).status_code == 422
    use_link(ann, path, password="a new password")
    assert (ann.get("/").status_code, open_link(ann, path).status_code) == (200, 404)


def test_an_admin_adds_a_person_who_chooses_their_own_password(world):
    newcomer = world.stranger()
    use_link(newcomer, link_in(world["admin"].post("/people", data={"name": "new"})), password=PASSWORD)
    assert "No projects yet" in newcomer.get("/").text


def test_deactivation_ends_sign_ins_tokens_and_leases(world):
    ann, standing = world["ann"], f"/people/{world['ann'].user.id}/standing"
    ann.lease()
    world["admin"].post(standing, data={"active": False})
    assert ann.post("/sign-in", data={"name": "ann", "password": PASSWORD}).status_code == 422
    assert world["bob"].lease() is not None
    world["admin"].post(standing, data={"active": True})
    assert (ann.get("/").status_code, ann.post("/api/v1/projects/p/leases").status_code) == (303, 401)
    assert ann.post("/sign-in", data={"name": "ann", "password": PASSWORD}).status_code == 303


def test_leaving_the_team_frees_the_lease(world):
    world["ann"].lease()
    world["mia"].post("/projects/p/team", data={"name": "ann", "role": "none"})
    assert world["ann"].get("/projects/p/annotate").status_code == 404
    assert world["bob"].lease() is not None


@pytest.mark.parametrize("change", [{"active": False}, {"is_admin": False}])
def test_the_last_admin_stays(world, change):
    admin = world["admin"]
    assert admin.post(f"/people/{admin.user.id}/standing", data=change).status_code == 409
