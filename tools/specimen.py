"""Store a small, populated data folder of this release in tests/specimens/, for every later release to open.

It is made as users make theirs, through the commands, the API and the pages. All of its texts are synthetic, and a
rule gives every verdict, those of the accounts too: no person has labelled anything here.
"""

import argparse
import json
import re
import shutil
import sqlite3
import tarfile
import tempfile
import tomllib
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import httpx2

from tests.generation import mock
from tests.servers import Installation, wait_for
from tests.tiny_model import GOOD_ENDING, build_tiny_model
from tests.world import jsonl, planted, ranked, unjudged

ROOT = Path(__file__).parents[1]
SPECIMENS = ROOT / "tests" / "specimens"

PASSWORD = "a specimen's long password"
ROLES = {"script-a": "annotator", "script-b": "annotator", "script-reviewer": "reviewer"}
FORMATS = ("judgments", "trl")
TO_SCORE = [{"prompt": "Tell me about the number 7, please.", "responses": [GOOD_ENDING, "Go away.", "再见 🙂"]}]
ODD = {"prompt": "用中文 🙂 \\N\t<b>", "chosen": f"好\r\n{GOOD_ENDING}", "rejected": "", "topic": "a/b", "group": "odd"}
_KEPT = ("rankwell.db", "models", "imports")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default=ROOT, help="a checkout of the release, if it is not this one")
    source = parser.parse_args().source.resolve()
    release = tomllib.loads((source / "pyproject.toml").read_text())["project"]["version"]
    with tempfile.TemporaryDirectory(prefix="specimen-") as scratch:
        rankwell, made = Installation(scratch), Path(scratch, release)
        rankwell.environment |= {"PYTHONPATH": f"{source}/app:{source}/worker", "HF_HUB_OFFLINE": "1"}
        made.mkdir()
        recorded = populate(rankwell) | record(rankwell)
        (made / "recorded.json").write_text(json.dumps(recorded, ensure_ascii=False) + "\n", "utf-8")
        pack(rankwell, made / "home.tar.xz")
        if (source / "app/rankwell/safekeeping").exists():
            rankwell.run("backup", made / "backup.zip")
            (made / "backup.zip").chmod(0o644)
        shutil.rmtree(SPECIMENS / release, ignore_errors=True)
        shutil.copytree(made, SPECIMENS / release)
    print(
        f"Wrote {SPECIMENS / release}. Tables without rows: {[n for n, rows in recorded['rows'].items() if not rows]}"
    )


def populate(rankwell: Installation) -> dict[str, str]:
    """Gives the secrets that must go on working."""
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1, "num_key_value_heads": 1}
    model = build_tiny_model(rankwell.home / "tiny", num_hidden_layers=1, **shape)
    by_rule = [row | {"annotator": f"rule-{n % 2}"} for n, row in enumerate(ranked(6))]
    gold = planted(1, 900, gold=True)
    for name, rows in {"judged": [*planted(50), *by_rule, ODD, *gold, {"prompt": 5}], "open": unjudged(12, 3)}.items():
        rankwell.run("import", "p", _file(rankwell, name, rows), "--origin", "model")
    rankwell.run("import", "p", _file(rankwell, "undone", planted(2, 800)), "--origin", "model")
    rankwell.run("imports", "undo", "p", 3)
    with mock.serving() as server:
        server.script(mock.completion("The same.", "The same."))
        (rankwell.home / "endpoints.toml").write_text(f'[mock]\nurl = "{server.url}"\nmodels = ["m"]\n')
        rankwell.run("import", "generated", _file(rankwell, "prompts", [{"prompt": "One"}, {"prompt": "Two"}]))
        rankwell.run("generate", "generated", "--model", "mock:m")
    tokens = {}
    for name, options in {
        "admin": ["--admin"],
        **{n: ["--project", "p", "--role", r] for n, r in ROLES.items()},
    }.items():
        rankwell.run("user", "add", name, *options, "--password-stdin", input=PASSWORD)
        tokens[name] = rankwell.run("user", "token", name).stdout.strip()
    for _ in range(2):
        rankwell.run("train", "p", "--model", model, "--method", "head", "--save")
    rankwell.run("evaluate", "p", _file(rankwell, "set", planted(5, 700, origin="model")), "--name", "extra")
    with rankwell.start("serve"):
        score_url = _work(rankwell, tokens)
        is_busy = "SELECT 1 FROM jobs WHERE state IN ('queued', 'running')"
        wait_for(lambda: rankwell.sql("SELECT 1 FROM measurements WHERE stamp > ''") and not rankwell.sql(is_busy), 600)
    return {"user": "admin", "password": PASSWORD, "token": tokens["admin"], "score_url": score_url}


def _work(rankwell: Installation, tokens: dict[str, str]) -> str:
    """What only a running app can do. Gives the path of a score-only URL."""
    with httpx2.Client(base_url=rankwell.address, timeout=120) as client:

        def api(user: str, method: str, path: str, **content: Any) -> httpx2.Response:
            headers = {"Authorization": f"Bearer {tokens[user]}"}
            return client.request(method, f"/api/v1/projects/p/{path}", headers=headers, **content).raise_for_status()

        def lease(user: str) -> dict[str, Any]:
            return api(user, "POST", "leases").json()

        api("admin", "PUT", "guidelines", json={"text": "Synthetic data. A **rule** prefers the first text in order."})
        api("admin", "PATCH", "settings", json={"gold_percent": 0, "overlap_percent": 0})
        api("admin", "POST", "invitations", json={"role": "annotator"})
        api("admin", "POST", "imports", files={"file": ("waiting.jsonl", jsonl(planted(2, 600, origin="model")))})
        for user in ("script-a", "script-b"):
            for more in ({}, {"strength": "much", "note": "By rule.", "ratings": [3, None, 8]}, {"all_bad": True}):
                held = lease(user)
                ranks = [1 + sorted(held["responses"]).index(text) for text in held["responses"]]
                verdict = {"ranks": ranks, **more, "ratings": more.get("ratings", [None] * 3)[: len(ranks)]}
                api(user, "POST", "judgments", json={"lease": held["lease"], **verdict})
        api("script-a", "POST", "skips", json={"lease": lease("script-a")["lease"], "flag": "By rule."})
        lease("script-b")
        for best in (1, 0):
            api("script-reviewer", "PUT", "items/1/review", json={"best": best})
        api("admin", "PATCH", "items/2", json={"withdrawn": True})
        api("admin", "PATCH", "versions/1", json={"pinned": True})
        client.post("/sign-in", data={"name": "script-a", "password": "not the password"})
        client.post("/sign-in", data={"name": "admin", "password": PASSWORD})
        form = {"version": 1, "template": "chatml", "label": "trainer"}
        page = client.post("/projects/p/use/urls", data=form).raise_for_status().text
        return re.search(rf"{re.escape(rankwell.address)}(/[\w/-]+)", page)[1]


def record(rankwell: Installation) -> dict[str, Any]:
    def lines(*command: object) -> list[Any]:
        return [json.loads(line) for line in rankwell.run(*command).stdout.splitlines()]

    recorded = {
        "exports": {form: lines("export", "p", "--format", form) for form in FORMATS},
        "scores": lines("score", "p", _file(rankwell, "to-score", TO_SCORE), "--version", 1),
        "test": lines("report", "p", "--json")[0]["test"],
    }
    tables = rankwell.sql("SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'sqlite_sequence'")
    return recorded | {"rows": {name: rankwell.sql(f'SELECT count(*) FROM "{name}"')[0][0] for (name,) in tables}}


def pack(rankwell: Installation, path: Path) -> None:
    """Without the names of this computer and its user."""
    if rankwell.sql("SELECT 1 FROM sqlite_master WHERE name = 'audit_events'"):
        rankwell.sql("UPDATE audit_events SET address = 'rankwell@localhost' WHERE address LIKE '%@%'")
    rankwell.sql("UPDATE services SET host = 'localhost'")
    with closing(sqlite3.connect(rankwell.home / "rankwell.db")) as db:
        db.execute("VACUUM")
    nobodys = partial(tarfile.TarInfo.replace, uid=0, gid=0, uname="", gname="", deep=False)
    with tarfile.open(path, "w:xz") as archive:
        for name in _KEPT:
            archive.add(rankwell.home / name, name, filter=nobodys)


def _file(rankwell: Installation, name: str, rows: list[dict[str, Any]]) -> Path:
    (path := rankwell.home / f"{name}.jsonl").write_bytes(jsonl(rows))
    return path


if __name__ == "__main__":
    main()
