"""An order: which models are to reply to which prompts, how often, and how they sample.

The command line imports this module to build its options, so it must stay quick to import.
"""

from dataclasses import dataclass
from typing import Any

from rankwell.core.errors import UserError

MAX_NEW = 16  # responses for a prompt, from all models together: as many as an annotator can be shown
RANGES = {
    "n": (1, MAX_NEW),
    "against": (1, MAX_NEW - 1),
    "limit": (1, 100_000_000),
    "temperature": (0, 2),
    "top_p": (0.01, 1),
    "max_tokens": (1, 131_072),
}
_SPARE_REPLIES = 2


@dataclass(frozen=True)
class Model:
    name: str  # as its endpoint knows it; without one, a hub name or a folder
    endpoint: str | None
    source: str  # what its responses are recorded as


@dataclass(frozen=True)
class Order:
    models: tuple[Model, ...]
    n: int = 2  # different responses from each model, for each prompt
    next_round: bool = False  # for the prompts that have items, in place of those that have none
    against: int = 2  # how many earlier responses a next round's item takes
    limit: int | None = None  # of prompts
    temperature: float = 1.0
    top_p: float = 1.0
    max_tokens: int = 1024

    def __post_init__(self) -> None:
        if not self.models:
            raise UserError("Choose at least one model.")
        for name, (low, high) in RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise UserError("“%(field)s” must be from %(low)s to %(high)s.", field=name, low=low, high=high)
        if self.n * len(self.models) > MAX_NEW:
            raise UserError(
                "That makes %(count)s responses for a prompt, and the limit is %(limit)s. Ask for fewer.",
                count=self.n * len(self.models),
                limit=MAX_NEW,
            )
        if self.temperature == 0 and self.n > 1:
            raise UserError("At temperature 0 a model always gives the same reply. Raise it, or ask for one response.")

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Order":
        choices = dict(stored)
        return cls(tuple(Model(**model) for model in choices.pop("models")), **choices)

    @property
    def is_local(self) -> bool:
        """Whether the worker must load a model itself."""
        return any(model.endpoint is None for model in self.models)

    @property
    def sampling(self) -> dict[str, Any]:
        return {"temperature": float(self.temperature), "top_p": float(self.top_p), "max_tokens": self.max_tokens}

    @property
    def patience(self) -> int:
        """After so many empty or duplicate replies to a prompt, a model is not asked for it again."""
        return self.n + _SPARE_REPLIES if self.temperature else 1
