"""Errors that are the user's to read: each names the problem and the remedy."""

from typing import Any


class UserError(Exception):
    """The message is a `%(name)s` template, so that a page can translate it."""

    def __init__(self, message: str, /, **values: object) -> None:
        super().__init__(message % values)
        self.message = message
        self.values = values

    def plain(self) -> dict[str, Any]:
        """To be stored or sent as JSON, and translated later."""
        return {"message": self.message, "values": self.values}


class NotFoundError(UserError):
    """The thing does not exist, or the caller may not know that it does."""


class ConflictError(UserError):
    """The request is well formed, and the present state rules it out."""


class ForbiddenError(UserError):
    """The caller's role does not allow it."""


class TooOftenError(UserError):
    """A rate limit was reached."""


class UnavailableError(UserError):
    """A part of Rankwell is down or full, and the same request may succeed later."""
