"""Snapshots with a planted preference, runs on them, and scores by plain transformers to compare with."""

import io
import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from rankwell_worker.reward.backbone import Backbone, open_backbone
from rankwell_worker.reward.events import Events
from rankwell_worker.reward.options import Options
from rankwell_worker.reward.pretrained import Pretrained
from rankwell_worker.reward.run import run
from tests.tiny_model import BAD_ENDING, GOOD_ENDING

Row = dict[str, Any]


def user(content: str) -> dict[str, str]:
    return {"role": "user", "content": content}


def assistant(content: str) -> dict[str, str]:
    return {"role": "assistant", "content": content}


def pair(first: int, second: int, first_wins: int, second_wins: int, ties: int = 0) -> list[float]:
    return [first, second, first_wins, second_wins, ties, first_wins, second_wins]


def row(number: int, split: str, prompt: list[dict[str, str]], texts: list[str]) -> Row:
    """A prompt whose responses are ranked in the order given."""
    return {
        "split": split,
        "prompt": prompt,
        "responses": [{"id": 100 * number + n, "text": text} for n, text in enumerate(texts)],
        "pairs": [pair(i, j, 1, 0) for j in range(len(texts)) for i in range(j)],
    }


def planted(train: int = 24, validation: int = 6, test: int = 10, *, start: int = 0) -> list[Row]:
    rows = []
    for number, split in enumerate(["train"] * train + ["validation"] * validation + ["test"] * test, start):
        numbers = random.Random(number)
        texts = [f"The answer is {numbers.randrange(10**4)}. {ending}" for ending in (GOOD_ENDING, BAD_ENDING)]
        rows.append(row(number, split, [user(f"What is the answer to question {number}?")], texts))
    return rows


def accuracy(rows: list[Row], scores: dict[str, float]) -> float:
    """On the test pairs, each of which has one vote; equal scores count half."""
    outcomes = []
    for prompt in rows:
        for i, j, first_wins, *_ in prompt["pairs"] if prompt["split"] == "test" else []:
            first, second = (scores[str(prompt["responses"][n]["id"])] for n in (i, j))
            outcomes.append(0.5 if first == second else (first > second) == bool(first_wins))
    return sum(outcomes) / len(outcomes)


def plain_scores(folder: Path, rows: list[Row], *, padding_side: str = "right") -> dict[str, float]:
    """The held-out responses' scores, in one batch, as TRL computes them."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    conversations = {
        str(response["id"]): [*prompt["prompt"], assistant(response["text"])]
        for prompt in rows
        for response in prompt["responses"]
        if prompt["split"] != "train"
    }
    texts = tokenizer.apply_chat_template(list(conversations.values()), tokenize=False)
    batch = tokenizer(
        texts, padding=len(texts) > 1, padding_side=padding_side, add_special_tokens=False, return_tensors="pt"
    )
    with torch.inference_mode():
        return dict(zip(conversations, model(**batch).logits[:, 0].tolist(), strict=True))


def backbone_of(folder: Path) -> Backbone:
    return open_backbone(Pretrained(folder.name, folder, revision=str(folder)))


@dataclass(frozen=True)
class Version:
    folder: Path
    result: dict[str, Any]

    @property
    def scores(self) -> dict[str, float]:
        return self.result["scores"]


class Heard(Events):
    """Events, kept to be read."""

    def __init__(self) -> None:
        self._lines = io.StringIO()
        super().__init__(self._lines)

    def of(self, kind: str) -> list[dict[str, Any]]:
        return [event for event in map(json.loads, self._lines.getvalue().splitlines()) if event["event"] == kind]

    @property
    def text(self) -> str:
        return "\n".join(event["message"] for event in self.of("log"))


class Trainer:
    """Runs that share a cache."""

    def __init__(self, folder: Path, model: Path) -> None:
        self.cache = folder / "cache"
        self.resume = folder / "resume"
        self._folder = folder
        self._model = model
        self._runs = 0

    def __call__(self, rows: list[Row], *, events: Events | None = None, **options: Any) -> Version:
        settings = Options.read(self.write_options(rows, **options))
        run(settings, events or Heard())
        return Version(settings.output / "model", json.loads((settings.output / "result.json").read_text()))

    def write_options(self, rows: list[Row], live: Path | None = None, halvings: int = 0, **recipe: Any) -> Path:
        self._runs += 1
        folder = self._folder / f"run-{self._runs}"
        (folder / "output").mkdir(parents=True)
        (folder / "snapshot.jsonl").write_text("".join(json.dumps(prompt) + "\n" for prompt in rows))
        paths = {"snapshot": folder / "snapshot.jsonl", "output": folder / "output", "cache": self.cache}
        options = {"resume": self.resume, "live": live, "halvings": halvings, "recipe": {"model": self._model} | recipe}
        (folder / "options.json").write_text(json.dumps(paths | options, default=str))
        return folder / "options.json"
