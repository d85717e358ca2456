"""What `auto` and the presets pick."""

import pytest

from rankwell_worker.reward.recipe import Recipe

SMALL, LARGE = 600 * 10**6, 3 * 10**9


@pytest.mark.parametrize(
    ("asked", "device", "weights", "prompts", "method"),
    [
        ({}, "cpu", SMALL, 10**6, "head"),
        ({}, "cuda", SMALL, 999, "head"),
        ({}, "cuda", SMALL, 1000, "full"),
        ({}, "cuda", LARGE, 1000, "lora"),
        ({"preset": "quick"}, "cuda", SMALL, 10**6, "head"),
        ({"preset": "thorough"}, "cuda", SMALL, 10, "full"),
        ({"preset": "quick", "method": "lora"}, "cpu", SMALL, 10, "lora"),
        ({"epochs": 1}, "cpu", SMALL, 10, "full"),
        ({"learning_rate": 1e-4}, "cpu", LARGE, 10, "lora"),
        ({"lora_rank": 4}, "cpu", SMALL, 10, "lora"),
        ({"epochs": None, "seed": 3}, "cpu", SMALL, 10, "head"),
        ({"method": "head", "epochs": 3}, "cuda", SMALL, 10**6, "head"),
    ],
)
def test_the_method_goes_by_what_was_asked_and_then_by_hardware_model_and_data(asked, device, weights, prompts, method):
    recipe, _ = Recipe.read(asked).settled(device, 24 * 10**9, weights, prompts)
    assert (recipe.method, recipe.learning_rate is None) == (method, method == "head")
