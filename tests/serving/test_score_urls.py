import pytest

from tests.servers import wait_for
from tests.serving.asking import BAD, GOOD, PROMPT, SCORE, about, chatml, new_url, scores


def status_at(world, url):
    return world.stranger().post(url, json={"query": []}).status_code


def test_both_trainers_get_the_scores_of_the_same_conversation_sent_as_messages(world):
    url, trainer, expected = new_url(world["mia"], 2), world.stranger(), about(scores(world["rev"]), 2)
    texts, prompt = [chatml(GOOD), chatml(BAD)], chatml("").removesuffix("<|im_end|>")
    openrlhf = trainer.post(url, json={"query": texts, "prompts": [prompt] * 2, "labels": [None] * 2}).json()
    assert openrlhf == {
        "version": 2,
        "rewards": expected,
        "scores": expected,
        "truncated": 0,
        "extra_logs": {"truncated": 0},
    }
    assert trainer.post(url, json={"model": "model", "messages": texts}).json()["scores"] == expected
    assert trainer.post(url, json={"query": [], "prompts": [], "labels": []}).json()["rewards"] == []

    llama = "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\n%s<|eot_id|>"
    llama += "<|start_header_id|>assistant<|end_header_id|>\n\n%s"
    body = {"messages": [llama % (PROMPT, text) for text in (GOOD, BAD)]}
    assert trainer.post(url.replace("chatml", "llama3"), json=body).json()["scores"] == expected


def test_text_that_does_not_parse_is_refused_by_its_place(world):
    url, trainer = new_url(world["mia"]), world.stranger()
    reply = trainer.post(url, json={"messages": [chatml(), "Hello"]})
    assert reply.status_code == 422 and "Text 2 cannot be scored. It does not begin with a ChatML" in reply.text
    assert "Send a list of texts" in trainer.post(url, json={}).text
    assert "chatml, qwen2, llama3" in trainer.post(url.replace("chatml", "other"), json={"query": []}).text


def test_a_url_is_shown_once_and_opens_only_its_own_version(world):
    url = new_url(world["mia"])
    secret = url.rpartition("/")[2]
    assert secret not in world["mia"].get("/projects/p/use").text + repr(world.sql("SELECT * FROM score_urls"))
    assert (status_at(world, url), status_at(world, url.replace("/v1/chatml", "/v2/chatml"))) == (200, 404)
    assert world.stranger().post(SCORE, headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    assert status_at(world, url.replace(secret, world["mia"].token)) == 404


def test_only_its_own_project_can_revoke_a_url(world):
    url = new_url(world["mia"])
    ((url_id,),) = world.sql("SELECT max(id) FROM score_urls")
    world.load([{"prompt": "a", "responses": ["b", "c"]}], project="other")
    for project, status in (("other", 200), ("p", 404)):
        world["admin"].post(f"/projects/{project}/use/urls/{url_id}/revoke")
        assert status_at(world, url) == status


@pytest.mark.parametrize("loss", ["deactivated", "reset", "demoted"])
def test_a_url_ends_with_its_makers_rights(world, loss):
    maker, admin = world[loss], world["admin"]
    admin.post("/projects/p/team", data={"name": loss, "role": "manager"})
    url = new_url(maker)
    assert status_at(world, url) == 200
    if loss == "deactivated":
        for active in (False, True):
            admin.post(f"/people/{maker.user.id}/standing", data={"active": active})
    elif loss == "reset":
        admin.post(f"/people/{maker.user.id}/reset")
    else:
        admin.post("/projects/p/team", data={"name": loss, "role": "annotator"})
    assert status_at(world, url) == 404


def test_the_secret_is_in_no_log_even_after_a_crash(shared, world, web):
    url = new_url(world["mia"])
    secret = url.rpartition("/")[2]
    replies = [web.post(url, json={"query": [text]}) for text in (chatml(), "Hello")]
    replies += [web.get(url), web.post(url, content=b"{"), web.post(url.replace("/v1/chatml", "/vx/chatml"))]
    world.sql("UPDATE versions SET promoted_at = 'not a time'")
    try:
        replies.append(web.post(url, json={"query": [chatml()]}, headers={"Connection": "close"}))
    finally:
        world.sql("UPDATE versions SET promoted_at = NULL")
    assert [reply.status_code for reply in replies] == [200, 422, 405, 422, 422, 500]
    log = wait_for(lambda: "ValueError" in (text := shared.installation.log.read_text()) and text)
    assert secret not in log + "".join(reply.text for reply in replies)
