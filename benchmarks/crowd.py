"""A crowd judges a project to its end all at once, and must meet no error and leave the overlap exact."""

import argparse
import asyncio

import sqlalchemy as sa

from benchmarks import subject, workload
from benchmarks.results import note, print_json, print_table
from rankwell.judgments.judgments import STANDS
from rankwell.judgments.tables import judgments
from rankwell.projects.tables import items

OVERLAP = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--annotators", type=int, default=200)
    parser.add_argument("--items", type=int, default=2_000)
    parser.add_argument("--seconds", type=float, default=240, help="the time after which it gives up")
    parser.add_argument("--only", nargs="+", choices=subject.DATABASES, default=subject.DATABASES)
    options = parser.parse_args()

    sides = {database: measure(database, options) for database in options.only}
    print_table(sides)
    print_json({"options": vars(options), "sides": sides})
    for database, figures in sides.items():
        if figures["errors"] or figures["inexact_items"] or figures["judgments"] != OVERLAP * options.items:
            raise SystemExit(f"On {database}, there were errors or the overlap is not exact.")


def measure(database, options):
    with subject.installed(database) as rankwell:
        rankwell.import_pairs(options.items)
        rankwell.set_overlap(OVERLAP)
        rankwell.switch_retraining_off()
        with rankwell.serving():
            load = asyncio.run(workload.run_load(rankwell, options.annotators, options.seconds, to_the_end=True))
        for cause, count in load.errors.items():
            note(f"{database}: {count} of {cause}")
        inexact = count_inexact_items(rankwell)
    return load.figures() | {"judgments": load.accepted, "inexact_items": inexact, "seconds": load.seconds}


def count_inexact_items(rankwell):
    votes, people = sa.func.count(judgments.c.id), sa.func.count(judgments.c.annotator_id.distinct())
    per_item = sa.select(votes, people).outerjoin_from(items, judgments, (judgments.c.item_id == items.c.id) & STANDS)
    with rankwell.db.read() as db:
        return sum(tuple(row) != (OVERLAP, OVERLAP) for row in db.execute(per_item.group_by(items.c.id)))


if __name__ == "__main__":
    main()
