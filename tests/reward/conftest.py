"""Tiny models, built once, and a run in a folder of the test's own."""

from pathlib import Path

import pytest

from tests.reward.runs import Trainer
from tests.tiny_model import build_tiny_model


@pytest.fixture(scope="session")
def llama(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return build_tiny_model(tmp_path_factory.mktemp("llama"))


@pytest.fixture
def train(tmp_path: Path, llama: Path) -> Trainer:
    return Trainer(tmp_path, llama)
