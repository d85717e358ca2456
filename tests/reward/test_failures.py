"""Each failure that a user can put right ends in a sentence that says how."""

import errno
import json
import os
import socket
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from shutil import copytree

import pytest
from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from rankwell_worker.reward import export, pretrained
from rankwell_worker.reward.events import RunError
from tests.reward.runs import pair, planted, row, user


@pytest.fixture
def model(llama, tmp_path):
    return copytree(llama, tmp_path / "model")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on this machine, which answers every request with its `refusal`."""

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            status, code = server.refusal
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.requests, server.refusal = 0, (404, "RepoNotFound")
        use_hub(monkeypatch, tmp_path, server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def use_hub(monkeypatch, folder, port):
    download = partial(snapshot_download, endpoint=f"http://127.0.0.1:{port}", cache_dir=folder / "hub", token=False)
    monkeypatch.setattr(pretrained, "snapshot_download", download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)


@pytest.mark.parametrize(
    ("refusal", "advice"),
    [
        ((404, "RepoNotFound"), "Check the spelling"),
        ((403, "GatedRepo"), "Accept its terms"),
        ((403, ""), "answered 403"),
    ],
)
def test_a_model_that_the_hub_refuses(train, hub, refusal, advice):
    hub.refusal = refusal
    with pytest.raises(RunError, match=advice):
        train(planted(), model="acme/tiny")


def test_a_folder_that_does_not_exist(train, hub, tmp_path):
    with pytest.raises(RunError, match="neither a folder"):
        train(planted(), model=tmp_path / "missing")


def test_no_network(train, tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        use_hub(monkeypatch, tmp_path, deaf.getsockname()[1])
        with pytest.raises(RunError, match="Check the worker's network"):
            train(planted(), model="acme/tiny")


def test_a_downloaded_model_is_used_without_asking_the_hub(train, hub, llama, tmp_path):
    repository, commit = tmp_path / "hub" / "models--acme--tiny", "a" * 40
    copytree(llama, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    assert train(planted(), model="acme/tiny").result["revision"] == commit
    assert hub.requests == 0


@pytest.mark.parametrize(
    ("file", "advice"),
    [("model.safetensors", "no safetensors"), ("tokenizer.json", "a tokenizer"), ("config.json", "config")],
)
def test_a_folder_that_lacks_a_file(train, model, file, advice):
    (model / file).unlink()
    with pytest.raises(RunError, match=advice):
        train(planted(), model=model)


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_file_that_was_cut_short(train, model, file):
    (model / file).write_bytes((model / file).read_bytes()[:100])
    with pytest.raises(RunError, match="could not be read"):
        train(planted(), model=model)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"model_type": "acme", "auto_map": {"AutoConfig": "acme.Config"}}, "code of its own"),
        ({"model_type": "vit"}, "Choose a text model"),
        ({"model_type": "t5", "is_encoder_decoder": True}, "encoder-decoder"),
        ({"quantization_config": {"quant_method": "gptq"}}, "quantized"),
        ({"num_hidden_layers": 9}, "do not match"),
        ({"intermediate_size": 32}, "do not match"),
    ],
)
def test_a_config_that_cannot_be_used(train, model, settings, advice):
    (model / "config.json").write_text(json.dumps(json.loads((model / "config.json").read_text()) | settings))
    with pytest.raises(RunError, match=advice):
        train(planted(), model=model)


def test_a_template_that_refuses_everything(train, model):
    (model / "chat_template.jinja").write_text("{{ raise_exception('No') }}")
    with pytest.raises(RunError, match=r"refused a conversation \(No\)"):
        train(planted(), model=model)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_features_that_are_not_finite_are_never_cached(train, model):
    weights = load_file(model / "model.safetensors")
    save_file(weights | {"norm.weight": weights["norm.weight"] / 0}, model / "model.safetensors", {"format": "pt"})
    with pytest.raises(RunError, match="not finite"):
        train(planted(), model=model)
    assert not list(train.cache.glob("features/*/*"))


def test_nothing_left_to_train_on(train):
    with pytest.raises(RunError, match="Nothing is left to train on"):
        train([row(0, "train", [user("Hi")], ["x" * 400 + "a", "x" * 400 + "b"])])


def test_nothing_but_ties_with_ties_turned_off(train):
    with pytest.raises(RunError, match="the recipe leaves ties out"):
        train([prompt | {"pairs": [pair(0, 1, 0, 0, 1)]} for prompt in planted()], ties=False)


def test_a_disk_that_fills_up_at_a_checkpoint(train, monkeypatch):
    def fill_up(*_):
        raise SafetensorError("I/O error: No space left on device (os error 28)")

    monkeypatch.setenv("RANKWELL_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr("rankwell_worker.reward.checkpoint.save_file", fill_up)
    with pytest.raises(RunError, match="disk is full"):
        train(planted(), method="full")


@pytest.mark.parametrize("words", ["CUDA error: out of memory", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling"])
def test_memory_that_runs_out_outside_torchs_allocator(train, monkeypatch, words):
    def fail(*_):
        raise RuntimeError(words)

    monkeypatch.setattr("rankwell_worker.reward.network.Network.batches", fail)
    with pytest.raises(RunError, match="ran out of memory"):
        train(planted())


def test_an_unknown_method(train):
    with pytest.raises(RunError, match="auto, head, lora, full"):
        train(planted(), method="magic")


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)),
        SafetensorError("I/O error: No space left on device (os error 28)"),
    ],
)
def test_a_full_disk_leaves_no_part_of_a_file(train, monkeypatch, error):
    def fill_up(weights, path, metadata):
        path.write_bytes(b"half")
        raise error

    monkeypatch.setattr(export, "save_file", fill_up)
    with pytest.raises(RunError, match="disk is full"):
        train(planted())
    assert not list(train.cache.glob("backbones/*"))
