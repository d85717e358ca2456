"""What stands in for one long query or transaction where a project is large."""

import html
import re

import pytest

from rankwell.annotation import removal
from rankwell.core import scanning
from rankwell.core.columns import metadata
from rankwell.core.errors import NotFoundError
from rankwell.generation.needs import Needs
from rankwell.generation.orders import Model, Order
from rankwell.projects import deletion, projects
from rankwell.reports import browsing
from rankwell.web import looking
from rankwell.web.api.items import described
from tests.needs import only_sqlite
from tests.scored import publish
from tests.world import open_link, planted, unjudged

RARE = [
    index
    for name in ("items", "leases", "judgments")
    for index in sorted(metadata.tables[name].indexes, key=str)
    if index.columns[0].name == "project_id" and index.dialect_options["sqlite"]["where"] is not None
]


@pytest.fixture
def short_stretches(monkeypatch):
    monkeypatch.setattr(scanning, "STRETCH", 20)
    monkeypatch.setattr(looking, "SECONDS", 0)


def follow(person, path):
    """As htmx would. Gives each page that was shown on the way."""
    pages = [person.get(path, follow_redirects=True).text]
    while onward := re.search(r'id="looking-\d+"[^>]* hx-get="([^"]+)"', pages[-1]):
        pages.append(person.get(html.unescape(onward[1])).text)
    return pages


def questions(page):
    return [int(number) for number in re.findall(r"Question (\d+)", page)]


def disputed(rows):
    return [row | {"best": best} for row in rows for best in (0, 1)]


def test_a_search_that_pauses_says_so_and_ends_with_the_same_items(world, short_stretches):
    world.load(unjudged(30), project="other")
    world.load(unjudged(100))
    pages = follow(world["rev"], "/projects/p/items?q=7A")
    assert questions(pages[0]) == [7, 17] and "Still looking: 19%" in pages[0]
    assert questions(pages[-1]) == list(range(7, 100, 10)) and "Still looking" not in pages[-1]
    nothing = follow(world["rev"], "/projects/p/items?q=nowhere")
    assert ["No item matches" in page for page in nothing] == [False] * 5 + [True]
    foreign = world["rev"].get("/projects/p/items?found=1,2&reached=999").text
    assert questions(foreign) == []


def test_the_pages_of_a_paused_list_neither_skip_nor_repeat_an_item(world, short_stretches):
    world.load(unjudged(70))
    first = follow(world["rev"], "/projects/p/items")[-1]
    onward = html.unescape(re.search(r'href="([^"]*after=\d+)"', first)[1])
    assert questions(first) == list(range(50))
    assert questions(follow(world["rev"], onward)[-1]) == list(range(50, 70))


def test_a_reviewer_reaches_a_disagreement_beyond_a_pause(world, short_stretches):
    rows = unjudged(70)
    world.load(rows + disputed([rows[2], rows[65]]))
    pages = follow(world["rev"], "/projects/p/review")
    assert (questions(pages[0]), questions(pages[-1])) == ([2], [2, 65])
    onward = follow(world["rev"], "/projects/p/items/3/next")
    assert questions(onward[-1]) == [65] and not any("Nothing is waiting" in page for page in onward)


def test_the_api_never_pauses(world, short_stretches):
    rows = unjudged(70)
    world.load(rows + disputed([rows[65]]))
    for path in ("items?q=question 65", "review"):
        reply = world["rev"].get(f"/api/v1/projects/p/{path}").json()
        assert ([item["id"] for item in reply["results"]], reply["next"]) == ([66], None)


def test_a_large_project_is_out_of_reach_at_once_and_its_rows_go_in_batches(world, monkeypatch):
    monkeypatch.setattr(deletion, "PROMPTS_AT_ONCE", 7)
    monkeypatch.setattr(deletion, "_GROUPS_AT_ONCE", 9)
    world.load(planted(3, annotator="ann"), project="other")
    tables = ("projects", "prompts", "responses", "groups", "items", "judgments", "annotators", "imports", "leases")
    before = [world.count(table) for table in tables]
    world.load(planted(30, annotator="bob") + unjudged(2))
    publish(world.deployment)
    lease, old = world["ann"].lease(), world.project()
    invitation = world["mia"].post("/api/v1/projects/p/invitations", json={"role": "manager"}).json()["path"]
    world["mia"].post("/projects/p/runs")

    assert world["mia"].delete("/api/v1/projects/p?confirm=p").status_code == 204
    assert world.count("prompts") == 3 + 32 - 7
    assert world.count(f"jobs WHERE project_id = {old.id}") == world.count("versions") == 0
    admin = world["admin"]
    assert [one["name"] for one in admin.get("/api/v1/projects").json()["results"]] == ["other"]
    gone = [world["ann"].judge(lease, best=0), admin.get("/projects/p"), admin.get(f"/projects/DELETED {old.id}")]
    assert [reply.status_code for reply in (*gone, open_link(world.stranger(), invitation))] == [404] * 4
    with pytest.raises(NotFoundError), world.db.write() as db:
        projects.hold(db, old.id)
    world.load(planted(1))
    assert len(world.export()) == 1
    admin.delete("/api/v1/projects/p?confirm=p")

    while not deletion.purge(world.db):
        pass
    assert [world.count(table) for table in tables] == before


@only_sqlite
def test_withdrawing_an_item_does_not_read_the_leases_of_others(world):
    def steps_to_withdraw(item_id):
        steps = []
        with world.db.write() as db:
            item = browsing.item(db, world.project(), item_id)
            db.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 1)
            removal.set_withdrawn(db, item, True)
            db.connection.driver_connection.set_progress_handler(None, 1)
        return len(steps)

    world.load(unjudged(30))
    alone = steps_to_withdraw(1)
    world["ann"].judge_all()
    assert steps_to_withdraw(2) < alone + 29


def test_a_prompt_is_in_play_while_any_of_its_items_is(world):
    world.load(unjudged(1), project="other")
    world.load([*unjudged(3), {"prompt": "Question 0", "responses": ["c", "d"]}, {"prompt": "Unanswered"}])
    for item_id in (2, 3):
        assert world["mia"].patch(f"/api/v1/projects/p/items/{item_id}", json={"withdrawn": True}).status_code == 200
    offer = world["mia"].get("/api/v1/projects/p/generation-models").json()
    assert (offer["waiting"], offer["with_items"]) == (1, 2)


@only_sqlite
@pytest.mark.parametrize("index", RARE, ids=lambda index: index.name)
def test_sqlite_prefers_an_index_of_rare_rows_to_that_of_the_whole_project(world, index):
    query = f"SELECT * FROM {index.table.name} WHERE project_id = 1 AND {index.dialect_options['sqlite']['where']}"
    with world.db.read() as db:
        assert f"INDEX {index.name} " in db.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}").one().detail


@pytest.mark.parametrize("database_kind", ["postgresql"])
def test_describing_an_item_in_a_write_reads_only_its_own_rows(world):
    pairs = [[{"text": f"{name}{n}", "source": name} for name in "ab"] for n in range(300)]
    world.load([{"prompt": f"Q{n}", "responses": pair, "best": 0} for n, pair in enumerate(pairs)])
    world.db.recount()
    world.db.engine.dispose()  # the counts are the connection's
    with world.db.write() as db:
        described(db, world.project(), 1)
        read = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables"
        assert 0 < db.exec_driver_sql(read).scalar_one() < 50


@pytest.mark.parametrize("database_kind", ["postgresql"])
def test_planning_a_generation_reads_the_responses_of_waiting_prompts_only(world):
    pair = [{"text": name, "source": "lab:m"} for name in "ab"]
    world.load([*({"prompt": f"Q{n}", "responses": pair} for n in range(300)), {"prompt": "Unanswered"}])
    world.db.recount()
    world.db.engine.dispose()
    model = Model("m", "lab", "lab:m")
    with world.db.write() as db:
        assert Needs(world.project().id, Order((model,))).total(db, model) == 2
        scans = (
            "SELECT sum(seq_scan + idx_scan) FROM pg_stat_xact_user_tables WHERE relname IN ('responses', 'sources')"
        )
        assert 0 < db.exec_driver_sql(scans).scalar_one() < 50
