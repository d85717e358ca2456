"""On PYTHONPATH, this has every Python process write down whom it would reach, and stops it short of other machines."""

import os
import sys
from pathlib import Path

_HOSTS = {
    "socket.connect": lambda arguments: arguments[1],
    "socket.sendto": lambda arguments: arguments[1],
    "socket.getaddrinfo": lambda arguments: arguments[:2],
    "socket.gethostbyname": lambda arguments: (arguments[0], 0),
}


def _record(event, arguments):
    if event in _HOSTS and isinstance(address := _HOSTS[event](arguments), tuple):
        with Path(os.environ["CONNECTIONS"]).open("a") as file:
            print(f"{address[0]}:{address[1]}", file=file)
        if address[0] != "127.0.0.1":
            raise ConnectionRefusedError("Recorded, and not made.")


sys.addaudithook(_record)
sys.modules["uvloop"] = None  # it connects without Python's sockets, and uvicorn can do without it
