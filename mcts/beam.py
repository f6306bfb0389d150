"""Searches without look-ahead, to compare LE-MCTS with. All seeds move in lockstep.

Axes: W sets that each seed keeps, K candidates of each.
"""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from mcts import dispatch
from mcts.base import EMPTY, Chunks, Config, Seeds, Work
from mcts.compose import Composition
from mcts.contracts import Constraint, Model, Retriever


@dataclasses.dataclass(frozen=True)
class Beam:
    """Beam search, called like `compose` and with its stop rule. A step costs W * K evaluations.

    The result has W sets for each seed, best first; a place left unfilled has the value -inf.
    """

    width: int = 10
    compete: bool = True  # if not, the first step's sets each go on alone, greedily
    retrieve: bool = True  # if not, candidates are drawn at random with the seeds' keys

    def __call__(
        self,
        model: Model,
        retriever: Retriever,
        seeds: Seeds,
        config: Config,
        *,
        constraint: Constraint | None = None,
        chunks: Chunks | None = None,
    ) -> Composition:
        chunks = chunks or Chunks.for_batch(*seeds.items.shape)
        return _grow(dispatch.Problem.of(model, retriever, constraint, seeds), self, config, chunks)


class _Sets(NamedTuple):
    items: Int[Array, "... S"]
    value: Float[Array, "..."]  # -inf where there is no set
    intent: PyTree
    live: Bool[Array, "..."]  # whether it may still grow


@functools.partial(jax.jit, static_argnames=("beam", "config", "chunks"))
def _grow(problem: dispatch.Problem, beam: Beam, config: Config, chunks: Chunks) -> Composition:
    seeds, constraint = problem.seeds, problem.constraint
    (batch, places), width, k = seeds.items.shape, beam.width, config.candidates

    def repeated(tree: PyTree, times: int) -> PyTree:
        return jax.tree.map(lambda leaf: jnp.repeat(leaf, times, axis=0), tree)

    def evaluate(items: Int[Array, "*B S"], exists: jax.Array) -> _Sets:
        """Sets [B * n, S], a model's chunk at a time."""
        count = len(items)
        rows = chunks.tokens // (places + 1)
        blocks = jnp.minimum(jnp.arange(-(-count // rows) * rows), count - 1).reshape(-1, rows)

        def read(block: jax.Array) -> PyTree:
            context = jax.tree.map(lambda leaf: leaf[block // (count // batch)], seeds.context)
            return problem.model(items[block], context)

        outputs = jax.lax.map(read, blocks)
        value, intent = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[:count], outputs)
        return _Sets(items, jnp.where(exists, value, -jnp.inf), intent, exists)

    owners = repeated(seeds, width)

    def satisfied(items: Int[Array, "*B S"]) -> jax.Array:
        return jax.vmap(problem.satisfied)(items, owners)

    def drawn(items: Int[Array, "*B S"], seed: Seeds, place: Int[Array, ""]) -> jax.Array:
        size = (items != EMPTY).sum()
        key = jax.random.fold_in(seed.key, size * width + place)
        ids = jax.random.randint(key, (k,), 0, problem.retriever.size)
        allowed = (ids[:, None] != items[None]).all(1)
        if constraint is not None:
            allowed &= constraint.allows(
                constraint.state(items, seed.limit - size, seed.rules), ids
            )
        return jnp.where(allowed, ids, EMPTY)

    def step(number: Int[Array, ""], sets: _Sets) -> _Sets:
        size = (sets.items != EMPTY).sum(1)
        if beam.retrieve:
            pool = dispatch.candidates(problem, owners, sets.items, sets.intent, k)[1]
        else:
            pool = jax.vmap(drawn)(sets.items, owners, jnp.arange(batch * width) % width)
        pool = jnp.where((sets.live & (size < owners.limit))[:, None], pool, EMPTY)
        is_next = jnp.arange(places)[None, None] == size[:, None, None]
        grown = jnp.where(is_next, pool[..., None], sets.items[:, None]).reshape(-1, places)
        children = evaluate(grown, pool.ravel() != EMPTY)
        gains = children.value.reshape(pool.shape) - sets.value[:, None] >= config.min_gain
        kept = (pool != EMPTY) & (gains | ((size == 1) | ~satisfied(sets.items))[:, None])
        children = children._replace(value=jnp.where(kept.ravel(), children.value, -jnp.inf))
        ended = sets._replace(
            value=jnp.where(kept.any(1), -jnp.inf, sets.value), live=jnp.zeros_like(sets.live)
        )

        def join(own: jax.Array, grown: jax.Array) -> jax.Array:
            both = jnp.concatenate([own[:, None], grown.reshape(-1, k, *own.shape[1:])], axis=1)
            return both.reshape(batch, -1, *own.shape[1:])

        best = jax.vmap(_best, (0, None, None))(
            jax.tree.map(join, ended, children), width, beam.compete | (number == 0)
        )
        return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), best)

    is_first = jnp.arange(batch * width) % width == 0
    start = evaluate(owners.items, is_first & (owners.items[:, 0] != EMPTY))
    sets = jax.lax.fori_loop(0, places - 1, step, start)
    order = jnp.argsort(-sets.value.reshape(batch, width)) + width * jnp.arange(batch)[:, None]
    evaluations = jnp.full(batch, width + (places - 1) * width * k)
    retrievals = jnp.full(batch, (places - 1) * width * beam.retrieve)
    work = Work(evaluations, evaluations * (places + 1), retrievals)
    return Composition(sets.items[order], sets.value[order], satisfied(sets.items)[order], work)


def _best(options: _Sets, width: int, compete: Bool[Array, ""]) -> _Sets:
    """One seed's next W sets out of W * (1 + K): the best different ones, or each parent's best."""
    members = jnp.sort(options.items)
    same = (members[:, None] == members[None]).all(-1) & (options.value > -jnp.inf)[None]
    value = jnp.where(compete & jnp.tril(same, -1).any(1), -jnp.inf, options.value)
    own = value.reshape(width, -1).argmax(1) + jnp.arange(0, len(value), len(value) // width)
    chosen = jnp.where(compete, jax.lax.top_k(value, width)[1], own)
    options = options._replace(value=value, live=options.live & (value > -jnp.inf))
    return jax.tree.map(lambda x: x[chosen], options)
