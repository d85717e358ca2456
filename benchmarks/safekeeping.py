"""Time and peak memory of `rankwell backup`, `restore` and `check`, each as a command from its start to its exit."""

import argparse
import os
import time
from contextlib import suppress

from benchmarks import long_queue, subject
from benchmarks.results import note, peak_megabytes, print_json, print_table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judgments", type=int, nargs="+", default=[1000, 1_000_000])
    parser.add_argument("--only", nargs="+", choices=subject.DATABASES, default=subject.DATABASES)
    options = parser.parse_args()
    rows = {}
    for database in options.only:
        for size in options.judgments:
            with subject.installed(database) as source, subject.installed(database) as target:
                long_queue.build(source.db, subject.PROJECT, -(-size * 10 // 18))
                file = source.installation.home / "backup.zip"
                for rankwell, *command in ((source, "backup", file), (target, "restore", file), (target, "check")):
                    name = f"{database} {size} {command[0]}"
                    rows[name] = measure(rankwell.installation, command) | {"file MB": file.stat().st_size / 1e6}
                    note(f"{name}: {rows[name]}")
    print_table(rows)
    print_json(rows)


def measure(installation, command):
    began = time.perf_counter()
    with installation.start(*command) as process:
        peak = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            with suppress(OSError, StopIteration):
                peak = peak_megabytes(process.pid)
            time.sleep(0.02)
        _, status, usage = ended
    if status:
        raise SystemExit(installation.log.read_text())
    return {"seconds": time.perf_counter() - began, "own CPU s": usage.ru_utime + usage.ru_stime, "peak MB": peak}


if __name__ == "__main__":
    main()
