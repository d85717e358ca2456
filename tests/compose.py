"""The Compose files, as Compose reads them, and their commands run without Docker."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from tests.needs import need
from tests.servers import wait_for

ROOT = Path(__file__).parents[1]


def config(*files, password="for-the-tests"):
    has_plugin = (
        shutil.which("docker") and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    )
    program = ["docker", "compose"] if has_plugin else [need(shutil.which("docker-compose"), "Docker Compose")]
    options = [f"--file={name}" for name in ("docker-compose.yml", *files)]
    environment = os.environ | {"POSTGRES_PASSWORD": password}
    done = subprocess.run([*program, *options, "config"], cwd=ROOT, env=environment, capture_output=True, check=True)
    return yaml.safe_load(done.stdout)


def up(installation, running):
    """Migrate, start Rankwell's services, and wait for each one's health check."""
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    installation.run(*services["migrate"]["command"][1:])

    def is_healthy(name):
        _, program, *arguments = services[name]["healthcheck"]["test"]
        program = {"python": sys.executable, "rankwell": installation.program}[program]
        command = [program, *(argument.replace("8000", str(installation.port)) for argument in arguments)]
        return not subprocess.run(command, env=installation.environment, capture_output=True).returncode

    for name in ("web", "worker", "beat", "scorer"):
        assert not is_healthy(name)
        running.enter_context(installation.start(*services[name]["command"][1:]))
        wait_for(lambda name=name: is_healthy(name))
