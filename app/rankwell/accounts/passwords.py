"""Password hashes, by Argon2id."""

import threading
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from rankwell.core.errors import UserError

MIN_LENGTH = 8
MAX_LENGTH = 1024

_hasher = PasswordHasher()
_hashing = threading.Semaphore(2)  # each hash takes 64 MB


def hashed(password: str) -> str:
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH:
        raise UserError("A password needs from %(least)s to %(most)s characters.", least=MIN_LENGTH, most=MAX_LENGTH)
    with _hashing:
        return _hasher.hash(password)


def matches(password_hash: str | None, password: str) -> bool:
    """Without a hash it takes just as long to say no, so that timing does not tell which names exist."""
    with _hashing:
        try:
            _hasher.verify(password_hash or _decoy(), password)
        except VerificationError:
            return False
    return password_hash is not None


@cache
def _decoy() -> str:
    return _hasher.hash("")
