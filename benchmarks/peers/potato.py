"""Potato, on its own server and its own files."""

import json
import random
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks import workload
from benchmarks.peers import processes
from tests import servers

REQUIREMENT = "potato-annotation==2.12.1"

_SCHEME = {
    "name": "better",
    "description": "Pick the better response.",
    "annotation_type": "pairwise",
    "items_key": "responses",
    "allow_tie": True,
    "randomize_order": True,
}
_CONFIGURATION = {
    "annotation_task_name": "Pairs",
    "host": "127.0.0.1",
    "task_dir": ".",
    "data_files": ["pairs.jsonl"],
    "output_annotation_dir": "annotations",
    "item_properties": {"id_key": "id", "text_key": "prompt"},
    "user_config": {"allow_all_users": True},
    "assignment_strategy": "random",
    "num_annotators_per_item": 1,
    "annotation_schemes": [_SCHEME],
}
_INSTANCE = re.compile(r'<input[^>]* id="instance_id"[^>]* value="(\d+)"')


@contextmanager
def serving(items):
    environment, port = processes.install("potato", REQUIREMENT), servers.free_port()
    with tempfile.TemporaryDirectory() as name:
        potato = Potato(f"http://127.0.0.1:{port}", Path(name))
        workload.write_pairs(potato.folder / "pairs.jsonl", items)
        (potato.folder / "config.yaml").write_text(json.dumps(_CONFIGURATION))  # JSON is YAML
        command = [environment / "bin/potato", "start", "config.yaml", "--host", "127.0.0.1", "-p", str(port)]
        with processes.serving(command, potato.folder, potato.address):
            yield potato


class Potato:
    def __init__(self, address, folder):
        self.address, self.folder = address, folder

    async def sit_down(self, browser, name):
        async def post(path, body, **options):
            reply = await workload.fetch(browser, "POST", path, json=body, **options)
            if reply.startswith("{") and json.loads(reply).get("status") == "error":
                raise workload.RefusedError(f"an error from {path}")

        async def judge():
            """The three requests that its page cannot do without. It makes more, which are left out."""
            shown = _INSTANCE.search(await workload.fetch(browser, "GET", "/annotate"))
            if not shown:
                raise workload.RefusedError("a page without an item")
            item = {"instance_id": shown[1]}
            choice = {"better:selection": random.choice("AB")}
            await post("/updateinstance", item | {"annotations": choice, "span_annotations": []})
            await post("/annotate", item | {"action": "next_instance"}, headers={"X-Potato-Navigation": "1"})
            return True

        account = {"action": "signup", "email": name, "pass": workload.PASSWORD}
        await workload.fetch(browser, "POST", "/register", data=account)
        return judge

    def count_stored(self):
        states = (json.loads(file.read_text()) for file in self.folder.glob("annotations/*/user_state.json"))
        return sum(bool(labels) for state in states for labels in state["instance_id_to_label_to_value"].values())
