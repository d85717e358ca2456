"""32 concurrent one-response requests to the real server, against a plain transformers loop over the same folder."""

import argparse
import asyncio
import json
import random
import time
from statistics import median

import psutil
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks import public_data, subject, workload
from benchmarks.results import note, print_json, print_table
from rankwell.core import services
from tests import servers

REQUESTS = 32
LOADS = {  # the data, and the responses to each prompt
    "grpo": ("hh-helpful-base", 8),  # TRL's default
    "short-prompts": ("finegrained-qa", 4),
    "unrelated": ("hh-helpful-base", 1),
}
BUSY = 0.2  # of a core. The plain loop's threads spin while they wait, so other work slows it far more than Rankwell
TRAINED_ON = 40  # rows; what the head has learnt has no bearing on speed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=LOADS, default=LOADS)
    options = parser.parse_args()

    require_idle()
    with subject.installed("sqlite") as rankwell:
        note("Training a version")
        folder = trained(rankwell, options.model)
        plain, (_, token) = Plain(folder), rankwell.add_annotator("trainer", role="reviewer")
        with rankwell.serving():
            with rankwell.db.read() as db:
                servers.wait_for(lambda: services.alive(db)["scorer"])
            sides = {"plain": plain.score, "rankwell": lambda samples: asyncio.run(ask(rankwell, token, samples))}
            for side in sides.values():
                side([([{"role": "user", "content": "Warm up. " * 50}], f"Ready {n}.") for n in range(4)])
            rows = {name: measure(sides, plain, rounds(plain, name), options.rounds) for name in options.only}
    print_table(rows)
    print_json(rows)


def require_idle():
    if not any(psutil.cpu_percent(1) / 100 * psutil.cpu_count() < BUSY for _ in range(10)):
        raise SystemExit("The machine is busy, which would flatter Rankwell. Stop its other work, and try again.")


def trained(rankwell, model):
    installation = rankwell.installation
    lines = (public_data.FOLDER / "hh-helpful-base/test.jsonl").read_bytes().splitlines()
    (installation.home / "rows.jsonl").write_bytes(b"\n".join(sorted(lines, key=len)[:TRAINED_ON]))
    installation.run("import", subject.PROJECT, "rows.jsonl")
    rankwell.switch_retraining_off()
    del installation.environment["HF_HUB_OFFLINE"]
    installation.run("train", subject.PROJECT, "--model", model, "--method", "head")
    installation.run("model", "export", subject.PROJECT, "exported")
    return installation.home / "exported"


class Plain:
    def __init__(self, folder):
        self.limits = json.loads((folder / "rankwell.json").read_text())
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForSequenceClassification.from_pretrained(folder).to(self.device)
        assert self.model.dtype == torch.float32

    def tokens(self, prompt, response):
        text = self.tokenizer.apply_chat_template([*prompt, {"role": "assistant", "content": response}], tokenize=False)
        return self.tokenizer(text, add_special_tokens=False, return_tensors="pt").input_ids

    def is_uncut(self, prompt, response):
        """Rankwell would cut a longer text, and so have less to do."""
        fits = len(self.tokenizer.tokenize(response)) <= self.limits["response_limit"]
        return fits and self.tokens(prompt, "").numel() <= self.limits["prompt_limit"]

    @torch.inference_mode()
    def score(self, samples):
        return [self.model(self.tokens(*sample).to(self.device), use_cache=False).logits.item() for sample in samples]


def rounds(plain, load):
    """Each round's samples, drawn at random and never twice. A prompt with too few responses borrows the next rows'."""
    data, each = LOADS[load]
    rows = list(public_data.preferences(public_data.FOLDER / public_data.FILES[data]))
    random.Random(load).shuffle(rows)
    samples = []
    while rows:
        prompt, responses, _ = rows.pop()
        while len(responses) < each:
            responses += rows.pop()[1]
        group = [(prompt, response) for response in responses[:each]]
        if all(plain.is_uncut(*sample) for sample in group):
            samples += group
        if len(samples) >= REQUESTS:
            yield samples[:REQUESTS]
            samples = []


async def ask(rankwell, token, samples):
    path, headers = f"/api/v1/projects/{subject.PROJECT}/score", {"Authorization": f"Bearer {token}"}
    bodies = [{"version": 1, "prompt": prompt, "responses": [response]} for prompt, response in samples]
    async with workload.client(rankwell.address) as program:
        asked = (workload.fetch(program, "POST", path, json=body, headers=headers) for body in bodies)
        return [json.loads(reply)["scores"][0] for reply in await asyncio.gather(*asked)]


def measure(sides, plain, batches, count):
    seconds, tokens = {name: [] for name in sides}, []
    for number in range(count):
        require_idle()
        samples, scores = next(batches), []
        for name in sorted(sides, reverse=number % 2):
            began = time.perf_counter()
            scores.append(sides[name](samples))
            seconds[name].append(time.perf_counter() - began)
        gap = max(abs(first - second) for first, second in zip(*scores, strict=True))
        if gap > 1e-4:
            raise SystemExit(f"The two sides' scores differ by {gap:.1e}.")
        tokens.append(sum(plain.tokens(*sample).numel() for sample in samples))
        note(f"{tokens[-1]:,} tokens: " + ", ".join(f"{name} {times[-1]:.2f} s" for name, times in seconds.items()))
    theirs, ours = median(seconds["plain"]), median(seconds["rankwell"])
    return {"tokens": round(median(tokens)), "plain_s": theirs, "rankwell_s": ours, "ratio": theirs / ours}


if __name__ == "__main__":
    main()
