"""Python runs this first in every process of a peer, whose sockets and name look-ups then reach loopback alone."""

import ipaddress
import socket
import sys
from functools import wraps


def is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in (None, "localhost")


def guarded(function, host_of):
    @wraps(function)
    def checked(*arguments, **options):
        if not is_loopback(host := host_of(*arguments, **options)):
            print(f"Kept this process from reaching {host}.", file=sys.stderr, flush=True)
            raise PermissionError(f"A peer under benchmark may reach loopback alone, not {host}.")
        return function(*arguments, **options)

    return checked


def destination(sock, *arguments):
    return arguments[-1][0] if sock.family in (socket.AF_INET, socket.AF_INET6) else None


# Wrappers rather than an audit hook, which would run on every id() and open(), and so slow the peer down.
for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
    setattr(socket, name, guarded(getattr(socket, name), lambda host, *_, **__: host))
for name in ("connect", "connect_ex", "sendto"):
    setattr(socket.socket, name, guarded(getattr(socket.socket, name), destination))
