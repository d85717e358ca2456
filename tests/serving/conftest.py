"""One Rankwell for all of these tests, with a real web process and scorer.

In its project `p`, version 1 is trained and live. Version 2 has its backbone and twice its head. Versions 3 and 4 pass
for other backbones, with three and four times that head.
"""

import json
import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import httpx2
import pytest
import sqlalchemy as sa
from safetensors.numpy import load_file, save_file

from rankwell.core.deployment import Deployment
from rankwell.core.settings import Settings
from rankwell.core.tables import jobs
from rankwell.registry import versions
from rankwell.registry.tables import versions as version_table
from rankwell.serving import client
from tests.servers import wait_for
from tests.training.running import train
from tests.world import World, planted


def add_multiple(world, first, number, fingerprint=None):
    def copy(db, table, row_id, **changes):
        row = dict(db.execute(sa.select(table).filter_by(id=row_id)).one()._mapping) | changes
        del row["id"]
        return db.execute(table.insert().values(row)).inserted_primary_key.id

    with world.db.write() as db:
        version_id = copy(db, version_table, first.id, number=number, live=False, job_id=copy(db, jobs, first.job_id))
        folder = versions.newest(db, id=version_id).model_folder(world.deployment.home)
    shutil.copytree(first.model_folder(world.deployment.home), folder)
    head, manifest = folder / "model-00002-of-00002.safetensors", folder / "rankwell.json"
    save_file({name: weight * number for name, weight in load_file(head).items()}, head, {"format": "pt"})
    if fingerprint:
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"fingerprint": fingerprint}))


@pytest.fixture(scope="package")
def shared(tmp_path_factory, tiny_model):
    with ExitStack() as stack:
        world = stack.enter_context(World(Deployment.open(Settings.embedded(tmp_path_factory.mktemp("serving")))))
        installation = world.installation()
        scorer = stack.enter_context(installation.start("scorer", "--backbones", "2"))
        web = stack.enter_context(installation.start("web"))
        world.load(planted(100))
        first = train(world, tiny_model)
        for number, fingerprint in ((2, None), (3, "three"), (4, "four")):
            add_multiple(world, first, number, fingerprint)
        wait_for(lambda: client.find_scorer(world.deployment))
        yield SimpleNamespace(
            deployment=world.deployment, installation=installation, scorer=scorer, web=web, first=first
        )


@pytest.fixture
def world(shared):
    with World(shared.deployment) as made:
        yield made
        made.sql("UPDATE versions SET live = false, pruned_at = NULL")
        made.sql("UPDATE versions SET live = true WHERE number = 1")


@pytest.fixture
def web(shared, world):
    """The real web process, as a reviewer's program meets it."""
    headers, limits = {"Authorization": f"Bearer {world['rev'].token}"}, httpx2.Limits(max_connections=None)
    with httpx2.Client(base_url=shared.installation.address, headers=headers, limits=limits, timeout=120) as program:
        yield program
