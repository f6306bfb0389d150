"""Algorithm 1 of the paper: M simulations from each seed, and the tree that they leave."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mcts import dispatch
from mcts.answers import EVALUATED, NOTHING, RETRIEVED, Answers, Request, slots_needed
from mcts.base import EMPTY, Chunks, Config, Model, Seeds
from mcts.constraints import Constraint
from mcts.retrieval import Library
from mcts.tree import ROOT, Path, Tree, back_up, descend


class Search(NamedTuple):
    """The outcome of `search`."""

    choice: jax.Array  # [B] the most visited candidate; EMPTY if the seed cannot grow
    candidates: jax.Array  # [B, K] the root's pool, best prior first
    visits: jax.Array  # [B, K]
    tree: Tree  # [B, ...]
    answers: Answers  # [B, ...] the sets, values and pools behind the tree's nodes


def search(
    model: Model,
    library: Library,
    seeds: Seeds,
    config: Config,
    *,
    constraint: Constraint | None = None,
    chunks: Chunks | None = None,
) -> Search:
    """Runs LE-MCTS once from every seed, to choose the next item. Arguments are `compose`'s."""
    chunks = chunks or Chunks.for_batch(*seeds.items.shape)
    return _search(dispatch.Problem.of(model, library, constraint, seeds), config, chunks)


def reach_leaf(
    tree: Tree, answers: Answers, path: Path, live: jax.Array
) -> tuple[Answers, Request]:
    """Finds the slot whose value ends `path`, and asks for what is missing on the way.

    When the request is for NOTHING, its slot is the leaf and has a value.
    """
    end = tree.slot[path.end]
    answers, child = answers.extend(end, answers.pool[end, path.action], live & path.expands)
    leaf = jnp.where(path.expands, child, end)
    stage = jnp.where(path.needs_pool, RETRIEVED, NOTHING)
    stage = jnp.where(answers.stage[leaf] < EVALUATED, EVALUATED, stage)
    return answers, Request(jnp.where(live, stage, NOTHING), leaf)


@functools.partial(jax.jit, static_argnames=("config", "chunks"))
def _search(problem: dispatch.Problem, config: Config, chunks: Chunks) -> Search:
    def simulate(
        tree: Tree, answers: Answers, seed: Seeds
    ) -> tuple[Tree, Answers, Request, jax.Array]:
        size, done = (seed.items != EMPTY).sum(), tree.visits[ROOT].sum()
        path = descend(tree, answers, seed.limit - size, config)
        root_is_terminal = (path.nodes[0] != ROOT) & ~path.needs_pool
        live = (size > 0) & (done < config.simulations) & ~root_is_terminal
        answers, request = reach_leaf(tree, answers, path, live)
        ready = live & (request.stage == NOTHING)
        tree = back_up(tree, path, request.slot, answers.value[request.slot], ready)
        return tree, answers, request, jnp.where(live, config.simulations - done, 0)

    trees = jax.vmap(lambda _: Tree.start(config))(problem.seeds.items)
    slots = 1 + slots_needed(config, problem.seeds.items.shape[1] - 1)
    trees, answers = dispatch.run(simulate, trees, slots, problem, config, chunks)
    candidates, visits = answers.pool[:, 0], trees.visits[:, ROOT]
    choice = jnp.take_along_axis(candidates, visits.argmax(1, keepdims=True), axis=1)[:, 0]
    return Search(choice, candidates, visits, trees, answers)
