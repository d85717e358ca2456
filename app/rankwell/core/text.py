"""Free text that a person types: the one check before the database keeps it, and its form for a terminal."""

from rankwell.core.errors import UserError


def checked(text: str, limit: int) -> str:
    text = text.replace("\r\n", "\n").strip()
    if len(text) > limit:
        raise UserError(
            "That text has %(length)s characters, and the limit is %(limit)s.", length=len(text), limit=limit
        )
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in text):
        raise UserError("That text holds a NUL or half of a surrogate pair, which cannot be stored. Remove it.")
    return text


def printable(text: str) -> str:
    """Without the control characters by which it could steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in text)
