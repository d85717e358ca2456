"""Fine-tuning against TRL's RewardTrainer, and batch scoring against plain transformers, on a CPU or a GPU."""

import argparse
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks import public_data
from benchmarks.results import note, print_json, print_table

SHAPES = {"pairs": "hh-helpful-base", "rankings": "finegrained-qa"}
TRL_SETTINGS = {
    f"micro-batch {size}{', grouped' * (size > 1)}, {attention}{', padded to 16' * bool(multiple)}": {
        "micro_batch": size,
        "attention": attention,
        "activation_checkpointing": False,
        "pad_to_multiple_of": multiple,
    }
    | ({"train_sampling_strategy": "group_by_length"} if size > 1 else {})
    for size in (1, 2, 4, 8, 16)
    for attention, multiple in (("sdpa", None), ("eager", None), ("eager", 16))
}
FASTEST_ON_A_CPU = {"torch.float32": "micro-batch 1, sdpa", "torch.bfloat16": "micro-batch 1, eager, padded to 16"}
PARTS = ["tuned", "defaults", "scoring"]
SCORING_BATCHES = {"cpu": [2, 8], "cuda": [16, 64]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or `random`, of that size")
    parser.add_argument("--data", type=Path, default=public_data.FOLDER)
    parser.add_argument("--method", choices=["full", "lora"], default="full")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--pairs-per-step", type=int, default=32, help="a multiple of 16")
    parser.add_argument("--steps", type=int, help="in a round; by default 1 on a CPU and 20 on a GPU")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--search", action="store_true", help="try all of TRL's settings, as is always done on a GPU")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        contest = Contest(options, Path(scratch))
        figures = {}
        for part in options.only:
            figures |= getattr(contest, part)()
    if options.json:
        print_json(figures)


class Contest:
    def __init__(self, options, scratch):
        # Not at the top: each side's process imports this module, and must be set up before it imports torch.
        from benchmarks.trainers import ours, work
        from rankwell_worker.reward.hardware import Hardware

        self.options, self.hardware = options, Hardware()
        self.device = self.hardware.device.type
        files = {shape: options.data / public_data.FILES[SHAPES[shape]] for shape in options.shapes}
        self.folder = work.model_folder(options.model, scratch, files.values())
        backbone = ours.whole_backbone(self.folder)
        steps = options.steps or {"cpu": 1, "cuda": 20}[self.device]
        self.rounds = {}  # by shape; the first is the warm-up
        for shape, path in files.items():
            drawn = work.steps(backbone, path, options.pairs_per_step)
            self.rounds[shape] = [list(islice(drawn, steps)) for _ in range(1 + options.rounds)]
        self.operations = work.operations_per_token(backbone)
        self.peak = lambda dtype: work.peak_operations(self.hardware.device, dtype)

    def tuned(self):
        is_search = self.options.search or self.device == "cuda"
        tried = TRL_SETTINGS if is_search else [FASTEST_ON_A_CPU[str(self.hardware.dtype)]]
        tables = self.training({name: TRL_SETTINGS[name] for name in tried})
        return {shape: _lead(table) for shape, table in tables.items()} | {"tuned": tables}

    def defaults(self):
        return {"defaults": self.training({"defaults": {"tuned_memory": False}})}

    def training(self, rivals):
        options, dtype = self.options, self.hardware.dtype
        theirs = ("theirs", "Trainer", self.folder, options.method, dtype, options.pairs_per_step)
        sides = {"Rankwell": (("ours", "Trainer", self.folder, options.method), {})}
        sides |= {f"TRL, {name}": (theirs, settings) for name, settings in rivals.items()}
        passes = {"full": 3, "lora": 2}[options.method]
        return self.race(sides, f"{options.method} fine-tuning", dtype, passes, as_pairs=True)

    def scoring(self):
        import torch

        figures = {}
        for dtype in dict.fromkeys([self.hardware.dtype, torch.float32]):
            sides = {"Rankwell": (("ours", "Scorer", self.folder, dtype), {})}
            for size in SCORING_BATCHES[self.device]:
                sides[f"transformers, batches of {size}"] = (("theirs", "Scorer", self.folder, dtype, size), {})
            tables = self.race(sides, "scoring", dtype, 1, as_pairs=False)
            figures[str(dtype)] = {shape: {"ratio": _lead(table), **table} for shape, table in tables.items()}
        return {"scoring": figures}

    def race(self, sides, title, dtype, passes, as_pairs):
        """In each round, every side gets the same new prompts, in turn."""
        from benchmarks.trainers import work
        from benchmarks.trainers.side import Side

        peak, tables = self.peak(dtype), {}
        running = {name: Side(*arguments, **settings) for name, (arguments, settings) in sides.items()}
        if len({side.weights for side in running.values()}) != 1:
            raise SystemExit(f"The sides train different weights: { {n: s.weights for n, s in running.items()} }")
        is_crowded = len(sides) > 3  # so many cannot all hold on to the memory of their last round
        for side in running.values():
            side.seconds(next(iter(self.rounds.values()))[0], then_release=is_crowded)
        for shape, (_, *rounds) in self.rounds.items():
            rates, shares = ({name: [] for name in sides} for _ in range(2))
            for steps in rounds:
                for name, side in running.items():
                    seconds = side.seconds(steps, then_release=is_crowded)
                    tokens = work.tokens(steps, shared=name == "Rankwell", as_pairs=as_pairs)
                    rates[name].append(work.count(steps, as_pairs) / seconds)
                    shares[name].append(100 * passes * self.operations * tokens / seconds / peak)
                    note(f"{shape}: {name}: {rates[name][-1]:.2f} a second, {tokens:,} tokens")
            unit = "pairs a second" if as_pairs else "responses a second"
            tables[shape] = {name: {unit: median(rates[name]), "% of peak": median(shares[name])} for name in sides}
        memory = {name: side.close() / 1e9 for name, side in running.items()}
        for shape, table in tables.items():
            for name, row in table.items():
                row["peak GB"] = memory[name]
            print(f"{title} in {dtype}, {shape}: {_lead(table):.2f}x; the peak is {peak / 1e9:,.0f} GFLOP/s")
            print_table(table)
        return tables


def _lead(table):
    ours, *theirs = (next(iter(row.values())) for row in table.values())
    return ours / max(theirs)


if __name__ == "__main__":
    main()
