"""How long work says where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]  # what is being done, how much of it is, and of how much


def unwatched(_stage: str, _done: int, _total: int | None) -> None:
    pass
