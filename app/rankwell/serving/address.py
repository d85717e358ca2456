"""Where the scorer listens, and the secret that it asks for. It leaves both in the data folder, for the web app."""

from dataclasses import dataclass, field
from pathlib import Path

import orjson

from rankwell.core import durable

_FILE = "scorer.json"


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    secret: str = field(repr=False)


def publish(home: Path, address: Address) -> None:
    with durable.replacing(home / _FILE) as file:  # only its owner can read it
        file.write_bytes(orjson.dumps(address))


def withdraw(home: Path, address: Address) -> None:
    if find(home) == address:  # a scorer that replaces this one may have started already
        (home / _FILE).unlink(missing_ok=True)


def find(home: Path) -> Address | None:
    try:
        return Address(**orjson.loads((home / _FILE).read_bytes()))
    except (FileNotFoundError, orjson.JSONDecodeError):
        return None
