"""What `rankwell scorer` and `rankwell score` become: the name of one, and its options as a JSON object."""

import json
import os
import sys

from rankwell_worker.reward import process


def main() -> None:
    process.prepare()
    from rankwell.cli.output import explain_failure
    from rankwell.core import logs
    from rankwell.core.deployment import Deployment

    _, command, options = sys.argv
    try:
        if command == "scorer":
            logs.start("scorer")
            from rankwell_worker.scorer.server import serve

            serve(Deployment.open(), **json.loads(options))
        else:
            from rankwell_worker.scorer.files import score

            score(Deployment.open(), **json.loads(options))
    except BrokenPipeError:  # as after `| head`
        pass
    except KeyboardInterrupt:
        os._exit(130)
    except Exception as error:
        explain_failure(error, as_json=False)
        os._exit(1)
    os._exit(0)  # a thread may be in the middle of a batch or a load


if __name__ == "__main__":
    main()
