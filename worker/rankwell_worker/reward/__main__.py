"""`python -m rankwell_worker.reward OPTIONS.json`: one run, in a process that ends when its standard input does."""

import gc
import os
import sys
import threading
from pathlib import Path

from rankwell_worker.reward import process
from rankwell_worker.reward.events import Events, RunError
from rankwell_worker.reward.options import Options

NICENESS = 10


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python -m rankwell_worker.reward OPTIONS.json")
    if sys.platform != "win32":
        os.nice(NICENESS)  # before any thread starts: on Linux each has a priority of its own
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    # Events keep the real standard output, and whatever a library prints goes to standard error.
    events = Events(os.fdopen(os.dup(1), "w"), only_errors=os.environ.get("RANK", "0") != "0")
    os.dup2(2, 1)
    process.prepare()
    events.progress("loading")

    gc.disable()  # these imports make a million lasting objects, which the collector would walk again and again
    from rankwell_worker.reward.run import run

    gc.freeze()
    gc.enable()

    try:
        run(Options.read(Path(sys.argv[1])), events)
    except RunError as error:
        events.error(error)
        os._exit(1)
    os._exit(0)  # every file is closed, and unloading torch takes a noticeable part of a retrain


def _exit_with_parent() -> None:
    while os.read(0, 4096):
        pass
    os._exit(1)


if __name__ == "__main__":
    main()
