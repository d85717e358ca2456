"""What to paste into an RL trainer. Each snippet names its version, so that the reward cannot shift in mid-run."""

import json
import shlex


def export_command(project: str, number: int) -> str:
    return shlex.join(["rankwell", "model", "export", project, _folder(project, number), "--version", str(number)])


def trl_with_folder(project: str, number: int) -> str:
    return f"""\
from trl import GRPOTrainer

trainer = GRPOTrainer(policy, reward_funcs="{_folder(project, number)}", train_dataset=prompts)
trainer.train()"""


def trl_with_endpoint(endpoint: str, number: int) -> str:
    return f"""\
import http.client, itertools, json, os, re, time, urllib.request
from trl import GRPOTrainer

def score(prompt, responses):
    request = urllib.request.Request(
        {json.dumps(endpoint)},
        json.dumps({{"version": {number}, "prompt": prompt, "responses": responses}}).encode(),
        {{"Authorization": "Bearer " + os.environ["RANKWELL_TOKEN"], "Content-Type": "application/json"}},
    )
    for _ in range(60):  # waits out a restart, or a full queue
        try:
            return json.load(urllib.request.urlopen(request, timeout=600))["scores"]
        except (OSError, http.client.HTTPException) as error:
            if getattr(error, "code", 503) < 500:
                raise ValueError(error.read().decode()) from None
            print("Waiting for Rankwell:", error)
            time.sleep(5)
    raise TimeoutError("Rankwell is not answering")

def rankwell_reward(prompts, completions, **_):
    texts = [c if isinstance(c, str) else c[-1]["content"] for c in completions]
    texts = [re.sub(r"<\\|\\w+\\|>", " ", text) for text in texts]  # or the policy could forge turns
    groups = itertools.groupby(zip(prompts, texts), lambda pair: pair[0])
    return [s for prompt, pairs in groups for s in score(prompt, [text for _, text in pairs])]

trainer = GRPOTrainer(policy, reward_funcs=rankwell_reward, train_dataset=prompts)
trainer.train()"""


def curl(endpoint: str, number: int) -> str:
    body = json.dumps({"version": number, "prompt": "Name a prime.", "responses": ["7", "9"]})
    return f"""\
curl {shlex.quote(endpoint)} \\
  -H "Authorization: Bearer $RANKWELL_TOKEN" -H "Content-Type: application/json" \\
  -d {shlex.quote(body)}"""


def openrlhf(url: str) -> str:
    return f"--data.apply_chat_template --reward.remote_url {shlex.quote(url)}"


def llama_factory(url: str) -> str:
    return f"stage: ppo\nreward_model_type: api\nreward_model: {url}"


def _folder(project: str, number: int) -> str:
    return f"./{project}-v{number}"
