"""Kills processes, restarts servers and fills a disk while people work, then checks that nothing was lost."""

import argparse
import logging
import os
import signal
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.drill import disk, faults
from benchmarks.drill.conducting import Drill
from benchmarks.drill.sites import SITES
from benchmarks.results import note, print_json, print_table

_MEGABYTES, _MEGABYTES_A_FAULT = 300, 10


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.drill", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SITES, default=list(SITES))
    parser.add_argument("--faults", type=int, default=108, help="on each deployment; 0 for one of each kind")
    parser.add_argument("--seed", type=int, default=0, help="fixes the faults' order, victims and lengths")
    parser.add_argument("--stale", default="8", help="RANKWELL_STALE_SECONDS; at the usual 60 the drill mostly waits")
    parser.add_argument("--model", help="the folder of a small model; by default a tiny one is made")
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the processes' logs")
    options = parser.parse_args()
    if not (can_mount := disk.enter_own_namespace()):
        note("This system does not let the drill mount a filesystem of its own, so no disk will be filled.")
    for number in (signal.SIGINT, signal.SIGTERM):  # either ends the faults early, and what is stored is still checked
        signal.signal(number, signal.default_int_handler)
    os.nice(19)  # so that the trainer, which gives way to everything else, keeps up on a machine with few cores
    logging.disable(logging.WARNING)  # the drill's own connections meet its outages too

    with tempfile.TemporaryDirectory() as scratch:
        if not options.model:
            from tests.tiny_model import build_tiny_model

            options.model = build_tiny_model(Path(scratch, "model"))
        options.model = str(Path(options.model).resolve())
        drills = {
            name: _drill(name, options, (options.logs or Path(scratch)) / name, can_mount) for name in options.only
        }
    print_table(
        {row: {name: drill.tally[row] for name, drill in drills.items()} for row in drills[options.only[0]].tally}
    )
    sides = {name: {**drill.tally, "kinds": drill.kinds, "problems": drill.problems} for name, drill in drills.items()}
    print_json({"seed": options.seed, "fills_disk": can_mount, "sides": sides})
    if problems := [f"{name}: {problem}" for name, drill in drills.items() for problem in drill.problems]:
        raise SystemExit("\n".join(problems))


def _drill(name, options, logs, can_mount):
    kinds, began = faults.FAULTS[name] | (faults.OF_THE_DISK if can_mount else {}), time.monotonic()
    options = argparse.Namespace(**vars(options) | {"faults": options.faults or len(kinds)})
    environment = {"HF_HUB_OFFLINE": "1", "RANKWELL_STALE_SECONDS": options.stale, "RANKWELL_CHECKPOINT_SECONDS": "0.2"}
    logs.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)  # PostgreSQL may run as another user
        if can_mount:
            stack.enter_context(disk.mounted(folder, _MEGABYTES + _MEGABYTES_A_FAULT * options.faults))
        drill = Drill(stack.enter_context(SITES[name](folder, logs.resolve(), environment)), kinds, options)
        drill.run()
    drill.tally["seconds"] = round(time.monotonic() - began)
    return drill


if __name__ == "__main__":
    main()
