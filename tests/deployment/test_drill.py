"""The short drill: one fault of every kind, on each deployment."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from benchmarks.drill import faults
from tests import servers
from tests.compose import ROOT
from tests.needs import need


@pytest.fixture(scope="module")
def drills(tiny_model):
    """Both at once, since each spends much of its time waiting."""
    need(servers.find_postgres(), "PostgreSQL")
    need(shutil.which("redis-server"), "Redis")
    command = [sys.executable, "-m", "benchmarks.drill", "--faults=0", "--stale=5", f"--model={tiny_model}"]
    with ExitStack() as stack:
        options = {"cwd": ROOT, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
        yield {
            name: stack.enter_context(servers.running([*command, "--only", name], **options)) for name in faults.FAULTS
        }


@pytest.mark.slow
@pytest.mark.parametrize("deployment", faults.FAULTS)
def test_nothing_is_lost_under_any_kind_of_fault(drills, deployment):
    report = json.loads(drills[deployment].communicate()[0].splitlines()[-1])
    side = report["sides"][deployment]
    assert side["problems"] == []
    assert side["judgments acknowledged"] and side["jobs done after an interruption"] and side["scores checked"]
    assert side["during an import and a run"] >= side["faults"] / 2
    assert side["kinds"].keys() - faults.OF_THE_DISK.keys() == faults.FAULTS[deployment].keys()
    if not report["fills_disk"]:
        pytest.skip("every other fault passed, but this system does not let the drill mount a disk to fill")
    assert side["kinds"].keys() > faults.OF_THE_DISK.keys()
