"""The audit log's page at a million events, under each sort of filter, on both databases."""

import argparse
import time

from benchmarks import subject
from benchmarks.results import percentile, print_table
from tests.world import World

# Nine in ten are sign-ins, half of all are one user's, and only the oldest hundred are deletions.
FILL = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
    INSERT INTO audit_events (at, kind, actor, subject, project, via, address, details)
    SELECT {at},
        CASE WHEN n <= 100 THEN 'item_erased' WHEN n % 10 = 0 THEN 'data_exported' ELSE 'signed_in' END,
        CASE WHEN n % 2 = 0 THEN 'busy' ELSE 'user' || n % 199 END,
        CASE WHEN n % 10 = 0 THEN NULL WHEN n % 2 = 0 THEN 'busy' ELSE 'user' || n % 199 END,
        CASE WHEN n <= 100 THEN 'gone' WHEN n % 10 = 0 THEN 'chat' END, 'page', '10.0.0.1', '{{}}'
    FROM numbers
"""
AT = {
    "sqlite": "datetime('2020-01-01', n || ' minutes')",
    "postgresql": "timestamp '2020-01-01' + n * interval '1 minute'",
}
QUERIES = ["", "cursor=5000", "until=2020-01-05", "kind=item_erased", "kind=signed_in", "user=busy", "user=user7"]
QUERIES += ["user=nobody", "project=gone", "project=chat", "user=user7&project=chat", "user=busy&project=none"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    rows = {f"/audit?{query}": {} for query in QUERIES}
    for database in subject.DATABASES:
        with subject.installed(database) as rankwell, World(rankwell.deployment) as world:
            world.sql(FILL.format(count=options.events, at=AT[database]))
            world.db.recount()
            for path, row in rows.items():
                milliseconds = []
                for _ in range(1 + options.rounds):
                    began = time.perf_counter()
                    world["admin"].get(path).raise_for_status()
                    milliseconds.append(1000 * (time.perf_counter() - began))
                row |= {f"{database} p{share}": round(percentile(milliseconds[1:], share)) for share in (50, 95)}
    print_table(rows)


if __name__ == "__main__":
    main()
