"""Whole sets: search, take the chosen item, and stop when the gain in value is too small."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from mcts import dispatch
from mcts.base import EMPTY, Chunks, Config, Seeds, Work
from mcts.contracts import Constraint, Model, Retriever
from mcts.search import expand
from mcts.transpositions import NOTHING, Request, TranspositionTable, slots_needed
from mcts.tree import ROOT, Path, Tree, back_up, descend


class Composition(NamedTuple):
    """The outcome of `compose`."""

    items: Int[Array, "B S"]  # the seed, then the added items in order
    value: Float[Array, "B"]
    satisfied: Bool[Array, "B"]  # false where no set that meets the constraint was reached
    work: Work


def compose(
    model: Model,
    retriever: Retriever,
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
        retriever: finds the items to add, such as a `Library`.
        seeds: the sets to grow.
        config: constants of the search.
        constraint: limits what may be added; reads `seeds.rules`.
        chunks: how requests are batched; `Chunks.for_batch` when absent.
    """
    chunks = chunks or Chunks.for_batch(*seeds.items.shape)
    return _compose(dispatch.Problem.of(model, retriever, constraint, seeds), config, chunks)


class _Growth(NamedTuple):
    items: Int[Array, "S"]  # the root's set
    tree: Tree
    live: Bool[Array, ""]

    @property
    def size(self) -> Int[Array, ""]:
        return (self.items != EMPTY).sum()


class _Selection(NamedTuple):
    path: Path  # a simulation's; once the step is settled, the one edge that the root takes
    settled: Bool[Array, ""]  # later simulations could not change the root's choice
    can_grow: Bool[Array, ""]
    simulations_left: Int[Array, ""]


@functools.partial(jax.jit, static_argnames=("config", "chunks"))
def _compose(problem: dispatch.Problem, config: Config, chunks: Chunks) -> Composition:
    def advance(
        growth: _Growth, table: TranspositionTable, seed: Seeds
    ) -> tuple[_Growth, TranspositionTable, Request, Int[Array, ""]]:
        """One simulation of one seed, or the end of its step. While it waits, nothing changes."""
        selection = _select(growth, table, seed, config)
        table, leaf = expand(growth.tree, table, selection.path, growth.live)
        ready = growth.live & (leaf.stage == NOTHING)
        simulated = ready & ~selection.settled
        tree = back_up(growth.tree, selection.path, leaf.slot, table.value[leaf.slot], simulated)
        must_grow = (growth.size == 1) | ~problem.satisfied(growth.items, seed)
        chosen = _choose(
            growth._replace(tree=tree), table, selection, leaf.slot, ready, must_grow, config
        )
        room = jnp.maximum(seed.limit - growth.size, 0)
        work_left = room * config.simulations + selection.simulations_left + 1
        return chosen, table, leaf, jnp.where(chosen.live, work_left, 0)

    seeds = problem.seeds
    start = jax.vmap(lambda items: _Growth(items, Tree.start(config), items[0] != EMPTY))
    slots = 1 + sum(slots_needed(config, room) for room in range(1, seeds.items.shape[1]))
    growth, table = dispatch.run(advance, start(seeds.items), slots, problem, config, chunks)
    value = jnp.take_along_axis(table.value, growth.tree.slot[:, ROOT, None], axis=1)[:, 0]
    finished = jax.vmap(problem.satisfied)(growth.items, seeds)
    return Composition(growth.items, value, finished, dispatch.work_done(table))


def _select(growth: _Growth, table: TranspositionTable, seed: Seeds, config: Config) -> _Selection:
    """Descends by PUCT. A simulation's vote is known at the root, so the last needs no leaf."""
    path = descend(growth.tree, table, seed.limit - growth.size, config)
    can_grow = path.nodes[0] == ROOT
    votes = growth.tree.visits[ROOT].at[path.actions[0]].add(1)
    simulations_left = config.simulations - votes.sum()
    choice, settled = _count_votes(votes, simulations_left, growth.size, seed)
    settled &= can_grow
    path = path._replace(
        end=jnp.where(settled, ROOT, path.end),
        action=jnp.where(settled, choice, path.action),
        expands=settled | path.expands,
        needs_pool=~settled & path.needs_pool,
    )
    return _Selection(path, settled, can_grow, simulations_left)


def _choose(
    growth: _Growth,
    table: TranspositionTable,
    selection: _Selection,
    leaf: Int[Array, ""],
    ready: Bool[Array, ""],
    must_grow: Bool[Array, ""],
    config: Config,
) -> _Growth:
    """Ends a settled step: its item joins the set and a fresh tree starts, or the growth stops."""
    root = growth.tree.slot[ROOT]
    gains = table.value[leaf] - table.value[root] >= config.min_gain
    grows = ready & selection.settled & (gains | must_grow)
    stops = ready & (selection.settled | ~selection.can_grow) & ~grows
    is_next = jnp.arange(len(growth.items)) == growth.size
    items = jnp.where(grows & is_next, table.pool[root, selection.path.action], growth.items)
    return _Growth(items, growth.tree.add_node(ROOT, leaf, grows), growth.live & ~stops)


def _count_votes(
    votes: Int[Array, "K"], simulations_left: Int[Array, ""], size: Int[Array, ""], seed: Seeds
) -> tuple[jax.Array, jax.Array]:
    """The root's choice from its visits [K], and whether later simulations cannot change it."""
    leader, places = votes.argmax(), jnp.arange(len(votes))
    best_case = votes + simulations_left + (places < leader).astype(jnp.int32)  # earlier wins ties
    settled = ((places == leader) | (best_case <= votes.max())).all()
    if seed.temperature is None:
        return leader, settled
    # Appendix D.2. The key depends on the seed and the step alone.
    logits = jnp.where(votes > 0, votes.astype(jnp.float32) / seed.temperature, -jnp.inf)
    drawn = jax.random.categorical(jax.random.fold_in(seed.key, size), logits)
    samples = seed.temperature > 0
    return jnp.where(samples, drawn, leader), jnp.where(samples, simulations_left == 0, settled)
