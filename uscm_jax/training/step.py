"""The training state, and one jitted step over the device mesh."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax.traverse_util import flatten_dict, unflatten_dict
from jax.sharding import NamedSharding
from jaxtyping import Array, Int, PyTree

from data_pipeline.compute.compiling import compiled
from uscm_jax.core import devices
from uscm_jax.models.base import Batch, Items, OutfitModel
from uscm_jax.runs.recipe import Recipe

Seed = Int[Array, ""]  # traced, so that runs over several seeds share their programs


class State(NamedTuple):
    step: Int[Array, ""]  # steps taken
    variables: PyTree  # params, and any statistics and batch_stats
    optimiser: PyTree


def one_cycle(steps: int, peak: float, warm_up: float) -> optax.Schedule:
    """PyTorch's OneCycleLR. Each half gets a step at least, since an empty one gives NaN."""
    rising = max(1, round(warm_up * steps))
    steps = max(steps, rising + 1)
    return optax.cosine_onecycle_schedule(steps, peak, pct_start=(rising + 0.5) / steps)


def schedule_of(recipe: Recipe, steps: int) -> optax.Schedule:
    if recipe.optimiser == "adamw":
        return one_cycle(steps, recipe.learning_rate, recipe.warm_up)
    # MCN's rate falls to a fifth after every 10 of its 50 epochs.
    return optax.exponential_decay(recipe.learning_rate, -(-steps // 5), 0.2, staircase=True)


def optimiser_of(recipe: Recipe, steps: int) -> optax.GradientTransformation:
    schedule = schedule_of(recipe, steps)
    if recipe.optimiser == "adamw":
        return optax.adamw(schedule, weight_decay=recipe.weight_decay)
    return optax.chain(optax.add_decayed_weights(recipe.weight_decay), optax.sgd(schedule, 0.9))


class Stepper:
    """A recipe's compiled functions. The state is whole on each device; batches are split."""

    def __init__(self, recipe: Recipe, steps: int, tokens: int) -> None:
        self.model: OutfitModel = recipe.blended
        self.tokens = tokens
        self.optimiser = optimiser_of(recipe, steps)
        jit = functools.partial(
            compiled, out_shardings=NamedSharding(devices.mesh(), devices.WHOLE)
        )
        self.start = jit(self._start)
        self.advance = jit(self._advance, donate_argnames="state")

    def _start(
        self, seed: Seed, statistics: PyTree, known: PyTree, items: Items, batch: Batch
    ) -> State:
        key = jax.random.key(seed)
        given = {"statistics": statistics} if statistics else {}
        _, variables = self.model.apply(
            given,
            self._rows(statistics, items, batch),
            batch,
            self.tokens,
            method="losses",
            rngs={"params": key, "dropout": key},
            mutable=True,
        )
        known = flatten_dict(known)
        variables = unflatten_dict(
            {at: known.get(at, x) for at, x in flatten_dict(variables).items()}
        )
        return State(jnp.int32(0), variables, self.optimiser.init(variables["params"]))

    def _advance(
        self, seed: Seed, state: State, items: Items, batches: Batch, count: jax.Array
    ) -> tuple[State, dict[str, jax.Array]]:
        """Steps through the first `count` of the stacked batches, and returns their mean losses.

        Every call pays for dispatch and fresh working memory, which rival a small model's step.
        """
        step = jax.jit(self._step)  # traced once, for the shapes and for the loop

        def batch(number: jax.Array | int) -> Batch:
            return jax.tree.map(lambda stack: stack[:, number], batches)

        def take(number: jax.Array, carry: tuple[State, Any]) -> tuple[State, Any]:
            state, losses = step(seed, carry[0], items, batch(number))
            return state, jax.tree.map(lambda mean, loss: mean + loss / count, carry[1], losses)

        zeros = jax.tree.map(jnp.zeros_like, step.eval_shape(seed, state, items, batch(0))[1])
        return jax.lax.fori_loop(0, count, take, (state, zeros))

    def _step(
        self, seed: Seed, state: State, items: Items, batch: Batch
    ) -> tuple[State, dict[str, jax.Array]]:
        def loss(params: PyTree) -> tuple[Any, Any]:
            terms, moved = self.model.apply(
                state.variables | {"params": params},
                self._rows(state.variables.get("statistics"), items, batch),
                batch,
                self.tokens,
                method="losses",
                rngs={"dropout": jax.random.fold_in(jax.random.key(seed), state.step)},
                mutable=["batch_stats"],
            )
            return sum(jax.tree.leaves(terms)), (terms, moved)

        params = state.variables["params"]
        (total, (terms, moved)), grads = jax.value_and_grad(loss, has_aux=True)(params)
        updates, optimiser = self.optimiser.update(grads, state.optimiser, params)
        variables = state.variables | moved | {"params": optax.apply_updates(params, updates)}
        return State(state.step + 1, variables, optimiser), {"total": total, **terms}

    def _rows(self, statistics: PyTree, items: Items, batch: Batch) -> Items:
        rows = jax.tree.map(lambda column: column[batch.table], items)
        if batch.photos is None:
            return rows
        return rows._replace(features=self.model.standardise(statistics, batch.photos))
