"""Every kind of fault. Each is a block, and lasts until that ends."""

import signal
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, contextmanager
from typing import NamedTuple

from benchmarks.drill import disk
from benchmarks.drill.sites import down, end
from tests.servers import wait_for

TRAINER = "rankwell_worker.reward"
_FAILED_START_SECONDS = 4


class Fault(NamedTuple):
    during: Callable  # of the site and a source of chance
    spares_annotation: bool


def _killing(name, *, every=False):
    return lambda site, chance: site.killed(name, lambda group: group if every else [chance.choice(group)])


def _stopping(name, how):
    return lambda site, chance: down(site.services[name], lambda family: end(family[:1], how))


def _crashing(name):
    return lambda site, chance: down(site.services[name], end)


@contextmanager
def _trainer_killed(site, chance):
    end(wait_for(lambda: site.descendants(TRAINER), 180))
    yield


@contextmanager
def _broker_locked(site, chance):
    """The embedded broker is a file, so this is how it is down."""
    with closing(sqlite3.connect(site.home / "broker.db", timeout=60)) as broker:
        broker.execute("BEGIN EXCLUSIVE")
        yield


def _disk_full(site, chance):
    return disk.full(site.folder)


@contextmanager
def _killed_on_a_full_disk(site, chance):
    """So that it has to start again on one."""
    with disk.full(site.folder):
        with _killing(chance.choice(["web", "worker", "beat", "scorer"]))(site, chance):
            pass
        time.sleep(_FAILED_START_SECONDS)
        yield


_EVERYWHERE = {
    "kill every worker": Fault(_killing("worker", every=True), True),
    "kill trainer": Fault(_trainer_killed, True),
    "kill beat": Fault(_killing("beat"), True),
    "kill scorer": Fault(_killing("scorer"), True),
}
OF_THE_DISK = {"fill disk": Fault(_disk_full, False), "fill disk and kill": Fault(_killed_on_a_full_disk, False)}
FAULTS = {
    "embedded": _EVERYWHERE
    | {
        "kill web": Fault(_killing("web"), False),
        "kill serve and all": Fault(_crashing("serve"), False),
        "lock broker": Fault(_broker_locked, True),
    },
    "production": _EVERYWHERE
    | {
        "kill one web": Fault(_killing("web"), True),
        "kill one worker": Fault(_killing("worker"), True),
        "restart Redis": Fault(_stopping("redis", signal.SIGTERM), True),
        "kill Redis": Fault(_crashing("redis"), True),
        "restart PostgreSQL": Fault(_stopping("postgres", signal.SIGINT), False),
        "kill PostgreSQL": Fault(_crashing("postgres"), False),
    },
}
