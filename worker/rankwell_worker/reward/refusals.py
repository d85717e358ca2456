"""Why a pretrained model cannot be loaded, whether to score responses or to write them."""

from typing import Any

from rankwell_worker.reward.events import RunError
from rankwell_worker.reward.pretrained import Pretrained


def unreadable(pretrained: Pretrained, error: Exception) -> RunError:
    return RunError(
        "The files of %(model)s could not be read (%(reason)s). Save or download it again, or choose another model.",
        model=pretrained.name,
        reason=str(error).strip().partition("\n")[0],
    )


def needs_own_code(pretrained: Pretrained) -> RunError:
    return RunError(
        "%(model)s needs to run code of its own, which Rankwell does not allow. "
        "Choose a model whose architecture is part of transformers.",
        model=pretrained.name,
    )


def require_unquantized(pretrained: Pretrained, settings: dict[str, Any]) -> None:
    if settings.get("quantization_config"):
        raise RunError("%(model)s is quantized. Choose the model that it was made from.", model=pretrained.name)


def absent_weights(report: dict[str, Any]) -> list[str]:
    """From the report that `output_loading_info` asks for."""
    return sorted({*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])})


def mismatched(pretrained: Pretrained, weight: str) -> RunError:
    return RunError(
        "The weights of %(model)s do not match its config.json (%(weight)s is missing or has another "
        "shape). Save or download the model again.",
        model=pretrained.name,
        weight=weight,
    )
