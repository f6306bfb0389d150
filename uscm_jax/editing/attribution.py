"""Which items and pairs hold an outfit's score down, in arrays. Higher blame is worse.

Axes: R sets, S places in a set, K layers of comparison.
"""

import functools
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from data_pipeline.compute.compiling import compiled
from data_pipeline.outfits.sets import EMPTY
from uscm_jax.models.mcn import MCN
from uscm_jax.scoring.index import Index, by_size

Method = Literal["shortfall", "gradient", "removal"]
FEWEST_ITEMS = 3  # of two, each is as much to blame as the other


class Blame(NamedTuple):
    score: Float[np.ndarray, "R"]
    items: Int[np.ndarray, "R S"]  # -inf in empty places
    pairs: Float[Any, "R S S K"]  # symmetric


@dataclass(frozen=True)
class Attributor:
    """Blames by one of three methods.

    `gradient` is MCN's: minus the score's derivative by each similarity. That says what the score
    leans on, and not what is wrong, so `shortfall` multiplies the derivative by how far the
    similarity lies below the usual. Any model can say what it gains by an item's `removal`. Pairs
    are then scored on their own: removing two sound items only makes a wrong one count for more.
    """

    index: Index

    @property
    def methods(self) -> tuple[Method, ...]:
        """Those that the model allows, the default first."""
        return get_args(Method)[0 if isinstance(self.index.model, MCN) else 2 :]

    def blame(
        self, sets: Int[np.ndarray, "R S"], method: Method | None = None, pairs: bool = True
    ) -> Blame:
        """Of sets [R, S]. Without `pairs`, a method may save work and leave them out."""
        method = method or self.methods[0]
        if method in ("shortfall", "gradient"):
            found = self._by_gradient(sets, method == "shortfall")
        else:
            found = self._by_removal(sets, pairs)
        return found._replace(items=np.where(sets != EMPTY, found.items, -np.inf))

    def _by_gradient(self, sets: Int[np.ndarray, "R S"], shortfall: bool) -> Blame:
        count, places = sets.shape
        program = functools.partial(_gradients, self.index.model, shortfall, self.index.weights)
        score, items = np.zeros(count, np.float32), np.zeros((count, places), np.float32)
        pairs = None
        for chosen, part in by_size(program, sets):
            if pairs is None:
                pairs = np.zeros((count, places, places, part.pairs.shape[-1]), np.float32)
            held = slice(min(places, part.items.shape[1]))
            score[chosen], items[chosen, held] = part.score, part.items[:, held]
            pairs[chosen, held, held] = part.pairs[:, held, held]
        return Blame(score, items, pairs)

    def _by_removal(self, sets: Int[np.ndarray, "R S"], with_pairs: bool) -> Blame:
        row, place = np.nonzero(sets != EMPTY)
        rests = sets[row]
        rests[np.arange(len(row)), place] = EMPTY
        score, values = np.split(self.index.values(np.concatenate([sets, rests])), [len(sets)])
        gains = np.zeros(sets.shape, np.float32)
        gains[row, place] = values - score[row]
        return Blame(score, gains, self._mismatches(sets)[..., None] if with_pairs else None)

    def _mismatches(self, sets: Int[np.ndarray, "R S"]) -> np.ndarray:
        """[R, S, S] how far each pair, on its own, scores below the set's average pair."""
        present = sets != EMPTY
        exists = np.triu(present[:, :, None] & present[:, None], 1)
        row, one, other = np.nonzero(exists)
        scores = np.zeros(exists.shape, np.float32)
        scores[exists] = self.index.evaluate(
            np.column_stack([sets[row, one], sets[row, other]])
        ).value
        upper = (scores.mean((1, 2), where=exists, keepdims=True) - scores) * exists
        return upper + upper.swapaxes(1, 2)


@functools.partial(compiled, static_argnums=(0, 1))
def _gradients(model: MCN, shortfall: bool, weights: PyTree, sets: Int[Array, "*R S"]) -> Blame:
    variables, embedded = weights
    comparisons: Any = model.apply(variables, embedded, sets, method="compare")

    def predict(similarity: jax.Array) -> Any:
        changed = comparisons._replace(similarity=similarity)
        return model.apply(variables, changed, False, method="predict")

    score, pull_back = jax.vjp(predict, comparisons.similarity)
    (slope,) = pull_back(jnp.ones_like(score))
    blame = slope * model.apply(variables, comparisons, method="shortfall") if shortfall else -slope
    real = sets.shape[1]
    places = real + 5 * model.five_types
    matrix = jnp.zeros((len(sets), places, places, blame.shape[-1]))
    matrix = matrix.at[:, *np.triu_indices(places, 1)].set(blame)
    matrix += matrix.swapaxes(1, 2)
    return Blame(score, matrix.sum((2, 3))[:, :real], matrix[:, :real, :real])  # type: ignore[arg-type]
