"""Cheaper tokens for a packed decoder. The check on packing covers these: it compares with the unchanged model.

They replace a module's `forward`, not the module, so that weights keep the names by which they are saved.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from transformers import PreTrainedModel


class Shortcuts:
    def __init__(self, model: PreTrainedModel, dtype: torch.dtype) -> None:
        self.scored = torch.empty(0)  # the distinct slots of the next row whose states are read
        modules = dict(model.named_modules())
        for name, module in modules.items():
            if _is_plain_rms_norm(module):
                module.forward = partial(_normalise, module, dtype)
            elif name.endswith(".rotary_emb"):
                module.register_forward_hook(partial(_cast_angles, dtype))
        mlps = [module for name, module in modules.items() if name.endswith(".mlp")]
        if len(mlps) == model.config.get_text_config().num_hidden_layers and _is_gated_mlp(mlps[-1]):
            mlps[-1].forward = partial(self._at_scored_slots, mlps[-1].forward)

    def _at_scored_slots(self, forward: Callable[[torch.Tensor], torch.Tensor], states: torch.Tensor) -> torch.Tensor:
        """After the last layer's attention, nothing reads the other slots."""
        scored = forward(states[:, self.scored])
        return scored.new_zeros(*states.shape[:2], scored.shape[2]).index_copy(1, self.scored, scored)


class _RmsNorm(torch.autograd.Function):
    """In fp32 like the stock one, with a third of its passes over the row, and one cast for all who read the result."""

    @staticmethod
    def forward(context: Any, states: torch.Tensor, weight: torch.Tensor, epsilon: float, dtype: torch.dtype) -> Any:
        lengths = torch.linalg.vector_norm(states, dim=-1, keepdim=True, dtype=torch.float32)
        scale = (lengths.square_() / len(weight) + epsilon).rsqrt_()
        unit = states * scale
        context.save_for_backward(unit, weight, scale)
        return (unit * weight).to(dtype)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        unit, weight, scale = context.saved_tensors
        gradient = gradients[0].to(torch.float32, copy=True)
        product = gradient * unit
        by_states = gradient.mul_(weight).addcmul_(unit, (product @ weight)[..., None], value=-1 / len(weight))
        return by_states.mul_(scale), product.flatten(0, -2).sum(0) if context.needs_input_grad[1] else None, None, None


def _normalise(norm: Any, dtype: torch.dtype, states: torch.Tensor) -> Any:
    return _RmsNorm.apply(states, norm.weight, norm.variance_epsilon, dtype)  # type: ignore[no-untyped-call]


def _is_gated_mlp(module: torch.nn.Module) -> bool:
    """As in Llama and its many relatives. Other kinds take more arguments, or give more results."""
    return dict(module.named_children()).keys() == {"gate_proj", "up_proj", "down_proj", "act_fn"}


@torch.no_grad()
def _is_plain_rms_norm(module: Any) -> bool:
    """Each architecture has a class of its own, so this goes by what it computes."""
    if not (type(module).__name__.endswith("RMSNorm") and hasattr(module, "variance_epsilon")):
        return False
    probe = torch.linspace(-1, 2, len(module.weight))[None]
    return torch.allclose(module(probe), _normalise(module, torch.float32, probe), rtol=1e-4, atol=1e-6)


def _cast_angles(dtype: torch.dtype, module: torch.nn.Module, inputs: object, angles: Any) -> Any:
    """Under autocast, fp32 sines would turn every query and key into fp32 on their way to a bf16 product."""
    return tuple(part.to(dtype) for part in angles) if isinstance(angles, tuple) else angles
