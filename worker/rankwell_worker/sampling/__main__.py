"""`python -m rankwell_worker.sampling OPTIONS`: answers the lines of its standard input, until that ends."""

import json
import os
import sys
from pathlib import Path
from queue import SimpleQueue

from rankwell_worker.reward import process
from rankwell_worker.reward.events import RunError


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python -m rankwell_worker.sampling OPTIONS")
    options = json.loads(sys.argv[1])
    lines: SimpleQueue[bytes] = SimpleQueue()
    events = process.begin(lines.put)
    from rankwell_worker.reward.pretrained import find_pretrained  # the hub's client reads its settings on import

    try:
        pretrained = find_pretrained(options["model"], Path(options["cache"]), events)
        with process.importing_torch():
            from rankwell_worker.sampling.answering import Answering
            from rankwell_worker.sampling.decoding import Sampling
            from rankwell_worker.sampling.policy import load_policy

        answering = Answering(load_policy(pretrained, events), Sampling(**options["sampling"]), events)
        while True:
            waiting = [lines.get(), *(lines.get() for _ in range(lines.qsize()))]
            answering.answer([json.loads(line) for line in waiting])
    except RunError as error:
        events.error(error)
        os._exit(1)


if __name__ == "__main__":
    main()
