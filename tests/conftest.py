"""A fresh Rankwell for each test, on SQLite and on PostgreSQL, and the real servers that tests share."""

import itertools
import shutil
from dataclasses import replace

import pytest
from hypothesis import settings

from rankwell.core.deployment import Deployment
from rankwell.core.settings import Settings
from tests import servers
from tests.needs import need
from tests.world import World

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

_numbers = itertools.count()


@pytest.fixture(scope="session")
def postgres_url():
    need(servers.find_postgres(), "PostgreSQL")
    with servers.postgres(durable=False) as url:
        yield url


@pytest.fixture
def empty_postgres(postgres_url):
    return servers.create_database(postgres_url, f"empty_{next(_numbers)}")


@pytest.fixture
def redis_url():
    need(shutil.which("redis-server"), "Redis")
    with servers.redis() as url:
        yield url


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from tests.tiny_model import build_tiny_model

    return build_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    deployment = Deployment.open(Settings.embedded(tmp_path_factory.mktemp("template")))
    deployment.db.engine.dispose()
    return deployment.home / "rankwell.db"


@pytest.fixture(scope="session")
def migrated_postgres(postgres_url, tmp_path_factory):
    url = servers.create_database(postgres_url, "migrated")
    deployment = Deployment(replace(Settings.embedded(tmp_path_factory.mktemp("template")), database_url=url))
    deployment.migrate()
    deployment.db.engine.dispose()
    return "migrated"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_kind(request):
    """A test or module that one database is enough for overrides this, with `only_sqlite`."""
    return request.param


@pytest.fixture
def world(request, database_kind, tmp_path):
    chosen = Settings.embedded(tmp_path / "home")
    if database_kind == "sqlite":
        chosen.home.mkdir()
        shutil.copy(request.getfixturevalue("migrated_sqlite"), chosen.home)
    else:
        server, template = request.getfixturevalue("postgres_url"), request.getfixturevalue("migrated_postgres")
        url = servers.create_database(server, f"test_{next(_numbers)}", template)
        request.addfinalizer(lambda: servers.drop_database(url))
        chosen = replace(chosen, database_url=url)
    with World(Deployment(chosen)) as made:
        yield made
