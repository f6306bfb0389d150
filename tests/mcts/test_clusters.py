import jax
import numpy as np
import pytest

import mcts


def by_table(row, ids):
    return row[ids]


@pytest.fixture(params=[2**14, 16], ids=["one level", "two"])
def world(request, monkeypatch):
    monkeypatch.setattr("mcts.clusters.MOST_CENTRES", request.param)
    rng = np.random.default_rng(0)
    latents = rng.normal(size=(200, 16))[rng.integers(200, size=6000)] + 0.3 * rng.normal(
        size=(6000, 16)
    )
    parts = rng.integers(-1, 3, 6000)
    return rng, np.float32(latents), parts, mcts.Clusters.build(np.float32(latents), parts)


def test_the_best_are_nearly_the_exact_ones(world):
    rng, latents, parts, clusters = world
    queries = np.float32(rng.normal(size=(50, 16)))
    exact = np.where(parts >= 0, queries @ latents.T, -np.inf)
    held = exact.argmax(1)[:, None]
    scores, found = clusters.top_k(queries, 10, held)
    assert (parts[found] >= 0).all() and (found != held).all()
    assert scores.mean() > 0.97 * np.sort(exact)[:, -11:-1].mean()


def test_the_one_affordable_item_is_found(world):
    rng, _, parts, clusters = world
    cost = np.float32(rng.permutation(len(parts)))
    allowed = np.stack([(parts == part) & (cost <= cost[parts == part].min()) for part in range(3)])
    mask = mcts.Mask(jax.tree_util.Partial(by_table), allowed)
    _, found = clusters.ranked(cost).top_k(
        np.ones((3, 16), np.float32), 2, np.full((3, 1), -1), mask
    )
    assert found.tolist() == [[row.argmax(), mcts.EMPTY] for row in allowed]
