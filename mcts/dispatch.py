"""The tree asks; the model answers in bulk.

Seeds do not move in lockstep. Each walks its own tree until it lacks an answer, then waits.
A queue is served when it fills a chunk, or when no seed can move, so the model and the library
see real requests only, packed across seeds.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import chex
import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from mcts.answers import EVALUATED, NOTHING, RETRIEVED, Answers, Request
from mcts.base import EMPTY, Chunks, Config, Model, Seeds, Work
from mcts.constraints import Constraint
from mcts.retrieval import Library, top_k

State = TypeVar("State")


class Problem(NamedTuple):
    """All that a search is given, as one pytree."""

    model: Model
    library: Library
    constraint: Constraint | None
    seeds: Seeds

    @classmethod
    def of(
        cls, model: Model, library: Library, constraint: Constraint | None, seeds: Seeds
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
        return cls(traced, library, constraint, seeds._replace(limit=limit))


def run(
    advance: Callable[[State, Answers, Seeds], tuple[State, Answers, Request, jax.Array]],
    states: State,
    slots: int,
    problem: Problem,
    config: Config,
    chunks: Chunks,
) -> tuple[State, Answers]:
    """Advances every seed until none has work left.

    Args:
        advance: moves one seed on, or leaves it as it is and makes a request. It also returns
            a measure of the seed's remaining work, which is 0 at the end.
        states: pytree of [B, ...] for `advance`.
        slots: the most sets that one seed can name.
        problem: the model, library, constraint and seeds.
        config: constants of the search.
        chunks: how many requests are served at once.
    """
    seeds = problem.seeds
    batch, places = seeds.items.shape
    if chunks.tokens <= places:
        raise ValueError(f"a chunk of {chunks.tokens} tokens cannot hold a set of {places}")
    width = problem.library.latents.shape[-1]
    answers = jax.vmap(lambda seed: Answers.start(seed, slots, width, config))(seeds.items)

    def turn(carry: tuple[State, Answers, jax.Array]) -> tuple[State, Answers, jax.Array]:
        states, answers, request, left = jax.vmap(advance)(*carry[:2], seeds)
        # Those with the most to do go first, so that all end together and chunks stay full.
        order = jnp.argsort(-left)
        stage, slot = request.stage[order], request.slot[order]
        sets = answers.members[order, :, slot]

        to_evaluate, to_retrieve = stage == EVALUATED, stage == RETRIEVED
        tokens = jnp.cumsum(jnp.where(to_evaluate, (sets != EMPTY).sum(1) + 1, 0))
        model_fill = jnp.maximum(tokens[-1] / chunks.tokens, to_evaluate.sum() / chunks.sets)
        library_fill = to_retrieve.sum() / chunks.queries
        stuck = ((request.stage != NOTHING) | (left == 0)).all()
        to_evaluate &= (model_fill >= 1) | (stuck & (model_fill >= library_fill))
        to_retrieve &= (library_fill >= 1) | (stuck & (model_fill < library_fill))

        def take(waiting: jax.Array, size: int) -> _Chunk:
            (row,) = jnp.nonzero(waiting, size=size, fill_value=0)
            real = jnp.arange(size) < waiting.sum()
            members = jnp.where(real[:, None], sets[row], EMPTY)
            return _Chunk(jnp.where(real, order[row], batch), slot[row], members, real.any())

        fits = tokens <= chunks.tokens
        answers = _evaluate(answers, take(to_evaluate & fits, chunks.sets), problem)
        answers = _retrieve(answers, take(to_retrieve, chunks.queries), problem, config)
        return states, answers, left.any()

    carry = jax.lax.while_loop(lambda carry: carry[2], turn, (states, answers, jnp.bool_(True)))
    return carry[:2]


def candidates(
    problem: Problem, seeds: Seeds, sets: jax.Array, intent: jax.Array, k: int
) -> tuple[jax.Array, jax.Array]:
    """Latent expansion: similarities and ids [R, k] for sets [R, S], each with its seed's row."""
    queries, constraint = intent if seeds.bias is None else intent + seeds.bias, problem.constraint
    if constraint is None:
        return top_k(problem.library, queries, k, sets)
    states = jax.vmap(constraint.state)(sets, seeds.limit - (sets != EMPTY).sum(1), seeds.rules)
    allows = Partial(type(constraint).allows, constraint)
    return top_k(problem.library, queries, k, sets, allows, states)


def work_done(answers: Answers) -> Work:
    """Counts the requests served, from answers [B, ...]."""
    evaluated = answers.stage >= EVALUATED
    tokens = jnp.where(evaluated, (answers.members != EMPTY).sum(1) + 1, 0)
    return Work(evaluated.sum(1), tokens.sum(1), (answers.stage == RETRIEVED).sum(1))


class _Chunk(NamedTuple):
    seed: jax.Array  # [R] B in unused rows, where no update reaches
    slot: jax.Array  # [R]
    sets: jax.Array  # [R, S]
    due: jax.Array  # [] whether any row is used

    def rows(self, per_seed: Any) -> Any:
        return jax.tree.map(lambda leaf: leaf.at[self.seed].get(mode="clip"), per_seed)

    def store(self, answers: Answers, **fields: Any) -> Answers:
        def put(name: str) -> jax.Array:
            return getattr(answers, name).at[self.seed, self.slot].set(fields[name], mode="drop")

        return answers._replace(**{name: put(name) for name in fields})


def _evaluate(answers: Answers, chunk: _Chunk, problem: Problem) -> Answers:
    blank = jnp.zeros(len(chunk.sets)), jnp.zeros((len(chunk.sets), answers.intent.shape[-1]))

    def ask() -> tuple[jax.Array, jax.Array]:
        value, intent = problem.model(chunk.sets, chunk.rows(problem.seeds.context))
        chex.assert_trees_all_equal_shapes((value, intent), blank)
        return value.astype(jnp.float32), intent.astype(jnp.float32)

    # Only the chunk passes through the branch: XLA would copy the whole store.
    value, intent = jax.lax.cond(chunk.due, ask, lambda: blank)
    return chunk.store(answers, stage=EVALUATED, value=value, intent=intent)


def _retrieve(answers: Answers, chunk: _Chunk, problem: Problem, config: Config) -> Answers:
    intent = answers.intent.at[chunk.seed, chunk.slot].get(mode="clip")
    shape = len(intent), config.candidates

    def ask() -> tuple[jax.Array, jax.Array]:
        seeds = chunk.rows(problem.seeds)
        similarity, pool = candidates(problem, seeds, chunk.sets, intent, config.candidates)
        return pool, jax.nn.softmax(similarity / config.prior_temperature, where=pool != EMPTY)

    pool, prior = jax.lax.cond(
        chunk.due, ask, lambda: (jnp.zeros(shape, jnp.int32), jnp.zeros(shape))
    )
    return chunk.store(answers, stage=RETRIEVED, pool=pool, prior=prior)
