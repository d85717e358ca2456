"""The dashboard and a version's pages, in a project with a million judgments.

The project is the long queue's. A function of the text gives the scores, since no page's time depends on their source.
"""

import argparse
import time
import zlib

from benchmarks import long_queue, pages, subject
from benchmarks.results import note, print_json, print_table
from rankwell.core.deployment import Deployment
from rankwell.core.settings import Settings
from rankwell.reports import progress
from tests.scored import publish

PAGES = ("", "/versions", "/versions/2", "/versions/2?against=1", "/versions/2/evaluation", "/versions/2/mistakes")
SPLITS = "UPDATE prompts SET split = CASE WHEN id % 20 < 3 THEN 'test' ELSE 'validation' END WHERE id % 20 < 5"
SOURCES = "INSERT INTO sources (response_id, name) SELECT id, 'model ' || (id * id / 3 % 7) FROM responses"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judgments", type=int, default=1_000_000)
    parser.add_argument("--only", nargs="+", choices=subject.DATABASES, default=subject.DATABASES)
    options = parser.parse_args()
    rows = {}
    for database in options.only:
        with subject.installed(database) as rankwell:
            furnish(rankwell, options.judgments)
            for path, row in pages.measure(rankwell, PAGES).items():
                rows[f"{database} /projects/P{path}"] = row
    print_table(rows)
    print_json(rows)


def furnish(rankwell, judgments):
    long_queue.build(rankwell.db, subject.PROJECT, -(-judgments * 10 // 18))
    for statement in (SPLITS, SOURCES):
        rankwell.installation.sql(statement if rankwell.db.is_sqlite else statement.replace("%", "%%"))
    rankwell.db.recount()
    deployment = Deployment(Settings(rankwell.installation.home, str(rankwell.db.engine.url), "redis://"))

    def score(text):
        return int(text.split()[-1]) % 2 + zlib.crc32(text.encode()) / 2**31

    for _ in range(2):
        began = time.perf_counter()
        version = publish(deployment, score, project=subject.PROJECT, smaller=[len] * 4)
        seconds = time.perf_counter() - began
        note(f"A snapshot of {version.data['total']:,} preferences and its evaluation: {seconds:.0f} s")
    began = time.perf_counter()
    progress.recount_large(rankwell.db)
    note(f"The tick's count: {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    main()
