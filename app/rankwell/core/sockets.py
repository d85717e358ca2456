"""Listening, for the web app and the scorer."""

import resource
import socket

from rankwell.core.errors import UserError

EVERY_ADDRESS = ("0.0.0.0", "::")
_OPEN_FILES = 10_240  # a waiting score request holds two connections, and the usual limit is 1,024


def listen(host: str, port: int) -> socket.socket:
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(_OPEN_FILES, most)
    if 0 <= allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(
            "Cannot listen on %(host)s, port %(port)s: %(reason)s. Choose another --port or --host.",
            host=host,
            port=port,
            reason=(error.strerror or str(error)).partition(" (")[0],
        ) from None
