"""A small filesystem of the drill's own, which is the only thing that it ever fills."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

_INSIDE = "RANKWELL_DRILL_NAMESPACE"
_UNSHARE = ["unshare", "--mount"] + ([] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"])


def enter_own_namespace():
    """Start again where mounts are private and end with the drill. False if the system allows no such thing."""
    if os.environ.get(_INSIDE):
        return True
    trial = [*_UNSHARE, "mount", "-t", "tmpfs", "drill", Path(__file__).parent]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        return False
    os.execvpe("unshare", [*_UNSHARE, *sys.orig_argv], os.environ | {_INSIDE: "1"})


@contextmanager
def mounted(folder, megabytes):
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=755", "drill", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(folder):
    """It takes whatever comes free, too, as a runaway log would."""
    if not (os.environ.get(_INSIDE) and folder.is_mount()):
        raise RuntimeError(f"{folder} is not the drill's own filesystem.")
    done, path = threading.Event(), folder / "filler"

    def fill():
        while free := shutil.disk_usage(folder).free:
            with suppress(OSError):  # somebody else took some first
                os.posix_fallocate(filler.fileno(), path.stat().st_size, min(free, 2**26))

    def keep_full():
        while not done.wait(0.05):
            fill()

    with path.open("wb") as filler:
        fill()
        (thread := threading.Thread(target=keep_full)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            path.unlink()
