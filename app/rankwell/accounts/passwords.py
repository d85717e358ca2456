"""Password hashes, by Argon2id."""

import runpy
import threading
from functools import cache
from importlib.metadata import distribution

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
    if _is_common(password):
        raise UserError("That is one of the most common passwords. Choose another, such as a few unrelated words.")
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


def _is_common(password: str) -> bool:
    # Read and dropped: importing zxcvbn would keep 13 MB of its other lists in every web process.
    lists = runpy.run_path(str(distribution("zxcvbn").locate_file("zxcvbn/frequency_lists.py")))
    return password.lower() in lists["FREQUENCY_LISTS"]["passwords"]


@cache
def _decoy() -> str:
    return _hasher.hash("")
