"""Short ways to have the shared Rankwell score."""

import re

import pytest

SCORE = "/api/v1/projects/p/score"
PROMPT = "Tell me about the number 7, please."
GOOD, BAD = "Here is the answer. Glad to help.", "Here is the answer. Go away."


def score(client, responses=(GOOD, BAD), prompt=PROMPT, **more):
    return client.post(SCORE, json={"prompt": prompt, "responses": list(responses), **more})


def scores(*arguments, **options):
    reply = score(*arguments, **options)
    assert reply.status_code == 200, reply.text
    return reply.json()["scores"]


def about(values, times=1):
    return pytest.approx([times * value for value in values], abs=1e-4 * times)


def new_url(person, version=1, template="chatml"):
    """Its path."""
    reply = person.post("/projects/p/use/urls", data={"version": version, "template": template, "label": "A run"})
    return re.search(r'value="http://[^/]+([^"]+)"', reply.text)[1]


def chatml(response=GOOD, prompt=PROMPT):
    return f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n{response}<|im_end|>"
