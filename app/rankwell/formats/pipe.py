"""A file for a library to write to, while its bytes are sent on in pieces."""

import io
from typing import Any


class Pipe(io.RawIOBase):
    """It keeps only what has not been taken. It cannot seek, so zipfile writes a stream to it."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)
