import subprocess
import sys
from pathlib import Path

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

EXAMPLE = Path(__file__).parents[2] / "examples" / "grpo.py"


@pytest.mark.slow
@pytest.mark.parametrize("way", ["folder", "endpoint"])
def test_grpo_trains_on_rankwells_own_scores(shared, world, tiny_model, tmp_path, way):
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    tokenizer.chat_template += "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    tokenizer.save_pretrained(tmp_path)
    AutoModelForCausalLM.from_pretrained(tiny_model).save_pretrained(tmp_path)
    server = ["--server", shared.installation.address] if way == "endpoint" else []
    done = subprocess.run(
        [sys.executable, EXAMPLE, "p", "--version", "1", "--policy", tmp_path, *server],
        env=shared.installation.environment | {"RANKWELL_TOKEN": world["rev"].token},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "16 rewards" in done.stdout, done.stdout + done.stderr
