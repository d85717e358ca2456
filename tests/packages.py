"""Rankwell installed as a user would: from a wheel, or from a git URL, into a new environment."""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]


def install(source, folder):
    """Returns the `rankwell` program. Only the declared dependencies are there."""
    venv.create(folder / "venv", with_pip=True)
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT], check=True)
        (package,) = (folder / "dist").glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}"
    pip = [folder / "venv/bin/python", "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--constraint", ROOT / "constraints.txt", package], check=True, cwd=folder)
    return str(folder / "venv/bin/rankwell")
