"""Peak memory of a run, in the trainer and in the process that starts it, as the preferences grow."""

import argparse
import json
import random
import tempfile
import time
from contextlib import suppress

import psutil

from benchmarks.results import note, peak_megabytes, print_json, print_table
from tests.servers import Installation
from tests.tiny_model import build_tiny_model

RESPONSES, PAIRS = 4, 6  # of a ranking
WIDTH = 16
STEPS = 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 1_000_000], help="preferences")
    parser.add_argument("--characters", type=int, default=60, help="of a response")
    options = parser.parse_args()
    rows = {}
    for size in options.sizes:
        note(f"{size:,} preferences")
        with tempfile.TemporaryDirectory() as scratch:
            rows[f"{size:,}"] = measure(Installation(scratch), size // PAIRS, options.characters)
    print_table(rows)
    print_json(rows)


def measure(rankwell, prompts, characters):
    """The model is tiny and the fine-tuning brief, so that what grows with the data stands out."""
    shape = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 1, "num_key_value_heads": 1}
    model, draw = build_tiny_model(rankwell.home / "tiny", num_hidden_layers=1, **shape), random.Random(0)
    with (rankwell.home / "rows.jsonl").open("w") as file:
        for _ in range(prompts):
            prompt, *responses = (draw.randbytes(characters // 2).hex() for _ in range(1 + RESPONSES))
            print(json.dumps({"prompt": prompt, "responses": responses, "ranks": [1, 2, 3, 4]}), file=file)
    rankwell.run("import", "p", "rows.jsonl")

    epochs = STEPS / (0.75 * prompts / 16)
    peaks, began = {}, time.perf_counter()
    with rankwell.start("train", "p", "--model", str(model), "--method", "full", "--epochs", f"{epochs:f}") as command:
        while command.poll() is None:
            with suppress(psutil.Error, OSError, StopIteration):
                peaks["command MB"] = peak_megabytes(command.pid)
                for child in psutil.Process(command.pid).children():
                    peaks["trainer MB"] = peak_megabytes(child.pid)
            time.sleep(0.1)
    if command.returncode:
        raise SystemExit(rankwell.log.read_text())
    return peaks | {"features MB": prompts * RESPONSES * WIDTH * 4 // 10**6, "seconds": time.perf_counter() - began}


if __name__ == "__main__":
    main()
