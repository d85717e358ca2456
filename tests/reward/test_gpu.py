"""On a GPU, with nothing of Rankwell's but reward/: pytest --confcutdir=tests/reward tests/reward/test_gpu.py"""

import numpy as np
import pytest
import torch

from tests.reward.learning import distance, examples, learner_of, plain_gradients
from tests.reward.runs import Heard, accuracy, pair, plain_scores, planted
from tests.tiny_model import build_tiny_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("method", ["head", "lora", "full"])
@pytest.mark.parametrize("model_type", ["llama", "qwen3", "bert"])
def test_a_run_on_the_gpu_learns_and_its_export_gives_the_same_scores_on_a_cpu(train, tmp_path, model_type, method):
    rows = planted(24, 0, 10)
    version = train(rows, model=build_tiny_model(tmp_path / "model", model_type=model_type), method=method)
    assert (version.result["device"], version.result["packed"]) == ("cuda", model_type != "bert")
    assert accuracy(rows, version.scores) >= 0.9
    assert version.scores == pytest.approx(plain_scores(version.folder, rows), abs=1e-3)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.bfloat16, 0.05)])
@pytest.mark.parametrize("tokens", [4096, 64])
def test_the_gradient_on_the_gpu_is_the_cpus(llama, dtype, tolerance, tokens):
    learner = learner_of(llama, dtype, micro_batch_tokens=tokens)
    learner.differentiate(examples(), np.arange(5))
    assert all(weight.is_cuda for weight in learner.weights.values())
    assert distance(learner.gradients(), plain_gradients(llama, examples())) < tolerance


def test_a_gpu_that_runs_out_of_memory_goes_on_with_smaller_micro_batches(llama):
    data, events = examples([[pair(0, 1, 1, 0)]] * 200), Heard()
    learner = learner_of(llama, events=events, micro_batch_tokens=32768)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 3e8) / torch.cuda.mem_get_info()[1])
    try:
        learner.differentiate(data, np.arange(200))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "Out of memory" in events.text
    assert distance(learner.gradients(), plain_gradients(llama, data)) < 1e-3
