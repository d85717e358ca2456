"""The folder in which a run works, and which outlives a killed attempt so that the next can go on from it.

Each attempt has a name of its own for the folder, and takes it over by renaming it. An earlier attempt that was only
asleep then finds nothing under the paths that it knows. Nor does a file that it has open matter: a checkpoint is
written under a temporary name, and the output is made anew.
"""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from rankwell.core import jobs
from rankwell.core.deployment import Deployment
from rankwell.core.jobs import Claim

_NAME = re.compile(r"(\d+)-(\d+)")  # job and attempt


@dataclass(frozen=True)
class Workplace:
    folder: Path

    @property
    def snapshot(self) -> Path:
        return self.folder / "snapshot.jsonl"

    @property
    def account(self) -> Path:
        """What the app knows of the snapshot. It is written last, so the snapshot is whole if this exists."""
        return self.folder / "account.npz"

    @property
    def resume(self) -> Path:
        return self.folder / "resume"

    @property
    def output(self) -> Path:
        return self.folder / "output"

    def clear(self) -> None:
        """Remove all that a trainer left, but for its checkpoint."""
        for path in set(self.folder.iterdir()) - {self.snapshot, self.account, self.resume}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        self.output.mkdir()

    def shrink(self) -> None:
        """Remove what a later attempt has no use for."""
        shutil.rmtree(self.output if self.account.exists() else self.folder, ignore_errors=True)


def take(home: Path, claim: Claim) -> Workplace:
    """The folder of the latest earlier attempt that got as far as a snapshot, or else a new one."""
    mine = Workplace(home / "runs" / f"{claim.job_id}-{claim.attempt}")
    for attempt in range(claim.attempt - 1, 0, -1):
        earlier = Workplace(mine.folder.with_name(f"{claim.job_id}-{attempt}"))
        if earlier.account.exists():
            earlier.folder.rename(mine.folder)
            break
    mine.folder.mkdir(parents=True, exist_ok=True)
    return mine


def sweep(deployment: Deployment) -> None:
    """Remove the folders of runs that have ended."""
    # Listed first: a job that is not active afterwards never will be again.
    folders = {path: int(name[1]) for path in deployment.home.glob("runs/*") if (name := _NAME.fullmatch(path.name))}
    if folders:
        with deployment.db.read() as db:
            active = jobs.in_state(db, *jobs.ACTIVE)
        for path, job_id in folders.items():
            if job_id not in active:
                shutil.rmtree(path, ignore_errors=True)
