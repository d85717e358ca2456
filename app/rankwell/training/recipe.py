"""A recipe: how to train. What it leaves open the trainer decides, since that depends on the worker's hardware.

The command line imports this module to build its options, so it must stay quick to import.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, get_args

from rankwell.core import text
from rankwell.core.errors import UserError

Preset = Literal["auto", "quick", "thorough", "multilingual"]
Method = Literal["auto", "head", "lora", "full"]


class Range(NamedTuple):
    low: int  # a whole number may equal it, and any other must be above it
    high: int
    whole: bool = True


RANGES = {
    "layers": Range(1, 1000),
    "epochs": Range(0, 100, whole=False),
    "learning_rate": Range(0, 1, whole=False),
    "prompts_per_step": Range(1, 2**16),
    "micro_batch_tokens": Range(64, 2**20),
    "lora_rank": Range(1, 1024),
    "seed": Range(0, 2**32 - 1),
}
MAX_VERSION = 2**31 - 1  # the highest number that the database can look up
SWITCHES = ("strength", "ties", "vote_share")
_CHOICES = {"preset": get_args(Preset), "method": get_args(Method)}
_MODEL_LENGTH = 1000

# Values that were chosen to suit another, and would be a surprise beside its replacement.
_SUITED_TO = {
    "preset": ("model", "method", "layers", "epochs", "learning_rate", "prompts_per_step", "lora_rank"),
    "model": ("layers",),
    "method": ("learning_rate",),
}


@dataclass(frozen=True)
class Recipe:
    preset: Preset = "auto"
    model: str | None = None
    method: Method = "auto"
    layers: int | None = None
    epochs: float | None = None
    learning_rate: float | None = None
    prompts_per_step: int | None = None
    micro_batch_tokens: int | None = None
    lora_rank: int | None = None
    seed: int | None = None
    strength: bool = True
    ties: bool = True
    vote_share: bool = True

    @classmethod
    def of(cls, values: Mapping[str, object]) -> "Recipe":
        """Check stored values, or a form's texts. One that is None or blank takes its default."""
        given = {name: value for name, value in values.items() if value is not None and str(value).strip()}
        return cls(**{name: _checked(name, value) for name, value in given.items()})

    def stated(self) -> dict[str, Any]:
        """What differs from the defaults: the form in which a recipe is stored, and given to the trainer."""
        defaults = asdict(Recipe())
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}

    def changed(self, changes: Mapping[str, object]) -> "Recipe":
        """This recipe with some values replaced, and without those that were chosen to suit the old ones."""
        kept = self.stated()
        for name, value in changes.items():
            if name == "preset" or value != getattr(self, name):  # a preset that is asked for is wanted as it is
                kept |= dict.fromkeys(_SUITED_TO.get(name, ()))
        return Recipe.of({**kept, **changes})


def _checked(name: str, value: object) -> Any:
    if name in RANGES:
        return _number(name.replace("_", " "), value, RANGES[name])
    if name in _CHOICES and value not in _CHOICES[name]:
        raise UserError("“%(field)s” must be one of: %(choices)s.", field=name, choices=", ".join(_CHOICES[name]))
    return text.checked(str(value), _MODEL_LENGTH) if name == "model" else value


def _number(field: str, value: object, allowed: Range) -> float:
    low, high, whole = allowed
    try:
        number = float(str(value))
    except ValueError:
        number = float("nan")  # which is in no range
    if whole and not (low <= number <= high and number.is_integer()):
        raise UserError("“%(field)s” must be a whole number from %(low)s to %(high)s.", field=field, low=low, high=high)
    if not whole and not low < number <= high:
        raise UserError("“%(field)s” must be a number above %(low)s, up to %(high)s.", field=field, low=low, high=high)
    return int(number) if whole else number
