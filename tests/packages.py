"""Rankwell installed as a user would: from a wheel, or from a git URL, into a new environment."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]


def install(source, folder):
    """Returns the `rankwell` program.

    The wheel gets only its declared dependencies. Git's borrows this environment's, to spare installing torch again.
    """
    venv.create(folder / "venv", with_pip=True)
    pip = [folder / "venv/bin/python", "-m", "pip", "install", "--quiet", "--no-compile"]
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT], check=True)
        (wheel,) = (folder / "dist").glob("*.whl")
        subprocess.run([*pip, "--constraint", ROOT / "constraints.txt", wheel], check=True, cwd=folder)
    else:
        subprocess.run([*pip, "--no-deps", f"git+{ROOT.as_uri()}"], check=True, cwd=folder)
        (packages,) = folder.glob("venv/lib/*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return str(folder / "venv/bin/rankwell")
