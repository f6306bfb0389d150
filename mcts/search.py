"""Algorithm 1 of the paper: M simulations from each seed, and the tree that they leave."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from mcts import dispatch
from mcts.base import EMPTY, Chunks, Config, Seeds
from mcts.contracts import Constraint, Model, Retriever
from mcts.transpositions import (
    EVALUATED,
    NOTHING,
    RETRIEVED,
    Request,
    TranspositionTable,
    slots_needed,
)
from mcts.tree import ROOT, Path, Tree, back_up, descend


class Search(NamedTuple):
    """The outcome of `search`."""

    choice: Int[Array, "B"]  # the most visited candidate; EMPTY if the seed cannot grow
    candidates: Int[Array, "B K"]  # the root's pool, best prior first
    visits: Int[Array, "B K"]
    tree: Tree  # [B, ...]
    table: TranspositionTable  # [B, ...] the sets, values and pools behind the tree's nodes


def search(
    model: Model,
    retriever: Retriever,
    seeds: Seeds,
    config: Config,
    *,
    constraint: Constraint | None = None,
    chunks: Chunks | None = None,
) -> Search:
    """Runs LE-MCTS once from every seed, to choose the next item. Arguments are `compose`'s."""
    chunks = chunks or Chunks.for_batch(*seeds.items.shape)
    return _search(dispatch.Problem.of(model, retriever, constraint, seeds), config, chunks)


def expand(
    tree: Tree, table: TranspositionTable, path: Path, live: jax.Array
) -> tuple[TranspositionTable, Request]:
    """Finds the slot whose value ends `path`, and asks for what is missing on the way.

    When the request is for NOTHING, its slot is the leaf and has a value.
    """
    end = tree.slot[path.end]
    table, child = table.extend(end, table.pool[end, path.action], live & path.expands)
    leaf = jnp.where(path.expands, child, end)
    stage = jnp.where(path.needs_pool, RETRIEVED, NOTHING)
    stage = jnp.where(table.stage[leaf] < EVALUATED, EVALUATED, stage)
    return table, Request(jnp.where(live, stage, NOTHING), leaf)


@functools.partial(jax.jit, static_argnames=("config", "chunks"))
def _search(problem: dispatch.Problem, config: Config, chunks: Chunks) -> Search:
    def simulate(
        tree: Tree, table: TranspositionTable, seed: Seeds
    ) -> tuple[Tree, TranspositionTable, Request, jax.Array]:
        size, done = (seed.items != EMPTY).sum(), tree.visits[ROOT].sum()
        path = descend(tree, table, seed.limit - size, config)
        root_is_terminal = (path.nodes[0] != ROOT) & ~path.needs_pool
        live = (size > 0) & (done < config.simulations) & ~root_is_terminal
        table, request = expand(tree, table, path, live)
        ready = live & (request.stage == NOTHING)
        tree = back_up(tree, path, request.slot, table.value[request.slot], ready)
        return tree, table, request, jnp.where(live, config.simulations - done, 0)

    trees = jax.vmap(lambda _: Tree.start(config))(problem.seeds.items)
    slots = 1 + slots_needed(config, problem.seeds.items.shape[1] - 1)
    trees, table = dispatch.run(simulate, trees, slots, problem, config, chunks)
    candidates, visits = table.pool[:, 0], trees.visits[:, ROOT]
    choice = jnp.take_along_axis(candidates, visits.argmax(1, keepdims=True), axis=1)[:, 0]
    return Search(choice, candidates, visits, trees, table)
