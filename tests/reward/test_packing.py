"""Packed rows hold every sequence, share what they can, and give the features of separate passes."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from rankwell_worker.reward import attention
from rankwell_worker.reward.hardware import Hardware
from rankwell_worker.reward.network import Network
from rankwell_worker.reward.packing import pack, packed_length
from tests.reward.runs import backbone_of

# Runs of a few tokens, the pad (2) among them, make shared prefixes, repeats and sequences longer than a block.
runs = st.lists(st.tuples(st.integers(2, 5), st.sampled_from([1, 2, 70])), max_size=5)
sequences = runs.map(lambda runs: np.array([7, *(token for token, count in runs for _ in range(count))], np.int32))
batches = st.lists(sequences, min_size=1, max_size=16)


@settings(derandomize=True, deadline=None, database=None)
@given(batches, st.integers(1, 600))
def test_rows_spell_every_sequence_at_its_own_positions_within_the_budget(batch, budget):
    rows = list(pack(batch, budget))
    paths = [(row, path) for row in rows for path in row.paths]
    assert [[row.tokens[slot] for slot in path] for row, path in paths] == [tokens.tolist() for tokens in batch]
    assert all([row.positions[slot] for slot in path] == list(range(len(path))) for row, path in paths)
    assert all(len(row.tokens) <= budget or len(row.paths) == 1 for row in rows)


@settings(derandomize=True, deadline=None, database=None)
@given(batches)
def test_sorted_sequences_lay_out_each_distinct_prefix_once(batch):
    [row] = pack(sorted(batch, key=np.ndarray.tobytes), 10**6)
    assert len(row.tokens) == packed_length(batch)
    assert len(row.tokens) == len({tokens[: n + 1].tobytes() for tokens in batch for n in range(len(tokens))})


@pytest.fixture(scope="module", params=attention.BY_DEVICE.values())
def packed(llama, request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(attention.BY_DEVICE, "cpu", request.param)
        yield Network.frozen(backbone_of(llama), Hardware(), torch.float32, packed=True)


@pytest.fixture(scope="module")
def plain(llama):
    return backbone_of(llama).load()


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(batch=batches)
def test_packed_features_equal_those_of_separate_passes(packed, plain, batch):
    states = [plain.model(torch.tensor(tokens)[None]).last_hidden_state[0] for tokens in batch]
    separate = [state[np.flatnonzero(tokens != 2)[-1]] for state, tokens in zip(states, batch, strict=True)]
    np.testing.assert_allclose(packed.features(batch), torch.stack(separate), atol=1e-4)
