"""One run of every command. A time includes the start of its interpreter."""

import json
import time
from contextlib import contextmanager, nullcontext
from statistics import median

import typer

from benchmarks import workload
from benchmarks.subject import PROJECT
from benchmarks.tour import ENDPOINTS, SMALL
from rankwell import cli
from tests import servers
from tests.generation import mock

LEFT_OUT = {
    **dict.fromkeys(("web", "worker", "beat", "scorer"), "never ends; `serve` starts it"),
    "demo": "`serve` after `POST /sample`, which are both timed",
}
_LINES = [
    "migrate",
    "health worker",
    "user add timed --password-stdin",
    "user password timed --password-stdin",
    "user token timed",
    "audit",
    "check",
    "backup all.backup",
    "restore all.backup",
    "report P",
    "quality P",
    "model list P",
    "model promote P 2",
    "model rollback P",
    "model unpin P 1",
    "model pin P 2",
    "model export P exported",
    "import P thousand.jsonl",
    "imports list P",
    "imports finish P LAST",
    "imports undo P LAST",
    "import P prompts.jsonl",
    "generate P --model mock:a",  # for those ten
    "export P --split validation -o out.jsonl",
    "export P --split validation --format judgments -o out.jsonl",
    "export P --split validation --consensus -o out.jsonl",
    # With the tiny model, in the small project: a real one's time is the model's. `large_project` times the app's part.
    f"train {SMALL}",
    f"evaluate {SMALL} pairs.jsonl",
    f"score {SMALL} pairs.jsonl --version 1",
]
_STARTS = 3


def require_all_listed():
    def names(command, path):
        inner = getattr(command, "commands", {})
        return [name for word in inner for name in names(inner[word], [*path, word])] if inner else [" ".join(path)]

    listed = [f"{line} " for line in (*_LINES, *LEFT_OUT, "serve")]
    every = names(typer.main.get_command(cli.app), [])
    if missing := [name for name in every if not any(line.startswith(f"{name} ") for line in listed)]:
        raise SystemExit(f"Add these to benchmarks/timed_commands.py, to be timed or left out: {', '.join(missing)}")


def measure(rankwell):
    """Milliseconds, by command."""
    installation, home = rankwell.installation, rankwell.installation.home
    rows = [pair | {"ranks": [1, 2]} for pair in workload.pairs(1000)]
    prompts = [{"prompt": f"A new question, number {number}"} for number in range(10)]
    for name, some in (("thousand.jsonl", rows), ("pairs.jsonl", rows[:20]), ("prompts.jsonl", prompts)):
        (home / name).write_text("".join(json.dumps(row) + "\n" for row in some))

    def timed(line):
        [(last,)] = installation.sql("SELECT max(id) FROM imports")
        if line.startswith("imports finish"):  # as if it had been killed before its last step
            installation.sql(f"UPDATE imports SET finished_at = NULL WHERE id = {last}")
            installation.sql("UPDATE jobs SET state = 'failed' WHERE id = (SELECT max(job_id) FROM imports)")
        words = [
            {"P": PROJECT, "LAST": last, "all.backup": home / "all.backup"}.get(word, word) for word in line.split()
        ]
        with _empty_beside(installation) if words[0] == "restore" else nullcontext(installation) as where:
            began = time.perf_counter()
            where.run(*words, input=workload.PASSWORD)
            return 1000 * (time.perf_counter() - began)

    def serve():
        began = time.perf_counter()
        with installation.start("serve"):
            return 1000 * (time.perf_counter() - began)

    figures = {"--help": median(timed("--help") for _ in range(5))}
    figures["serve, until /healthz answers"] = median(serve() for _ in range(_STARTS))
    with mock.serving() as server:
        (home / "endpoints.toml").write_text(ENDPOINTS.format(url=server.url))
        for line in _LINES:
            with rankwell.serving() if line.startswith("health") else nullcontext():
                figures[line] = timed(line)
    return {f"rankwell {line}": milliseconds for line, milliseconds in figures.items()}


@contextmanager
def _empty_beside(installation):
    """On the same kind of database."""
    server = installation.environment["RANKWELL_DATABASE_URL"].rpartition("/")[0]
    url = server and servers.create_database(server, "restored")
    try:
        yield servers.Installation(installation.home / "restored", url, installation.environment["RANKWELL_BROKER_URL"])
    finally:
        if url:
            servers.drop_database(url)
