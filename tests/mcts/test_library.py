import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mcts


def by_table(row, ids):
    return row[ids]


@pytest.mark.parametrize(
    ("masked", "dtype"), [(False, "float32"), (True, "float32"), (True, "bfloat16")]
)
@pytest.mark.parametrize("size", [1, 5, 64, 1001, 20_011])
def test_top_k_equals_a_full_sort(size, masked, dtype, monkeypatch):
    monkeypatch.setattr("mcts.library.CHUNK_ITEMS", 300)
    rng = np.random.default_rng(size)
    latents = rng.integers(-3, 4, (size, 5)).astype(np.float32)  # ties abound
    latents[-1] = 3  # the row that pads the library is some query's best
    queries = rng.integers(-3, 4, (24, 5)).astype(np.float32)
    scores, groups, own, bias = queries @ latents.T, None, None, None
    if masked:
        groups, own = rng.integers(3, size=size), np.float32(rng.integers(-2, 3, (2, size)))
        bias = mcts.Query(None, *(np.float32(rng.integers(-2, 3, (24, n))) for n in (3, 2)))
        scores += bias.groups[:, groups] + bias.scores @ own
    held = np.argsort(-scores, kind="stable")[:, :6:2]
    allowed = rng.random(scores.shape) < (np.geomspace(1e-4, 1, 24)[:, None] if masked else 1)
    mask = mcts.Mask(jax.tree_util.Partial(by_table), allowed) if masked else None

    library = mcts.Library.build(latents.astype(jnp.dtype(dtype)), groups, own)
    found = library.top_k(queries, 10, held, mask, bias)

    scores[~allowed] = -np.inf
    np.put_along_axis(scores, held, -np.inf, axis=1)
    scores = np.pad(scores, ((0, 0), (0, 10)), constant_values=-np.inf)
    order = np.argsort(-scores, kind="stable")[:, :10]
    best = np.take_along_axis(scores, order, axis=1)
    chex.assert_trees_all_equal(found, (best, np.where(best > -np.inf, order, mcts.EMPTY)))


def test_top_k_never_holds_a_queries_by_library_matrix():
    size, queries = 400_000, jnp.zeros((256, 8))
    library = mcts.Library.build(np.zeros((size, 8), np.float32))
    compiled = mcts.Library.top_k.lower(
        library, queries, 10, jnp.zeros((256, 6), jnp.int32)
    ).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < size * len(queries) * 4 / 8
