"""Installing a peer in a virtual environment of its own, and running it with no way out of this computer."""

import os
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from benchmarks.results import note
from tests import servers

_CACHE = platformdirs.user_cache_path("rankwell-peers", appauthor=False)
_GUARD = Path(__file__).with_name("guard")


def install(name, *requirements):
    """The peer's virtual environment, which is kept for the next run."""
    environment, installer = _CACHE / name, _CACHE / "uv"
    receipt, wanted = environment / "installed.txt", "\n".join(requirements)
    if receipt.exists() and receipt.read_text() == wanted:
        return environment
    note(f"Installing {name} in {environment}")
    uv = installer / "bin/uv"  # pip takes many minutes over Label Studio's requirements
    if not uv.exists():
        subprocess.run([sys.executable, "-m", "venv", installer], check=True)
        subprocess.run([installer / "bin/pip", "install", "--quiet", "uv"], check=True)
    options = {"check": True, "timeout": 1200, "env": {"UV_NATIVE_TLS": "1"} | os.environ}
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, environment], **options)
    subprocess.run([uv, "pip", "install", "-q", "--compile-bytecode", "-p", environment, *requirements], **options)
    receipt.write_text(wanted)
    return environment


@contextmanager
def serving(command, folder, ready_url, settings=None):
    """Runs a server until the block ends. It inherits no variables: a proxy on loopback would be a way out."""
    environment = {"PATH": os.defpath, "HOME": str(folder), "LANG": "C.UTF-8", "PYTHONPATH": str(_GUARD)}
    environment |= {"HF_HUB_OFFLINE": "1"} | (settings or {})
    log = folder / "server.log"
    with (
        log.open("ab") as output,
        servers.running(command, cwd=folder, env=environment, stdout=output, stderr=output) as process,
    ):
        servers.wait_for(lambda: process.poll() is not None or _answers(ready_url), 300, ignoring=OSError)
        if process.poll() is not None:
            raise SystemExit(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
        yield


def _answers(url):
    with urllib.request.urlopen(url, timeout=60):
        return True
