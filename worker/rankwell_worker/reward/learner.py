"""The weights that fine-tuning changes, and one AdamW step on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from rankwell_worker.reward.backbone import Backbone, Head, find_head
from rankwell_worker.reward.dataset import TokenFile
from rankwell_worker.reward.events import Events
from rankwell_worker.reward.hardware import Hardware
from rankwell_worker.reward.loss import Comparisons, Rows, Vector
from rankwell_worker.reward.network import Network
from rankwell_worker.reward.recipe import Recipe

HEAD = "head"
MAX_GRADIENT_NORM = 1.0

Weights = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Examples:
    tokens: TokenFile
    pairs: Comparisons
    start: Vector  # each row's score before this run: zero, unless the backbone is a reward model


class Learner:
    """`weights` and their gradients are fp32. Matrix products read copies in bf16, which are cast once a step."""

    def __init__(
        self, backbone: Backbone, head: Head, recipe: Recipe, hardware: Hardware, events: Events, *, packed: bool
    ) -> None:
        self._hardware, self._events, self._bias = hardware, events, head.bias
        self.is_first_process = hardware.rank == 0
        model = _trainable(backbone, recipe)  # in eval mode, which turns dropout off
        self._copies: Weights = {}
        self.weights = {HEAD: torch.tensor(head.weight, device=hardware.device, requires_grad=True)}
        self._cast_matrices(model)
        self.network = Network(model, hardware, hardware.dtype, packed=packed)
        for name, parameter in model.named_parameters():
            if name in self._copies:
                parameter.register_post_accumulate_grad_hook(partial(_move_gradient, self.weights[name]))
            elif parameter.requires_grad:
                self.weights[name] = parameter
        for weight in self.weights.values():
            weight.grad = torch.zeros_like(weight)
            hardware.agree_on(weight.data)
        self.optimizer = torch.optim.AdamW(self.weights.values(), weight_decay=0.0, fused=True)
        self.refresh()

    def step(self, examples: Examples, prompts: Rows, learning_rate: float) -> float | None:
        """Learn from these prompts, of which each process takes a share, and give their mean loss.

        None means that the gradient was not finite, and that nothing was changed.
        """
        loss = self.differentiate(examples, prompts)
        norm = torch.nn.utils.get_total_norm(self.gradients().values())
        if not norm.isfinite():
            return None
        # The fused step divides by this as it goes, which saves clipping a pass over every gradient.
        self.optimizer.grad_scale = (norm / MAX_GRADIENT_NORM).clamp(min=1)  # type: ignore[attr-defined]
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()
        self.refresh()
        return loss

    def differentiate(self, examples: Examples, prompts: Rows) -> float:
        """Leave the gradient of the prompts' mean loss on `weights`. Neither micro-batches nor processes change it."""
        mine = self.network.within_memory(partial(self._accumulate, examples, prompts), self._events)
        sums = torch.tensor(mine, dtype=torch.float64)
        # Summed once, afterwards: a process may then have any number of micro-batches, and start again by itself.
        for tensor in (sums, *self.gradients().values()):
            self._hardware.add_up(tensor)
        return float(sums[0] / sums[1])

    def gradients(self) -> Weights:
        return {name: weight.grad for name, weight in self.weights.items() if weight.grad is not None}

    @torch.no_grad()
    def score(self, tokens: TokenFile, rows: Rows) -> Vector:
        """Every process must ask for the same rows."""
        scores = torch.zeros(len(rows), dtype=torch.float64)
        if len(mine := self._hardware.share(np.arange(len(rows)))):
            sequences = tokens.read(rows[mine])
            features = self.network.within_memory(partial(self.network.features, sequences), self._events)
            scores[mine] = torch.from_numpy(Head(self.weights[HEAD].numpy(force=True), self._bias).score(features))
        self._hardware.add_up(scores)
        return scores.numpy()

    @torch.no_grad()
    def refresh(self) -> None:
        """Call it after a change to `weights`."""
        for name, copy in self._copies.items():
            copy.copy_(self.weights[name])

    def _cast_matrices(self, model: PreTrainedModel) -> None:
        device, dtype = self._hardware.device, self._hardware.dtype
        for prefix, module in model.named_modules():
            if isinstance(module, torch.nn.Embedding):
                module.sparse = True  # a micro-batch adds to the rows that it read, not a whole table of zeros
            if dtype != torch.float32 and isinstance(module, torch.nn.Linear | Conv1D):
                for name, parameter in module.named_parameters(prefix):
                    if parameter.requires_grad:
                        self.weights[name], self._copies[name] = parameter.data.to(device), parameter
                    parameter.data = parameter.data.to(dtype)

    def _accumulate(self, examples: Examples, prompts: Rows) -> tuple[float, float]:
        """Over this process's share of the prompts: the sum of their losses, and of their weights."""
        self.optimizer.zero_grad(set_to_none=False)
        loss = weight = 0.0
        for group, fits in self._micro_batches(examples, self._hardware.share(prompts)):
            rows, pairs = examples.pairs.of_prompts(group)
            sequences = examples.tokens.read(rows)
            with torch.set_grad_enabled(fits):
                positions, parts = zip(*self.network.batches(sequences), strict=True)
                scores = self._scores(torch.cat(parts))[np.argsort(np.concatenate(positions))]
            values = scores.numpy(force=True).astype(np.float64)
            _, by_score = pairs.objective(values, examples.start[rows])
            gradient = torch.from_numpy(by_score / len(prompts)).to(scores)
            if fits:
                scores.backward(gradient)
            else:  # now that the gradient by each score is known, the prompt's rows can take their turns
                for places, features in self.network.batches(sequences):
                    self._scores(features).backward(gradient[places])
            loss, weight = loss + pairs.loss(values), weight + pairs.weight.sum()
        return loss, weight

    def _scores(self, features: torch.Tensor) -> torch.Tensor:
        return features @ self.weights[HEAD] + self._bias

    def _micro_batches(self, examples: Examples, prompts: Rows) -> Iterator[tuple[list[int], bool]]:
        """Whole prompts, longest first, each in the first group with room; and whether the group fits the budget."""
        lengths = {
            prompt: self.network.length(examples.tokens.read(examples.pairs.of_prompts([prompt])[0]))
            for prompt in prompts.tolist()
        }
        waiting = sorted(lengths, key=lambda prompt: -lengths[prompt])
        while waiting:
            group: list[int] = []
            room = self.network.batch_tokens
            for prompt in waiting:
                if lengths[prompt] <= room or not group:
                    group.append(prompt)
                    room -= lengths[prompt]
            yield group, room >= 0
            waiting = [prompt for prompt in waiting if prompt not in group]


def tuned_model(backbone: Backbone, recipe: Recipe, weights: Weights) -> PreTrainedModel:
    """The plain fp32 model that a Learner's weights stand for, adapters merged, still with its old head."""
    model = _trainable(backbone, recipe)
    model.requires_grad_(False)
    for name in weights.keys() - {HEAD}:
        model.get_parameter(name).copy_(weights[name])
    if recipe.method == "lora":
        from peft.tuners.lora import LoraLayer

        for name, module in list(model.named_modules()):
            if isinstance(module, LoraLayer):
                module.merge()
                model.set_submodule(name, module.get_base_layer())
    return model


def _trainable(backbone: Backbone, recipe: Recipe) -> PreTrainedModel:
    model = backbone.load()
    head_name, head = find_head(model)
    if recipe.method == "lora":
        from peft import LoraConfig, inject_adapter_in_model  # its import would slow every other method

        layers = {name: layer for name, layer in model.named_modules() if isinstance(layer, torch.nn.Linear | Conv1D)}
        config = LoraConfig(
            r=recipe.lora_rank,
            lora_alpha=2 * recipe.lora_rank,
            target_modules=[name for name in layers if name != head_name],
            fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),
        )
        torch.manual_seed(recipe.seed)
        inject_adapter_in_model(config, model)
    else:
        model.requires_grad_(True)
    head.requires_grad_(False)
    model.eval()
    return model


def _move_gradient(weight: torch.Tensor, copy: torch.Tensor) -> None:
    assert weight.grad is not None and copy.grad is not None
    weight.grad += copy.grad
    copy.grad = None
