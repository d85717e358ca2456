"""A few steps of TRL's GRPO against a Rankwell version, and a check that TRL's rewards were Rankwell's.

    pip install trl
    python examples/grpo.py PROJECT --version 1
    RANKWELL_TOKEN=... python examples/grpo.py PROJECT --version 1 --server http://127.0.0.1:8000

The first exports the version, and TRL loads the folder. The second asks the server. Run either where the `rankwell`
command sees the project: `rankwell score` gives the scores to compare with.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

QUESTIONS = ["How do I boil an egg?", "Why is the sky blue?", "Suggest a name for a cat.", "What is a prime number?"]
TOLERANCE = 1e-4


def rankwell(*arguments):
    return subprocess.check_output([sys.executable, "-m", "rankwell", *map(str, arguments)])


def endpoint_reward(server, project, version):
    def score(prompt, responses):
        request = urllib.request.Request(
            f"{server}/api/v1/projects/{urllib.parse.quote(project)}/score",
            json.dumps({"version": version, "prompt": prompt, "responses": responses}).encode(),
            {"Authorization": f"Bearer {os.environ['RANKWELL_TOKEN']}", "Content-Type": "application/json"},
        )
        with urllib.request.urlopen(request, timeout=600) as reply:
            return json.load(reply)["scores"]

    def rankwell_reward(prompts, completions, **_):
        groups = itertools.groupby(zip(prompts, completions, strict=True), lambda pair: pair[0])
        return [reward for prompt, pairs in groups for reward in score(prompt, [c[-1]["content"] for _, c in pairs])]

    return rankwell_reward


class RecordingTrainer(GRPOTrainer):
    """Keeps the rewards that it trains on, for the check. A real run needs only GRPOTrainer."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.rows = []

    def _calculate_rewards(self, inputs, prompts, completions, completion_ids_list):
        rewards = super()._calculate_rewards(inputs, prompts, completions, completion_ids_list)
        for prompt, completion, reward in zip(prompts, completions, rewards[:, 0].tolist(), strict=True):
            self.rows.append({"prompt": prompt, "responses": [completion[-1]["content"]], "reward": reward})
        return rewards


def main(work):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project")
    parser.add_argument("--version", type=int, required=True)
    parser.add_argument("--server", help="Rankwell's address; without it, TRL loads the exported folder")
    parser.add_argument("--policy", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=2)
    options = parser.parse_args()

    if options.server:
        reward = endpoint_reward(options.server, options.project, options.version)
    else:
        reward = str(work / "reward")
        rankwell("model", "export", options.project, reward, "--version", options.version)
    settings = GRPOConfig(
        output_dir=work / "policy",
        max_steps=options.steps,
        num_generations=4,
        per_device_train_batch_size=8,
        max_completion_length=16,
        bf16=False,  # TRL would run the folder in bf16 too, which rounds its rewards
        gradient_checkpointing=False,
        logging_steps=1,
        save_strategy="no",
    )
    prompts = Dataset.from_list([{"prompt": [{"role": "user", "content": question}]} for question in QUESTIONS])
    trainer = RecordingTrainer(options.policy, reward_funcs=reward, args=settings, train_dataset=prompts)
    trainer.train()

    (work / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in trainer.rows))
    scored = rankwell("score", options.project, work / "rows.jsonl", "--version", options.version)
    rows = [json.loads(line) for line in scored.splitlines()]
    gap, rewards = max(abs(row["reward"] - row["scores"][0]) for row in rows), [row["reward"] for row in rows]
    print(f"{len(rows)} rewards, from {min(rewards):.3f} to {max(rewards):.3f}, are within {gap:.1e} of Rankwell's.")
    return 0 if gap < TOLERANCE and len(rows) == len(trainer.rows) else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
