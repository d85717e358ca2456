"""A run encodes only what no run has encoded before, whatever happened to the cache meanwhile."""

import io
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rankwell_worker.reward import cache, features
from rankwell_worker.reward.cache import FeatureStore
from rankwell_worker.reward.events import Events
from tests.reward.runs import planted
from tests.tiny_model import build_tiny_model


def counts(version):
    return version.result["encoded"], version.result["cached"]


def test_a_second_run_encodes_only_what_is_new(train):
    assert counts(train(planted())) == (80, 0)
    assert counts(train(planted() + planted(2, 1, 0, start=100))) == (6, 80)


def test_a_run_with_nothing_new_runs_no_backbone_even_for_the_live_version(train, tmp_path, monkeypatch):
    other = train(planted(), model=build_tiny_model(tmp_path / "other", seed=1))
    same = train(planted())
    monkeypatch.delattr(features, "Network")
    for live in (same, other):
        assert train(planted(), live=live.folder).result["live_scores"] == live.scores


def test_a_local_model_is_known_by_its_contents(train, tmp_path):
    first = train(planted())
    copy = train(planted(), model=build_tiny_model(tmp_path / "model"))
    changed = train(planted(), model=build_tiny_model(tmp_path / "model", seed=1))
    assert first.result["revision"] == copy.result["revision"] != changed.result["revision"]
    assert (counts(copy), counts(changed)) == ((0, 80), (80, 0))


def test_an_interrupted_run_keeps_what_it_had_encoded(train, monkeypatch):
    class Cancelling(Events):
        def progress(self, stage, done=None, total=None):
            if stage == "encoding" and done:
                raise KeyboardInterrupt

    monkeypatch.setattr(features, "SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(planted(100), events=Cancelling(io.StringIO()))
    assert 0 < train(planted(100)).result["cached"] < 200


def test_damaged_features_and_notes_are_made_again(train):
    first = train(planted())
    for path in [*train.cache.glob("features/*/*"), *train.cache.glob("notes/*")]:
        path.write_bytes(path.read_bytes()[:-2])
    second = train(planted())
    assert (counts(second), second.scores) == ((80, 0), first.scores)


def test_a_half_written_file_is_ignored_and_later_swept_away(train):
    train(planted())
    leftover = next(train.cache.glob("features/*-float32")) / "killed.partial"
    leftover.write_bytes(b"half")
    train(planted(start=100))
    assert leftover.exists()
    os.utime(leftover, (0, 0))
    train(planted(start=200))
    assert not leftover.exists()


def test_writers_that_merge_segments_at_once_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_SMALL_SEGMENTS", 4)
    keys = np.array([n.to_bytes(cache.KEY.itemsize, "little") for n in range(60)], cache.KEY)
    vectors = np.arange(180, dtype=np.float32).reshape(60, 3)

    def write(n):
        store = FeatureStore(tmp_path, "model", "float32")
        store.add(keys[n : n + 1], vectors[n : n + 1])
        store.merge_small_segments()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(60)))
    write(0)
    found = np.full_like(vectors, np.nan)
    for rows, some in FeatureStore(tmp_path, "model", "float32").find(keys):
        found[rows] = some
    np.testing.assert_equal(found, vectors)
    assert len(list(tmp_path.glob("features/*/*"))) <= 4
