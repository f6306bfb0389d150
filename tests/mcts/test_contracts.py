from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from toys import Toy, members, pad

import mcts

CONFIG, SEEDS = mcts.Config(20, 4, c_puct=1.5), [[item] for item in range(12)]


class FullSort(NamedTuple):
    latents: jax.Array

    @property
    def size(self):
        return len(self.latents)

    def top_k(self, intent, k, held, mask=None, bias=None):
        is_held = jax.nn.one_hot(held, self.size).sum(1) > 0
        return tuple(
            jax.lax.top_k(jnp.where(is_held, -jnp.inf, intent["wish"] @ self.latents.T), k)
        )


def test_any_retriever_serves_with_intents_of_its_own_form():
    toy = Toy.draw(np.random.default_rng(0), 40)

    def model(sets, context):
        value, wish = toy.model(sets, context)
        return value, {"wish": wish}

    found = mcts.compose(model, FullSort(toy.latents), mcts.Seeds(pad(SEEDS, 5)), CONFIG)
    assert list(map(members, found.items)) == list(map(toy.oracle(CONFIG, 5).compose, SEEDS))


def test_joined_constraints_give_the_sets_of_algorithm_1_under_both():
    toy, patterned, caps = (
        Toy.draw(np.random.default_rng(1), 40),
        np.arange(40) % 3 > 0,
        np.arange(12) % 2 + 1,
    )
    quotas = jax.tree.map(lambda rule: np.stack([rule] * len(SEEDS)), toy.rules)
    both = mcts.AllOf((mcts.Quotas(toy.group, toy.kind), mcts.AtMost(patterned)))
    seeds = mcts.Seeds(pad(SEEDS, 5), rules=(quotas, caps))
    found = mcts.compose(toy.model, mcts.Library.build(toy.latents), seeds, CONFIG, constraint=both)
    unbounded = toy.oracle(CONFIG, 5, constrained=True)
    for items, seed, cap in zip(found.items, SEEDS, caps, strict=True):
        oracle = toy.oracle(CONFIG, 5, constrained=True)
        oracle.allowed = lambda held, new, cap=cap: (
            unbounded.allowed(held, new) and patterned[[*held, new]].sum() <= cap
        )
        assert members(items) == oracle.compose(seed)
    assert list(map(members, found.items)) != list(map(unbounded.compose, SEEDS))


@pytest.mark.parametrize(
    ("model", "error", "words"),
    [
        (lambda sets, _: (np.ones(9)[sets].sum(1), sets), TypeError, "cannot be traced"),
        (lambda sets, _: (sets * 1.0, sets), ValueError, "must return values of shape"),
        (lambda sets, _: sets.sum(1), ValueError, "must return values of shape"),
    ],
)
def test_a_model_that_breaks_its_contract_is_told_how(model, error, words):
    seeds = mcts.Seeds(np.array([[0, mcts.EMPTY]] * 4))
    with pytest.raises(error, match=words):
        mcts.compose(model, mcts.Library.build(np.ones((9, 2))), seeds, mcts.Config(2))
