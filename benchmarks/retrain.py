"""The time from a press of Retrain to the new version, after 100 more judgments, through a real Celery worker."""

import argparse
import time
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from benchmarks import subject
from benchmarks.results import note, print_json, print_table
from rankwell.core import jobs
from rankwell.projects import projects
from rankwell.registry import versions
from rankwell.training import runs
from tests import servers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="judged rows, as JSON Lines; the last ones are held back")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--judgments", type=int, default=100, help="new in each round, all on texts never seen")
    parser.add_argument("--database", choices=subject.DATABASES, default="sqlite")
    options = parser.parse_args()
    lines = [line for path in options.files for line in path.read_bytes().splitlines()]
    first = len(lines) - options.rounds * options.judgments
    if first < 1:
        parser.error("the files have too few rows for so many rounds")

    with subject.installed(options.database) as rankwell:
        del rankwell.installation.environment["HF_HUB_OFFLINE"]
        add(rankwell, lines[:first])
        rankwell.switch_retraining_off()
        session, _ = rankwell.add_annotator("manager", role="manager")
        with rankwell.serving():
            note(f"The first run encodes all {first:,} rows")
            rows = {"first run": retrain(rankwell, session)}
            for number, start in enumerate(range(first, len(lines), options.judgments), 1):
                add(rankwell, lines[start : start + options.judgments])
                rows[f"retrain {number}"] = retrain(rankwell, session)
    print_table(rows)
    print_json({"median_seconds": median(row["seconds"] for row in list(rows.values())[1:]), "runs": rows})


def add(rankwell, lines):
    (rankwell.installation.home / "rows.jsonl").write_bytes(b"\n".join(lines))
    rankwell.installation.run("import", subject.PROJECT, "rows.jsonl")


def retrain(rankwell, session):
    browser = HTTPConnection("127.0.0.1", rankwell.installation.port)
    began = time.perf_counter()
    browser.request("POST", f"/projects/{subject.PROJECT}/runs", headers=rankwell.page_headers(session))
    run_id = int(browser.getresponse().headers["Location"].rpartition("/")[2])
    with rankwell.db.read() as db:
        project_id = projects.named(db, subject.PROJECT).id
        servers.wait_for(lambda: runs.active(db, project_id) is None, seconds=7200)
        seconds = time.perf_counter() - began
        version = versions.newest(db, job_id=run_id)
        if version is None:
            raise SystemExit(f"The run failed: {jobs.error_of(runs.get(db, project_id, run_id))}")
    return {"seconds": seconds, "encoded": version.recipe["encoded"], "cached": version.recipe["cached"]}


if __name__ == "__main__":
    main()
