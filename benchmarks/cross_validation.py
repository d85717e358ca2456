"""A recipe's accuracy by cross-validation over a file's training prompts: its test prompts are never read."""

# ruff: noqa: E402
import argparse
import io
import json
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

from rankwell_worker.reward import process

process.prepare()

import numpy as np

from benchmarks.results import note
from rankwell.core.deployment import Deployment
from rankwell.projects import projects
from rankwell.training import snapshot
from rankwell_worker.reward.backbone import Head, open_backbone
from rankwell_worker.reward.checkpoint import Checkpoint
from rankwell_worker.reward.dataset import tokenize
from rankwell_worker.reward.events import Events
from rankwell_worker.reward.features import FeatureSource
from rankwell_worker.reward.finetune import Validation, fine_tune
from rankwell_worker.reward.fit import Calibration, fit_head
from rankwell_worker.reward.hardware import Hardware
from rankwell_worker.reward.learner import Examples, Learner
from rankwell_worker.reward.loss import Comparisons
from rankwell_worker.reward.pretrained import find_pretrained
from rankwell_worker.reward.recipe import Recipe

VALIDATION = 10 / 85  # of what is not held out, as in a project


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="in RANKWELL_HOME")
    parser.add_argument("recipe", type=json.loads, help='such as {"method": "lora", "learning_rate": 1e-4}')
    parser.add_argument("--folds", type=int, default=8)
    parser.add_argument("--only", type=int, nargs="+", help="these folds, counted from 0")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(options.project, Recipe.read(options.recipe), Path(scratch))
        folds = [study.fold(fold, options.folds) for fold in options.only or range(options.folds)]
    results = {name: np.concatenate([fold[name] for fold in folds], axis=1) for name in folds[0]}
    figures = {"pairs": results["head"].shape[1]}
    for name, (losses, credits) in results.items():
        change = losses - results["head"][0]
        figures[name] = {"accuracy": credits.mean(), "loss": losses.mean()}
        figures[name] |= {"against the head": change.mean(), "standard error": change.std() / len(change) ** 0.5}
    print(json.dumps(options.recipe | json.loads(json.dumps(figures), parse_float=lambda x: round(float(x), 4))))


class Study:
    def __init__(self, project, recipe, scratch):
        deployment = Deployment.open()
        self.scratch, self.hardware, self.events = scratch, Hardware(), Events(io.StringIO())
        with deployment.db.snapshot() as db:
            snapshot.write(db, projects.named(db, project).id, scratch / "all.jsonl")
        rows = [json.loads(line) for line in (scratch / "all.jsonl").read_bytes().splitlines()]
        rows = [row | {"split": "train"} for row in rows if row["split"] != "test"]
        (scratch / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

        cache, device = deployment.home / "cache", self.hardware.device.type
        self.backbone = open_backbone(find_pretrained(recipe.backbone(device), cache, self.events), recipe.layers)
        self.data = tokenize(scratch / "train.jsonl", self.backbone, cache, self.events).splits["train"]
        self.recipe, _ = recipe.settled(device, self.hardware.memory, self.backbone.outline.num_parameters(), len(rows))
        self.source = FeatureSource(self.backbone, self.hardware, cache, self.events)
        [self.features] = self.source.get("encoding", (self.data.tokens, self.hardware.dtype))
        # For each response, a number from 0 to 1 that all conversations with the same opening question share.
        openings = (next(turn["content"] for turn in row["prompt"] if turn["role"] == "user") for row in rows)
        lots = [zlib.crc32(opening.encode()) / 2**32 for opening in openings]
        self.lots = np.repeat(lots, [len(row["responses"]) for row in rows])

    def fold(self, number, folds):
        """The loss and the credit of each held-out pair, by model."""
        is_held_out = (self.lots * folds).astype(int) == number
        is_validation = ~is_held_out & (self.lots * 1000 % 1 < VALIDATION)
        train = _among(Comparisons.for_training(self.data, self.recipe), ~is_held_out & ~is_validation)
        validation, held_out = (_among(Comparisons.for_validation(self.data), x) for x in (is_validation, is_held_out))
        start = Head.zero(self.backbone.width)
        fit = fit_head(start, self.features, train, self.features, validation, lambda curve: None)
        scores = fit.head.score(self.features)
        results = {"head": _judge(held_out, scores / fit.calibration.temperature)}
        if self.recipe.method == "head":
            return results

        tokens = self.data.tokens
        learner = Learner(self.backbone, fit.head, self.recipe, self.hardware, self.events, packed=self.source.packed)
        examples, checks = Examples(tokens, train, np.zeros(len(tokens))), Validation(tokens, validation, scores)
        checkpoint = Checkpoint(self.scratch, str(number), seconds=float("inf"))
        curve = fine_tune(learner, examples, checks, self.recipe, checkpoint, self.events).curve
        note(f"fold {number}: validation {[(step, round(loss, 3)) for step, loss in curve.validation]}")
        rows = np.flatnonzero(is_held_out | is_validation)
        scores[rows] = learner.score(tokens, rows)
        return results | {"last step": _judge(held_out, scores / Calibration.of(validation, scores).temperature)}


def _among(pairs, is_row_in):
    rows, some = pairs.of_prompts(np.flatnonzero(is_row_in[pairs.first[pairs.bounds[:-1]]]))
    return replace(some, first=rows[some.first], second=rows[some.second])


def _judge(pairs, scores):
    margins = scores[pairs.first] - scores[pairs.second]
    return np.array([np.logaddexp(0, margins) - pairs.share * margins, 0.5 + np.sign(margins) * (pairs.share - 0.5)])


if __name__ == "__main__":
    main()
