"""Whole sets: search, take the chosen item, and stop when the gain in value is too small."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mcts import dispatch
from mcts.answers import NOTHING, Answers, Request, slots_needed
from mcts.base import EMPTY, Chunks, Config, Model, Seeds, Work
from mcts.constraints import Constraint
from mcts.retrieval import Library
from mcts.search import reach_leaf
from mcts.tree import ROOT, Tree, back_up, descend


class Composition(NamedTuple):
    """The outcome of `compose`."""

    items: jax.Array  # [B, S] the seed, then the added items in order
    value: jax.Array  # [B]
    satisfied: jax.Array  # [B] false where no set that meets the constraint was reached
    work: Work


def compose(
    model: Model,
    library: Library,
    seeds: Seeds,
    config: Config,
    *,
    constraint: Constraint | None = None,
    chunks: Chunks | None = None,
) -> Composition:
    """Grows every seed with LE-MCTS, one item a step, in one compiled call.

    An item that gains less than `config.min_gain` is not kept and ends the growth, unless the
    set has one member or does not yet satisfy the constraint. Each step starts with fresh
    statistics.

    Args:
        model: values sets. Pass its weights through `jax.tree_util.Partial`, so that they are
            traced and not compiled in.
        library: the items to add.
        seeds: the sets to grow.
        config: constants of the search.
        constraint: limits what may be added; reads `seeds.rules`.
        chunks: how requests are batched; `Chunks.for_batch` when absent.
    """
    chunks = chunks or Chunks.for_batch(*seeds.items.shape)
    return _compose(dispatch.Problem.of(model, library, constraint, seeds), config, chunks)


class _Growth(NamedTuple):
    items: jax.Array  # [S] the root's set
    tree: Tree
    live: jax.Array  # []


@functools.partial(jax.jit, static_argnames=("config", "chunks"))
def _compose(problem: dispatch.Problem, config: Config, chunks: Chunks) -> Composition:
    def satisfied(items: jax.Array, seed: Seeds) -> jax.Array:
        constraint = problem.constraint
        return jnp.bool_(True) if constraint is None else constraint.satisfied(items, seed.rules)

    def advance(
        growth: _Growth, answers: Answers, seed: Seeds
    ) -> tuple[_Growth, Answers, Request, jax.Array]:
        items, tree, live = growth
        size, root = (items != EMPTY).sum(), tree.slot[ROOT]
        path = descend(tree, answers, seed.limit - size, config)
        can_grow = path.nodes[0] == ROOT

        # A simulation's vote is known at the root, so the last one needs no leaf of its own.
        votes = tree.visits[ROOT].at[path.actions[0]].add(1)
        votes_to_come = config.simulations - votes.sum()
        choice, settled = _choose(votes, votes_to_come, size, seed)
        settled &= can_grow
        path = path._replace(
            end=jnp.where(settled, ROOT, path.end),
            action=jnp.where(settled, choice, path.action),
            expands=settled | path.expands,
            needs_pool=~settled & path.needs_pool,
        )
        answers, request = reach_leaf(tree, answers, path, live)
        ready, value = live & (request.stage == NOTHING), answers.value[request.slot]
        tree = back_up(tree, path, request.slot, value, ready & ~settled)

        gains = value - answers.value[root] >= config.min_gain
        grows = ready & settled & (gains | (size == 1) | ~satisfied(items, seed))
        items = jnp.where(
            grows & (jnp.arange(len(items)) == size), answers.pool[root, choice], items
        )
        tree = tree.add_node(ROOT, request.slot, grows)
        live &= ~(ready & (settled | ~can_grow)) | grows
        left = jnp.maximum(seed.limit - size, 0) * config.simulations + votes_to_come + 1
        return _Growth(items, tree, live), answers, request, jnp.where(live, left, 0)

    seeds = problem.seeds
    start = jax.vmap(lambda items: _Growth(items, Tree.start(config), items[0] != EMPTY))
    slots = 1 + sum(slots_needed(config, room) for room in range(1, seeds.items.shape[1]))
    growth, answers = dispatch.run(advance, start(seeds.items), slots, problem, config, chunks)
    value = jnp.take_along_axis(answers.value, growth.tree.slot[:, ROOT, None], axis=1)[:, 0]
    finished = jax.vmap(satisfied)(growth.items, seeds)
    return Composition(growth.items, value, finished, dispatch.work_done(answers))


def _choose(
    votes: jax.Array, votes_to_come: jax.Array, size: jax.Array, seed: Seeds
) -> tuple[jax.Array, jax.Array]:
    """The root's choice from its visits [K], and whether later simulations cannot change it."""
    leader, places = votes.argmax(), jnp.arange(len(votes))
    best_case = votes + votes_to_come + (places < leader).astype(jnp.int32)  # earlier wins ties
    settled = ((places == leader) | (best_case <= votes.max())).all()
    if seed.temperature is None:
        return leader, settled
    # Appendix D.2. The key depends on the seed and the step alone.
    logits = jnp.where(votes > 0, votes.astype(jnp.float32) / seed.temperature, -jnp.inf)
    drawn = jax.random.categorical(jax.random.fold_in(seed.key, size), logits)
    samples = seed.temperature > 0
    return jnp.where(samples, drawn, leader), jnp.where(samples, votes_to_come == 0, settled)
