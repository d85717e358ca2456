from dataclasses import replace

import pytest

from rankwell.core.deployment import Deployment
from tests.needs import only_sqlite
from tests.servers import drop_database
from tests.world import World


def probe(world):
    return [world.stranger().get(path).status_code for path in ("/livez", "/healthz")]


@only_sqlite
def test_it_is_ready_with_no_broker_worker_or_scorer(world):
    nowhere = f"sqla+sqlite:///{world.deployment.home}/no/such/broker.db"
    with World(Deployment(replace(world.deployment.settings, broker_url=nowhere))) as alone:
        assert probe(alone) == [200, 200]


@pytest.mark.parametrize(("revision", "remedy"), [("0006", "rankwell migrate"), ("9999", "Upgrade Rankwell")])
def test_with_another_releases_schema_it_is_alive_but_not_ready(world, revision, remedy):
    world.sql(f"UPDATE alembic_version SET version_num = '{revision}'")
    assert probe(world) == [200, 503] and remedy in world.stranger().get("/healthz").json()["detail"]


@only_sqlite
def test_without_its_database_it_is_alive_but_not_ready(world, empty_postgres):
    deployment = Deployment(replace(world.deployment.settings, database_url=empty_postgres))
    deployment.migrate()
    with World(deployment) as shared:
        assert probe(shared) == [200, 200]
        drop_database(empty_postgres)
        assert probe(shared) == probe(shared) == [200, 503]
