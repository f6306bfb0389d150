import itertools
import math

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from toys import Toy, members, pad

import mcts

PLACES = 5
CASES = {
    "paper": (40, mcts.Config(), False),
    "greedy": (40, mcts.Config(simulations=1), True),
    "short pools": (7, mcts.Config(simulations=30, c_puct=2.0, min_gain=-math.inf), False),
    "constrained": (40, mcts.Config(25, 4, c_puct=1.5, prior_temperature=2.0), True),
    "dead ends": (9, mcts.Config(20, 3, c_puct=3.0, c_widening=1.5, alpha_widening=0.3), True),
}


def problems(items, count=4):
    for random_seed in range(count):
        rng = np.random.default_rng(random_seed)
        sizes = rng.choice([1, 1, 1, 2, 2, 3, PLACES], 12)
        seeds = [rng.choice(items, size, replace=False).tolist() for size in sizes]
        yield Toy.draw(rng, items), seeds, np.maximum(sizes, rng.integers(3, PLACES + 1, 12))


def assert_same_subtree(result, row, node, expected):
    tree, table = jax.tree.map(lambda leaf: leaf[row], (result.tree, result.table))
    assert sorted(members(table.members[:, tree.slot[node]])) == sorted(expected.items)
    assert [n for n in tree.visits[node] if n] == [child.visits for child in expected.children]
    for action, child in enumerate(expected.children):
        assert tree.total[node, action] == child.total
        assert_same_subtree(result, row, tree.child[node, action], child)


@pytest.mark.parametrize("case", CASES)
def test_search_builds_the_tree_of_algorithm_1(case):
    items, config, constrained = CASES[case]
    for toy, seeds, limits in problems(items):
        result = toy.solve(mcts.search, seeds, PLACES, config, constrained, limit=limits)
        result = jax.device_get(result)
        for row, seed in enumerate(seeds):
            root = toy.oracle(config, limits[row], constrained).search(seed)
            assert_same_subtree(result, row, 0, root)
            best = max(root.children, key=lambda child: child.visits, default=None)
            assert result.choice[row] == (best.items[-1] if best else mcts.EMPTY)


@pytest.mark.parametrize("case", CASES)
def test_compose_gives_the_sets_of_algorithm_1(case):
    items, config, constrained = CASES[case]
    for toy, seeds, limits in problems(items):
        result = toy.solve(mcts.compose, seeds, PLACES, config, constrained, limit=limits)
        for row, seed in enumerate(seeds):
            expected = toy.oracle(config, limits[row], constrained).compose(seed)
            assert members(result.items[row]) == expected
            assert result.value[row] == toy.evaluate(expected)[0]
            assert result.satisfied[row] == (not constrained or toy.finished(expected))


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["plain", "jitted"])
def test_look_ahead_escapes_a_trap_that_greedy_falls_into(wrap):
    affinity = np.zeros((6, 6), np.float32)
    affinity[0, 1] = 1  # the bait, which then spoils every other item
    affinity[1, 2:] = -2
    affinity[2, 3] = 6  # the prize, whose two halves are worth nothing apart
    latents = np.linspace(1, 0.9, 6, dtype=np.float32)[:, None]
    toy = Toy(affinity, np.ones((6, 1), np.float32), latents, None, None, None)

    def grow(simulations):
        config = mcts.Config(simulations, c_puct=8.0, min_gain=-math.inf)
        library, seeds = mcts.Library.build(latents), mcts.Seeds(pad([[0]], 3))
        return wrap(lambda seeds: mcts.compose(toy.model, library, seeds, config))(seeds)

    best = max(toy.evaluate([0, *rest])[0] for rest in itertools.combinations(range(1, 6), 2))
    assert grow(1).value[0] < 0
    assert grow(100).value[0] == best == 6


def test_a_set_ignores_neighbours_padding_and_chunk_sizes():
    toy, seeds, _ = next(problems(40))
    config = mcts.Config(25, 4, c_puct=1.5)
    keys = jax.random.split(jax.random.key(0), len(seeds))
    temperature = jnp.arange(len(seeds)) % 2 * 3.0

    def grow(rows, blanks=0, places=PLACES, chunks=None):
        padded = jnp.array(rows + [0] * blanks)
        context = {"key": keys[padded], "temperature": temperature[padded]}
        context["limit"] = jnp.full(len(padded), PLACES)
        sets = [seeds[row] for row in rows] + [[]] * blanks
        return toy.solve(mcts.compose, sets, places, config, True, chunks, **context)

    together = grow(list(range(len(seeds))))
    apart = grow([7, 2, 5], blanks=4, places=PLACES + 2, chunks=mcts.Chunks(3, 9, 1))
    chex.assert_trees_all_equal(apart.items[:3, :PLACES], together.items[jnp.array([7, 2, 5])])
    assert apart.work.evaluations[3:].sum() == apart.work.retrievals[3:].sum() == 0


def test_the_model_sees_each_set_once_and_within_the_token_budget():
    toy, _, _ = next(problems(40))
    seen = []

    def spy(sets, seed):
        jax.debug.callback(lambda *chunk: seen.append(jax.device_get(chunk)), sets, seed)
        return toy.model(sets, None)

    seeds = mcts.Seeds(pad([[item] for item in range(8)], PLACES), context=jnp.arange(8))
    library, chunks = mcts.Library.build(toy.latents), mcts.Chunks(4, 13, 2)
    result = mcts.compose(spy, library, seeds, mcts.Config(30), chunks=chunks)
    jax.block_until_ready(result)
    jax.effects_barrier()
    asked = [
        [(int(seed), *members(row)) for row, seed in zip(*chunk, strict=True) if members(row)]
        for chunk in seen
    ]
    requests = list(itertools.chain(*asked))
    assert len(requests) == len(set(requests)) == result.work.evaluations.sum()
    assert all(0 < sum(map(len, chunk)) <= chunks.tokens for chunk in asked)


def test_variations_follow_the_softmax_of_visits():
    toy, _, _ = next(problems(40))
    config, draws = mcts.Config(16, c_puct=3.0), 2000
    root = toy.oracle(config, 2).search([3])
    context = {
        "key": jax.random.split(jax.random.key(1), draws),
        "temperature": np.full(draws, 4.0),
    }
    added = toy.solve(mcts.compose, [[3]] * draws, 2, config, **context).items[:, 1]
    shares = jnp.array([(added == child.items[1]).mean() for child in root.children])
    expected = jax.nn.softmax(jnp.array([child.visits / 4 for child in root.children]))
    chex.assert_trees_all_close(shares, expected, atol=0.035)


def test_context_steers_each_seed_and_new_values_do_not_recompile():
    chex.clear_trace_counter()

    @chex.assert_max_traces(n=1)
    def model(sets, outside_piece):  # id 4 lies outside the library; its features are context
        return jnp.zeros(len(sets)), jnp.where((sets == 4).any(1, keepdims=True), outside_piece, 0)

    library, directions = mcts.Library.build(np.eye(4, dtype=np.float32)), jnp.eye(4)
    for wanted in ([1, 2], [3, 1]):
        seeds = mcts.Seeds(
            pad([[4], [0]], 2),
            context=directions[jnp.array(wanted)],
            bias=directions[jnp.array(wanted)].at[0].set(0),
        )
        result = mcts.compose(model, library, seeds, mcts.Config(simulations=1))
        assert result.items[:, 1].tolist() == wanted


def test_bad_settings_are_refused():
    with pytest.raises(ValueError, match="simulations must be positive"):
        mcts.Config(simulations=0)
    toy, seeds, _ = next(problems(40))
    with pytest.raises(ValueError, match="cannot hold a set"):
        toy.solve(mcts.compose, seeds, PLACES, mcts.Config(), chunks=mcts.Chunks(2, PLACES, 2))
