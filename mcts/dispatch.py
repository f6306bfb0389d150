"""The tree asks; the model answers in bulk.

Seeds do not move in lockstep. Each walks its own tree until it lacks an answer, then waits.
A queue is served when it fills a chunk, or when no seed can move, so the model and the retriever
see real requests only, packed across seeds.
"""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Float, Int, PyTree

from mcts.base import EMPTY, Chunks, Config, Seeds, Work
from mcts.contracts import Constraint, Mask, Model, Retriever
from mcts.transpositions import EVALUATED, NOTHING, RETRIEVED, Request, TranspositionTable


class Problem(NamedTuple):
    """All that a search is given, as one pytree."""

    model: Model
    retriever: Retriever
    constraint: Constraint | None
    seeds: Seeds

    @classmethod
    def of(
        cls, model: Model, retriever: Retriever, constraint: Constraint | None, seeds: Seeds
    ) -> "Problem":
        """Checks the seeds and fills in their defaults."""
        chex.assert_rank(seeds.items, 2)
        batch, places = seeds.items.shape
        if places < 2:
            raise ValueError("seeds need at least two places: pad them with EMPTY")
        if seeds.temperature is not None and seeds.key is None:
            raise ValueError("seeds with a temperature need random keys")
        limit = jnp.full(batch, places) if seeds.limit is None else jnp.minimum(seeds.limit, places)
        traced = model if isinstance(model, Partial) else Partial(model)
        return cls(traced, retriever, constraint, seeds._replace(limit=limit))

    def satisfied(self, items: Int[Array, "S"], seed: Seeds) -> Bool[Array, ""]:
        """Whether one set, grown from this row of the seeds, may stop growing."""
        if self.constraint is None:
            return jnp.bool_(True)
        return self.constraint.satisfied(items, seed.rules)


def run[State](
    advance: Callable[
        [State, TranspositionTable, Seeds], tuple[State, TranspositionTable, Request, jax.Array]
    ],
    states: State,
    slots: int,
    problem: Problem,
    config: Config,
    chunks: Chunks,
) -> tuple[State, TranspositionTable]:
    """Advances every seed until none has work left.

    Args:
        advance: moves one seed on, or leaves it as it is and makes a request. It also returns
            a measure of the seed's remaining work, which is 0 at the end.
        states: pytree of [B, ...] for `advance`.
        slots: the most sets that one seed can name.
        problem: the model, retriever, constraint and seeds.
        config: constants of the search.
        chunks: how many requests are served at once.
    """
    seeds = problem.seeds
    batch, places = seeds.items.shape
    if chunks.tokens <= places:
        raise ValueError(f"a chunk of {chunks.tokens} tokens cannot hold a set of {places}")
    intent = _intent_shapes(problem, chunks)
    table = jax.vmap(lambda seed: TranspositionTable.start(seed, slots, intent, config))(
        seeds.items
    )

    def turn(
        carry: tuple[State, TranspositionTable, jax.Array],
    ) -> tuple[State, TranspositionTable, jax.Array]:
        states, table, request, left = jax.vmap(advance)(*carry[:2], seeds)
        # Those with the most to do go first, so that all end together and chunks stay full.
        order = jnp.argsort(-left)
        stage, slot = request.stage[order], request.slot[order]
        sets = table.members[order, :, slot]

        to_evaluate, to_retrieve = stage == EVALUATED, stage == RETRIEVED
        tokens = jnp.cumsum(jnp.where(to_evaluate, (sets != EMPTY).sum(1) + 1, 0))
        model_fill = jnp.maximum(tokens[-1] / chunks.tokens, to_evaluate.sum() / chunks.sets)
        retriever_fill = to_retrieve.sum() / chunks.queries
        stuck = ((request.stage != NOTHING) | (left == 0)).all()
        to_evaluate &= (model_fill >= 1) | (stuck & (model_fill >= retriever_fill))
        to_retrieve &= (retriever_fill >= 1) | (stuck & (model_fill < retriever_fill))

        def take(waiting: jax.Array, size: int) -> _Chunk:
            (row,) = jnp.nonzero(waiting, size=size, fill_value=0)
            real = jnp.arange(size) < waiting.sum()
            members = jnp.where(real[:, None], sets[row], EMPTY)
            return _Chunk(jnp.where(real, order[row], batch), slot[row], members, real.any())

        fits = tokens <= chunks.tokens
        table = _evaluate(table, take(to_evaluate & fits, chunks.sets), problem)
        table = _retrieve(table, take(to_retrieve, chunks.queries), problem, config)
        return states, table, left.any()

    carry = jax.lax.while_loop(lambda carry: carry[2], turn, (states, table, jnp.bool_(True)))
    return carry[:2]


def candidates(
    problem: Problem, seeds: Seeds, sets: Int[Array, "R S"], intent: PyTree, k: int
) -> tuple[Float[Array, "R K"], Int[Array, "R K"]]:
    """Latent expansion: scores and ids for each set, given its seed's row."""
    constraint, mask = problem.constraint, None
    if constraint is not None:
        room = seeds.limit - (sets != EMPTY).sum(1)
        states = jax.vmap(constraint.state)(sets, room, seeds.rules)
        mask = Mask(Partial(type(constraint).allows, constraint), states)
    return problem.retriever.top_k(intent, k, sets, mask, seeds.bias)


def work_done(table: TranspositionTable) -> Work:
    """Counts the requests served, from table [B, ...]."""
    evaluated = table.stage >= EVALUATED
    tokens = jnp.where(evaluated, (table.members != EMPTY).sum(1) + 1, 0)
    return Work(evaluated.sum(1), tokens.sum(1), (table.stage == RETRIEVED).sum(1))


class _Chunk(NamedTuple):
    seed: Int[Array, "R"]  # B in unused rows, where no update reaches
    slot: Int[Array, "R"]
    sets: Int[Array, "R S"]
    due: Bool[Array, ""]  # whether any row is used

    def rows(self, per_seed: PyTree) -> PyTree:
        return jax.tree.map(lambda leaf: leaf.at[self.seed].get(mode="clip"), per_seed)

    def load(self, field: PyTree) -> PyTree:
        return jax.tree.map(lambda leaf: leaf.at[self.seed, self.slot].get(mode="clip"), field)

    def store(self, table: TranspositionTable, **fields: PyTree) -> TranspositionTable:
        def put(leaf: Array, new: Array | int) -> Array:
            return leaf.at[self.seed, self.slot].set(new, mode="drop")

        updated = {name: jax.tree.map(put, getattr(table, name), x) for name, x in fields.items()}
        return table._replace(**updated)


@jax.jit  # so that the model is traced once, for its shapes and for the loop
def _apply(model: Model, sets: Int[Array, "R S"], context: PyTree) -> PyTree:
    output = model(sets, context)
    return tuple(output) if isinstance(output, tuple | list) else output


def _intent_shapes(problem: Problem, chunks: Chunks) -> PyTree:
    """Of one set, as the model gives it."""
    rows = jnp.zeros(chunks.sets, jnp.int32)
    sets, context = jax.tree.map(lambda x: x[rows], (problem.seeds.items, problem.seeds.context))
    try:
        output = jax.eval_shape(_apply, problem.model, sets.astype(jnp.int32), context)
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise TypeError(
            "the model cannot be traced: write it with jax.numpy, on JAX arrays, with no Python "
            "branch on their values, or wrap it in jax.pure_callback"
        ) from error
    shapes = jax.tree.map(lambda x: x.shape, output)
    is_batched = all(x.shape[:1] == (chunks.sets,) for x in jax.tree.leaves(output))
    if (
        not isinstance(output, tuple)
        or len(output) != 2
        or shapes[0] != (chunks.sets,)
        or not is_batched
    ):
        raise ValueError(
            f"for sets of shape {sets.shape} the model must return values of shape "
            f"({chunks.sets},) and intents of shape ({chunks.sets}, ...), and not {shapes}"
        )
    intent = output[1]
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], jnp.float32), intent)


def _evaluate(table: TranspositionTable, chunk: _Chunk, problem: Problem) -> TranspositionTable:
    blank = jax.tree.map(jnp.zeros_like, chunk.load((table.value, table.intent)))

    def ask() -> PyTree:
        output = _apply(problem.model, chunk.sets, chunk.rows(problem.seeds.context))
        chex.assert_trees_all_equal_shapes(output, blank)
        return jax.tree.map(lambda x: x.astype(jnp.float32), output)

    # Only the chunk passes through the branch: XLA would copy the whole table.
    value, intent = jax.lax.cond(chunk.due, ask, lambda: blank)
    return chunk.store(table, stage=EVALUATED, value=value, intent=intent)


def _retrieve(
    table: TranspositionTable, chunk: _Chunk, problem: Problem, config: Config
) -> TranspositionTable:
    intent = chunk.load(table.intent)
    shape = (len(chunk.sets), config.candidates)

    def ask() -> tuple[jax.Array, jax.Array]:
        seeds = chunk.rows(problem.seeds)
        similarity, pool = candidates(problem, seeds, chunk.sets, intent, config.candidates)
        return pool, jax.nn.softmax(similarity / config.prior_temperature, where=pool != EMPTY)

    pool, prior = jax.lax.cond(
        chunk.due, ask, lambda: (jnp.zeros(shape, jnp.int32), jnp.zeros(shape))
    )
    return chunk.store(table, stage=RETRIEVED, pool=pool, prior=prior)
