"""Names of users and projects: safe in a URL and a shell, and the same in any letter case."""

import re
import unicodedata

from rankwell.core.errors import UserError

_NAME = re.compile(r"\w([\w .@+-]{0,62}\w)?")


def checked(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not _NAME.fullmatch(name):
        raise UserError(
            "“%(name)s” cannot be a name. Use up to 64 letters or digits, with spaces or . @ + - _ between them.",
            name=name[:80],
        )
    return name


def key(name: str) -> str:
    """What two spellings of one name have in common. A name with NUL, which PostgreSQL refuses, matches nothing."""
    return unicodedata.normalize("NFKC", name.strip()).casefold().replace("\0", "?")
