from tests.world import unjudged


def chosen(world):
    return [row["chosen"][0]["content"] for row in world.export("trl")]


def test_a_revision_moves_the_preference_and_keeps_the_earlier_verdict(world):
    world.load(unjudged(1))
    (lease,) = world["ann"].judge_all()
    for _ in range(2):
        assert world["ann"].post("/projects/p/history", json={"lease": lease["lease"], "best": 1}).status_code == 204
    assert chosen(world) == [lease["responses"][1]]
    assert (world.count("judgments"), world.count("judgments WHERE superseded_at IS NULL")) == (2, 1)
    assert "Taken back" in world["ann"].get(f"/projects/p/history/{lease['lease']}").text


def test_undo_reopens_the_item_and_gives_the_next_one_back(world):
    world.load(unjudged(2))
    ann = world["ann"]
    ann.judge(first := ann.lease(), best=0)
    second = ann.lease()
    for _ in range(2):
        assert first["prompt"][0]["content"] in ann.on_page("undo", lease=first["lease"]).text
    assert (ann.lease(), chosen(world)) == (first, [])
    ann.judge(first, best=1)
    assert (ann.lease(), chosen(world)) == (second, [first["responses"][1]])


def test_a_skip_can_be_undone_until_someone_else_takes_the_item(world):
    world.load(unjudged(1))
    ann = world["ann"]
    ann.skip(lease := ann.lease())
    assert ann.on_page("undo", lease=lease["lease"]).status_code == 200
    ann.skip(lease)
    world["bob"].lease()
    assert ann.on_page("undo", lease=lease["lease"]).status_code == 409


def test_history_shows_only_ones_own_judgments_a_page_at_a_time(world):
    world.load(unjudged(53))
    world["bob"].judge(bobs := world["bob"].lease(), best=0)
    leases = world["ann"].judge_all()
    assert world["ann"].get("/projects/p/history").text.count(">Revise<") == 50
    assert world["ann"].get(f"/projects/p/history?before={leases[2]['lease']}").text.count(">Revise<") == 2
    assert world["ann"].get(f"/projects/p/history/{bobs['lease']}").status_code == 404
    assert world["ann"].post("/projects/p/history", json={"lease": bobs["lease"], "best": 1}).status_code == 404


def test_an_annotator_sees_their_own_progress(world):
    world.load(unjudged(5))
    ann = world["ann"]
    ann.judge(ann.lease(), best=0)
    ann.skip(ann.lease())
    ann.lease()
    assert ann.get("/projects/p/annotate/progress").json() == {"judged": 1, "left": 3, "left_is_exact": True}
