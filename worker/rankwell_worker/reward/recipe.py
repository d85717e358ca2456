"""What a run is asked to do, and what the presets and `auto` mean on each kind of hardware."""

from dataclasses import dataclass, replace
from typing import Any

from rankwell_worker.reward.events import RunError

METHODS = ("auto", "head", "lora", "full")
TUNE = "full or lora, whichever fits"
TUNING = {"epochs", "learning_rate", "prompts_per_step", "lora_rank"}  # to set one is to ask for fine-tuning

_SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_LARGER = "HuggingFaceTB/SmolLM2-360M-Instruct"
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ON_A_GPU = "Skywork/Skywork-Reward-V2-Qwen3-0.6B"
# By preset and device: the backbone and the method. docs/reward-model.md has the evidence for the CPU's.
PRESETS = {
    "auto": {"cpu": (_SMALL, "auto"), "cuda": (_ON_A_GPU, "auto")},
    "quick": {"cpu": (_SMALL, "head"), "cuda": (_ON_A_GPU, "head")},
    "thorough": {"cpu": (_LARGER, "head"), "cuda": (_ON_A_GPU, TUNE)},
    "multilingual": {"cpu": (_MULTILINGUAL, "auto"), "cuda": (_ON_A_GPU, "auto")},
}
LEARNING_RATES = {"lora": 2e-4, "full": 2e-5}
FEWEST_PROMPTS_TO_TUNE = 1000
FULL_BYTES_PER_WEIGHT = 18  # the weight and its gradient in fp32, AdamW's two moments, and a bf16 copy


@dataclass(frozen=True)
class Recipe:
    """None stands for a default that depends on the hardware, the backbone or the method."""

    preset: str = "auto"
    model: str | None = None
    method: str = "auto"
    layers: int | None = None
    epochs: float = 1.0
    learning_rate: float | None = None
    prompts_per_step: int = 16
    micro_batch_tokens: int | None = None
    lora_rank: int = 16
    seed: int = 0
    strength: bool = True
    ties: bool = True
    vote_share: bool = True

    @classmethod
    def read(cls, values: dict[str, Any]) -> "Recipe":
        given = {name: value for name, value in values.items() if value is not None}
        recipe = cls(**given)
        for name, choices in (("method", METHODS), ("preset", PRESETS)):
            if getattr(recipe, name) not in choices:
                raise RunError(
                    "The recipe's %(field)s cannot be %(value)s. Choose one of: %(choices)s.",
                    field=name,
                    value=getattr(recipe, name),
                    choices=", ".join(choices),
                )
        if recipe.method == "auto" and given.keys() & TUNING:
            return replace(recipe, method="lora" if "lora_rank" in given else TUNE)
        return recipe

    def backbone(self, device: str) -> str:
        return self.model or PRESETS[self.preset][device][0]

    def settled(self, device: str, memory: int, weights: int, prompts: int) -> tuple["Recipe", str]:
        """The recipe with its method and learning rate filled in, and the reason for that method."""
        method, reason = self._method(device, memory, weights, prompts)
        return replace(self, method=method, learning_rate=self.learning_rate or LEARNING_RATES.get(method)), reason

    def _method(self, device: str, memory: int, weights: int, prompts: int) -> tuple[str, str]:
        method = PRESETS[self.preset][device][1] if self.method == "auto" else self.method
        if method not in ("auto", TUNE):
            return method, "the recipe asks for it" if method == self.method else f"it is the {self.preset} preset's"
        if method == "auto" and device == "cpu":
            return "head", "on a CPU, fine-tuning takes several times as long, and again at every retrain"
        if method == "auto" and prompts < FEWEST_PROMPTS_TO_TUNE:
            return "head", f"fine-tuning is left until there are {FEWEST_PROMPTS_TO_TUNE:,} training prompts"
        if weights * FULL_BYTES_PER_WEIGHT <= memory / 2:
            return "full", f"the model's {weights / 1e6:,.0f} million weights can be trained in half of the memory"
        return "lora", f"training all {weights / 1e6:,.0f} million weights would take over half of the memory"
