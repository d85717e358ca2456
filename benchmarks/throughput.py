"""Judgments a second from annotators who never pause, in Rankwell and its peers by turns."""

import argparse
import asyncio
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from statistics import median

from benchmarks import subject, workload
from benchmarks.peers import label_studio, potato
from benchmarks.results import note, print_json, print_table
from rankwell.projects import projects
from rankwell.training import runs

PEERS = ("potato", "label-studio")
SIDES = (*subject.DATABASES, *PEERS)
WARM_UP_SECONDS = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=12, help="measured in each round, after a warm-up")
    parser.add_argument("--only", nargs="+", choices=SIDES, default=SIDES)
    parser.add_argument("--annotators", type=int, default=16)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--no-retraining", action="store_true", help="switch off Rankwell's schedule, on by default")
    options = parser.parse_args()

    rounds = measure(options)
    sides = {side: summarise(figures) for side, figures in rounds.items()}
    best_peer = max((sides[peer]["per_second"] for peer in PEERS if peer in sides), default=0)
    for figures in sides.values():
        figures["times_best_peer"] = figures["per_second"] / best_peer if best_peer else None
    print_table(sides)
    print_json({"options": vars(options), "sides": sides, "rounds": rounds})
    if any(sides[side]["errors"] or sides[side]["not_stored"] for side in sides if side not in PEERS):
        raise SystemExit("Rankwell refused or lost judgments.")


def measure(options):
    rounds = {side: [] for side in options.only}
    with ExitStack() as stack:
        start = {database: partial(fresh_rankwell, database, options) for database in subject.DATABASES}
        start["potato"] = partial(potato.serving, options.items)
        if "label-studio" in rounds:  # it takes long to set up, uses few items and rests when idle, so one serves all
            note("Setting up Label Studio")
            start["label-studio"] = partial(nullcontext, stack.enter_context(label_studio.serving(options.items)))
        for number in range(1, options.rounds + 1):
            for side, figures in rounds.items():
                with start[side]() as tool:
                    figures.append(one_round(tool, options))
                note(f"Round {number}, {side}: {figures[-1]['per_second']:.1f} a second")
    return rounds


@contextmanager
def fresh_rankwell(database, options):
    with subject.installed(database) as rankwell:
        rankwell.import_pairs(options.items)
        if options.no_retraining:
            rankwell.switch_retraining_off()
        with rankwell.serving():
            yield rankwell
            with rankwell.db.read() as db:
                if runs.recent(db, projects.named(db, subject.PROJECT).id, 1):
                    note(f"A scheduled training run began during this round on {database}.")


def one_round(tool, options):
    before = tool.count_stored()
    load = asyncio.run(workload.run_load(tool, options.annotators, options.seconds, warm_up=WARM_UP_SECONDS))
    stored = tool.count_stored() - before  # more than were accepted, if a request failed after its verdict was saved
    return load.figures() | {
        "not_stored": max(0, load.accepted - stored),
        "accepted": load.accepted,
        "stored": stored,
        "seconds": load.seconds,
        "causes": load.errors,
    }


def summarise(rounds):
    """Medians of the rounds' rates and times, and totals of their failures."""
    measured = {key: [row[key] for row in rounds if row[key] is not None] for key in ("per_second", "p50_ms", "p95_ms")}
    medians = {key: median(values) if values else None for key, values in measured.items()}
    return medians | {key: sum(row[key] for row in rounds) for key in ("errors", "not_stored")}


if __name__ == "__main__":
    main()
