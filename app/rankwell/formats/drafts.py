"""What a shape finds in a row, before the fields that all shapes share are read."""

from collections.abc import Sequence
from dataclasses import dataclass

from rankwell.formats.rows import Message, Response


@dataclass(slots=True)
class Draft:
    """Responses may still repeat. `ranks` and `best` follow `responses`; a response that was not shown has no rank."""

    prompt: list[Message]
    responses: list[Response]
    ranks: Sequence[float | None] | None = None
    best: int | None = None
    shorter_prompts: Sequence[str] = ()
