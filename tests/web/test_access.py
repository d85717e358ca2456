"""Every route against every role. A new route fails here until it is given a line."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from rankwell.accounts import links
from rankwell.training import runs
from tests.needs import only_sqlite
from tests.world import jsonl, planted, unjudged

LEVELS = ["stranger", "outsider", "ann", "rev", "mia", "admin"]
P = "/projects/{project}"
V = P + "/versions/{number}"
A = "/api/v1" + P
AV = "/api/v1" + V
IMPORT, GENERATION = "/imports/{import_id}", "/generations/{generation_id}"
LEAST = {
    "stranger": [
        "GET /healthz", "GET /livez", "GET /sign-in", "POST /sign-in", "POST /display",
        "GET /welcome", "POST /welcome", "POST /use-link", "GET /welcome/{secret}",
        "POST /api/v1/rewards/v{number}/{template}/{secret}", "GET /api/v1/openapi.json",
    ],
    "outsider": [
        "GET /", "GET /account", "POST /account/password", "POST /account/tokens",
        "POST /account/tokens/{token_id}/revoke", "POST /sign-out", "GET /api/docs", "GET /api/v1/projects",
        "POST /account/sessions/end",
    ],
    "ann": [
        f"GET {P}", f"GET {P}/annotate", f"GET {P}/annotate/guidelines", f"GET {P}/annotate/progress",
        f"POST {P}/annotate/next", f"POST {P}/annotate/judge", f"POST {P}/annotate/skip", f"POST {P}/annotate/undo",
        f"GET {P}/history", f"POST {P}/history", f"GET {P}/history/{{lease_id}}",
        f"POST /api/v1{P}/leases", f"POST /api/v1{P}/judgments", f"POST /api/v1{P}/skips",
        f"GET {A}", f"GET {A}/guidelines",
    ],
    "rev": [
        f"GET {P}/training", f"GET {P}/runs/{{run_id}}", f"GET {P}/runs/{{run_id}}/progress",
        f"GET {P}/items", f"GET {P}/items/{{item_id}}", f"POST {P}/items/{{item_id}}/dismiss-flags",
        f"GET {P}/versions", f"GET {V}", f"GET {V}/evaluation", f"GET {V}/mistakes", f"POST {V}/mistakes/{{item_id}}",
        f"GET {P}/sets", f"GET {P}/use", f"POST {P}/use/try", f"POST /api/v1{P}/score",
        f"GET {A}/items", f"GET {A}/items/{{item_id}}", f"POST {A}/items/{{item_id}}/dismiss-flags",
        f"GET {A}/runs", f"GET {A}/runs/{{run_id}}", f"GET {A}/runs/{{run_id}}/log", f"GET {A}/versions", f"GET {AV}",
        f"GET {AV}/mistakes", f"POST {AV}/mistakes/{{item_id}}", f"GET {A}/report", f"GET {A}/progress",
        f"GET {P}/quality", f"GET {P}/quality/{{annotator_id}}", f"GET {A}/quality", f"GET {A}/annotators",
        f"GET {A}/annotators/{{annotator_id}}", f"GET {A}/annotators/{{annotator_id}}/agreement",
        f"GET {P}/review", f"GET {A}/review", f"GET {P}/items/{{item_id}}/next", f"PUT {A}/items/{{item_id}}/gold",
        *(f"POST {P}/items/{{item_id}}/{act}" for act in ("review", "reopen", "gold")),
        f"PUT {A}/items/{{item_id}}/review", f"DELETE {A}/items/{{item_id}}/review",
    ],
    "mia": [
        f"POST {P}/runs", f"POST {P}/runs/{{run_id}}/cancel", f"GET {P}/recipe", f"POST {P}/recipe",
        f"POST {P}/items/{{item_id}}/withdrawn", f"POST {P}/items/{{item_id}}/erase",
        f"GET {V}/download", f"POST {V}/promote", f"POST {V}/roll-back", f"POST {V}/pinned",
        f"POST {P}/sets", f"POST {P}/sets/{{set_id}}/retry", f"POST {P}/sets/{{set_id}}/delete",
        f"POST {P}/use/urls", f"POST {P}/use/urls/{{url_id}}/revoke",
        f"GET {P}/data", f"GET {P}/data/export", f"GET {P}/data/export/summary", f"GET {P}{IMPORT}/progress",
        f"POST {P}{IMPORT}/discard", f"DELETE {A}{IMPORT}", f"GET {A}/imports", f"GET {A}/generation-models",
        *(f"GET {root}{path}" for root in (P, A)
          for path in ("/export", IMPORT, f"{IMPORT}/rejected", "/generations", GENERATION)),
        *(f"POST {root}{path}" for root in (P, A)
          for path in ("/imports", "/generations", f"{GENERATION}/cancel", f"{GENERATION}/resume")),
        *(f"POST {root}{IMPORT}/{act}" for root in (P, A) for act in ("preview", "start", "cancel", "finish", "undo")),
        f"GET {A}/settings", f"PATCH {A}/settings", f"PUT {A}/state", f"DELETE {A}", f"GET {A}/export/dataset-info",
        f"PUT {A}/guidelines", f"GET {A}/guidelines/versions", f"GET {A}/recipe", f"PUT {A}/recipe",
        f"GET {A}/team", f"PUT {A}/team/{{name}}", f"DELETE {A}/team/{{name}}",
        f"GET {A}/invitations", f"POST {A}/invitations", f"DELETE {A}/invitations/{{link_id}}",
        f"PATCH {A}/items/{{item_id}}", f"DELETE {A}/items/{{item_id}}",
        f"POST {A}/runs", f"POST {A}/runs/{{run_id}}/cancel",
        f"PATCH {AV}", f"GET {AV}/download", f"POST {AV}/promote", f"POST {AV}/roll-back",
        f"GET {P}/team", f"POST {P}/team",
        f"POST {P}/team/invitations", f"POST {P}/team/invitations/{{link_id}}/revoke",
        f"GET {P}/settings", f"POST {P}/settings/annotating", f"POST {P}/settings/training",
        f"POST {P}/settings/checking", f"POST {P}/settings/selection",
        f"POST {P}/quality/{{annotator_id}}", f"PATCH {A}/annotators/{{annotator_id}}",
        f"POST {P}/settings/guidelines", f"POST {P}/settings/state",
        f"GET {P}/settings/delete", f"POST {P}/settings/delete",
    ],
    "admin": [
        "POST /sample", "GET /import", "POST /import", "POST /api/v1/projects",
        "GET /people", "POST /people", "POST /people/{user_id}/reset", "POST /people/{user_id}/standing",
        "POST /people/sign-out", "POST /people/{user_id}/sign-out", "GET /audit", "GET /api/v1/audit",
    ],
}  # fmt: skip
BODIES = {
    f"PATCH {A}/items/{{item_id}}": {"withdrawn": True},
    f"PUT {A}/items/{{item_id}}/gold": {"gold": False},
    f"PATCH {AV}": {"pinned": True},
    f"PUT {A}/team/{{name}}": {"role": "annotator"},
}
ROUTES = {route: level for level, routes in LEAST.items() for route in routes}


def furnish(world, project, annotator):
    """Fills a project, and returns ids of its things."""
    outcome = world.load(planted(5) + unjudged(2), project=project, split="train")
    project_id = world.project(project).id
    world["admin"].post(f"/projects/{project}/team", data={"name": annotator.user.name, "role": "annotator"})
    lease = annotator.post(f"/api/v1/projects/{project}/leases").json()["lease"]
    annotator.post(f"/api/v1/projects/{project}/judgments", json={"lease": lease, "best": 0})
    with world.db.write() as db:
        run_id, _ = runs.start(db, project_id, "click")
        links.create(db, "invitation", {"role": "annotator"}, project_id=project_id)
    ((item_id, link_id),) = world.sql("SELECT (SELECT max(id) FROM items), (SELECT max(id) FROM links)")
    world["admin"].post(f"/projects/{project}/sets", data={"name": "s"}, files={"file": jsonl(planted(2))})
    ((annotator_id,),) = world.sql("SELECT max(id) FROM annotators")
    ids = {
        "annotator_id": annotator_id,
        "lease_id": lease,
        "run_id": run_id,
        "item_id": item_id,
        "import_id": outcome.import_id,
        "link_id": link_id,
    }
    return ids | {"number": 1, "set_id": 1, "url_id": 1, "template": "chatml", "generation_id": 1, "name": "nobody"}


def ask(client, route, ids):
    method, path = route.split()
    takes_lease = re.search(r"(judge|judgments|skips?|undo|history)$", path) and method == "POST"
    verdict = {"best": 0} if re.search(r"(judge|judgments|history)$", path) else {}
    body = {"json": {"lease": ids["lease_id"], **verdict}} if takes_lease else {"data": {"withdrawn": "true"}}
    if path.startswith("/api/") and not takes_lease:
        body = {"json": BODIES.get(route, {})}
    return client.request(method, path.format(**ids), **body)


def is_refused(reply):
    sent_to_sign_in = reply.headers.get("location", "").startswith("/sign-in") and reply.url.path != "/sign-out"
    return sent_to_sign_in or reply.status_code in (401, 403) or "not on its team" in reply.text


@only_sqlite
def test_the_table_names_every_route(world):
    found = {
        f"{method} {route.path}" for route in iter_route_contexts(world.app.routes) for method in route.methods or ()
    }
    assert found == set(ROUTES)


@only_sqlite
@pytest.mark.parametrize("level", LEVELS)
def test_each_role_reaches_its_own_routes_and_no_others(world, level):
    world.load(unjudged(1))
    ids = furnish(world, "p", world["bob"]) | {"project": "p", "secret": "x", "token_id": 99, "user_id": 99}
    client = world.stranger() if level == "stranger" else world[level]
    for route in sorted(ROUTES, key=lambda route: route == "POST /sign-out"):
        reply = ask(client, route, ids)
        assert reply.status_code < 500 and "default-src 'none'" in reply.headers["content-security-policy"], route
        assert is_refused(reply) == (LEVELS.index(level) < LEVELS.index(ROUTES[route])), route


@pytest.mark.parametrize("name", ["ann", "rev", "mia"])
def test_a_role_in_one_project_opens_nothing_of_another(world, name):
    world.load(unjudged(1))
    person = world[name]
    theirs = furnish(world, "other", person)
    world["admin"].post("/projects/other/team", data={"name": name, "role": "none"})
    tables = ("items", "judgments", "jobs", "links", "members", "projects", "evaluation_sets", "imports")
    before = [world.sql(f"SELECT * FROM {table}") for table in tables]
    for route in (route for route in ROUTES if "{project}" in route):
        assert ask(person, route, theirs | {"project": "other"}).status_code == 404, route
        if route.count("{") > 1 or re.search(r"POST .*(judge|judgments|skips?|undo|history)$", route):
            status = ask(person, route, theirs | {"project": "p"}).status_code
            assert status in (403, 404) or re.search(r"revoke$|DELETE .*link_id", route), route
    assert [world.sql(f"SELECT * FROM {table}") for table in tables] == before


@only_sqlite
@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://testserver"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://testserver:81"},
        {"Origin": "null"},
    ],
)
def test_no_route_takes_a_write_from_another_site(world, headers):
    for route in (route for route in ROUTES if not route.startswith("GET")):
        reply = world["admin"].request(route.split()[0], re.sub(r"{\w+}", "1", route.split()[1]), headers=headers)
        assert (reply.status_code, "another site" in reply.text) == (403, True), route


@only_sqlite
@pytest.mark.parametrize("headers", [{"Sec-Fetch-Site": "same-origin"}, {"Origin": "http://testserver"}, {}])
def test_writes_from_this_site_are_taken_with_or_without_fetch_metadata(world, headers):
    assert world["admin"].post("/people", data={"name": "new"}, headers=headers).status_code == 200
