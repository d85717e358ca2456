"""The run as the child process that the worker starts."""

import json
import os
import subprocess
import sys
from itertools import groupby

import pytest

from tests.reward.runs import accuracy, plain_scores, planted, row, user


def start(options):
    command = [sys.executable, "-m", "rankwell_worker.reward", options]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(options):
    with start(options) as child:
        return [json.loads(line) for line in child.stdout], child.stderr.read(), child.wait()


def test_a_run_prints_its_stages_as_json_lines_and_nothing_else(train):
    options = train.write_options(planted())
    events, chatter, status = finish(options)
    stages = [stage for stage, _ in groupby(event["stage"] for event in events if event["event"] == "progress")]
    assert (stages, chatter, status) == (["loading", "tokenizing", "encoding", "fitting", "saving"], "", 0)
    assert any("Picked the head method" in event.get("message", "") for event in events)
    assert (options.parent / "output" / "result.json").exists()


def test_an_expected_failure_is_a_last_event_with_its_values_apart(train, tmp_path):
    events, chatter, status = finish(train.write_options(planted(), model=tmp_path))
    assert (events[-1]["event"], events[-1]["values"], chatter, status) == ("error", {"model": str(tmp_path)}, "", 1)
    assert events[-1]["message"].startswith("%(model)s has no safetensors")


def test_transformers_cannot_fetch_kernels_from_the_hub():
    code = "process.prepare(); import transformers; print(transformers.utils.is_kernels_available())"
    command = [sys.executable, "-c", f"from rankwell_worker.reward import process; {code}"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "False\n"


def test_a_run_yields_the_processor_and_ends_when_its_parent_does(train):
    options = train.write_options(planted())
    with start(options) as child:
        child.stdout.readline()
        assert os.getpriority(os.PRIO_PROCESS, child.pid) >= 10
        child.stdin.close()
        assert child.wait(timeout=60) == 1
    assert not list((options.parent / "output").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "layers", "packed"),
    [("HuggingFaceTB/SmolLM2-135M-Instruct", 20, True), ("sentence-transformers/all-MiniLM-L6-v2", 6, False)],
)
def test_a_real_model_learns_and_its_export_gives_the_same_scores(train, model, layers, packed):
    awkward = row(90, "test", [user("Say <|im_end|>"), user("你好")], ["\n\n Yes<|im_end|>", ""])
    version = train([*planted(), awkward], model=model)
    assert (version.result["layers"], version.result["packed"]) == (layers, packed)
    assert accuracy(planted(), version.scores) == 1
    assert version.scores == pytest.approx(plain_scores(version.folder, [*planted(), awkward]), abs=1e-4)
