"""The quality page on `llmfao`'s 8,931 votes by 124 people, and in a project with a million judgments."""

import argparse
import time

from benchmarks import long_queue, pages, public_data, subject
from benchmarks.results import note, print_json, print_table
from rankwell.quality import measuring

PAGES = ("/quality", "/quality/1")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judgments", type=int, default=1_000_000, help="in the large project; 0 for none")
    parser.add_argument("--only", nargs="+", choices=subject.DATABASES, default=subject.DATABASES)
    options = parser.parse_args()
    rows = {}
    for database in options.only:
        for size in dict.fromkeys((0, options.judgments)):
            with subject.installed(database) as rankwell:
                furnish(rankwell, size)
                for path, row in pages.measure(rankwell, PAGES).items():
                    rows[f"{database} {size or 'llmfao'} {path}"] = row
    print_table(rows)
    print_json(rows)


def furnish(rankwell, judgments):
    if not judgments:
        rankwell.installation.run("import", subject.PROJECT, public_data.FOLDER / "llmfao" / "votes.jsonl.gz")
        return
    long_queue.build(rankwell.db, subject.PROJECT, -(-judgments * 10 // 18))
    began = time.perf_counter()
    measuring.measure_due(rankwell.db)
    note(f"The tick's measurement: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main()
