"""Projects, their settings and their teams."""

from tests.needs import only_sqlite
from tests.world import PASSWORD, open_link, unjudged, use_link

P = "/api/v1/projects/p"


def test_a_project_is_made_listed_for_its_team_and_deleted_by_its_name(world):
    admin = world["admin"]
    made = [admin.post("/api/v1/projects", json={"name": name}) for name in ("p", "我的 data", "P", "a/b")]
    assert [reply.status_code for reply in made] == [201, 201, 409, 422]
    first = admin.get("/api/v1/projects?limit=1").json()
    last = admin.get("/api/v1/projects", params={"limit": 1, "cursor": first["next"]}).json()
    assert (first["results"] + last["results"], last["next"]) == ([reply.json() for reply in made[:2]], None)
    assert [(one["name"], one["role"]) for one in world["ann"].get("/api/v1/projects").json()["results"]] == [
        ("p", "annotator")
    ]
    assert admin.delete(f"{P}?confirm=q").status_code == 422
    assert admin.delete(f"{P}?confirm=p").status_code == 204
    assert admin.get(P).status_code == 404


@only_sqlite
def test_settings_change_only_where_named_and_more_overlap_reopens_the_queue(world):
    world.load(unjudged(1))
    world["ann"].judge_all()
    mia = world["mia"]
    before = mia.get(f"{P}/settings").json()
    assert mia.patch(f"{P}/settings", json={}).json() == before
    assert mia.patch(f"{P}/settings", json={"overlap": 2}).json() == before | {"overlap": 2}
    assert world["bob"].lease()
    for wrong in ({"overlap": 0}, {"overlap": True}, {"overlaps": 2}):
        assert "overlap" in mia.patch(f"{P}/settings", json=wrong).json()["detail"]


@only_sqlite
def test_a_paused_project_hands_out_nothing(world):
    world.load(unjudged(1))
    assert world["mia"].put(f"{P}/state", json={"state": "paused"}).json()["state"] == "paused"
    assert world["ann"].post(f"{P}/leases").status_code == 409


@only_sqlite
def test_each_different_text_of_the_guidelines_is_a_version(world):
    world.load(unjudged(1))
    mia = world["mia"]
    assert mia.get(f"{P}/guidelines").json() == {"version": None, "text": ""}
    assert [mia.put(f"{P}/guidelines", json={"text": text}).json()["version"] for text in "aab"] == [1, 1, 2]
    assert world["ann"].get(f"{P}/guidelines").json() == {"version": 2, "text": "b"}
    listed = mia.get(f"{P}/guidelines/versions?cursor=2").json()["results"]
    assert [(one["text"], one["author"]) for one in listed] == [("a", "mia")]


@only_sqlite
def test_whoever_leaves_the_team_gives_back_their_item(world):
    world.load(unjudged(1))
    mia, ann = world["mia"], world["ann"]
    assert ann.lease() and mia.lease() is None
    assert mia.put(f"{P}/team/ANN", json={"role": "reviewer"}).json() == {
        "name": "ann",
        "role": "reviewer",
        "active": True,
    }
    assert mia.delete(f"{P}/team/ann").status_code == 204
    assert [one["name"] for one in mia.get(f"{P}/team").json()["results"]] == ["mia"]
    assert mia.lease() and ann.get(P).status_code == 404


@only_sqlite
def test_an_invitation_lets_one_person_in_unless_it_is_revoked(world):
    world.load(unjudged(1))
    mia = world["mia"]
    kept, revoked = (mia.post(f"{P}/invitations", json={"role": "reviewer"}).json() for _ in range(2))
    assert [mia.delete(f"{P}/invitations/{revoked['id']}").status_code for _ in range(2)] == [204, 404]
    assert [one["id"] for one in mia.get(f"{P}/invitations").json()["results"]] == [kept["id"]]
    assert open_link(world.stranger(), revoked["path"]).status_code == 404
    use_link(world.stranger(), kept["path"], name="new", password=PASSWORD)
    assert mia.get(f"{P}/team").json()["results"][-1] == {"name": "new", "role": "reviewer", "active": True}
