"""How stylists combine categories, whatever the items are.

Negatives keep their real twins' categories, so a value head cannot learn that a look needs
shoes and seldom has two tops. This is a Potts model of category counts [..., C] that can.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from data_pipeline.catalog.categories import CATEGORIES
from data_pipeline.outfits.sets import EMPTY

LEVELS = 3
PRIOR = 1.0  # strength of the pull to 0, in outfits


def category_counts(sets: Any, categories: Any) -> Any:
    """[..., C] from sets [..., S] and categories [N], in NumPy or in JAX."""
    names = np.arange(len(CATEGORIES)).reshape(*(1,) * sets.ndim, -1)
    return ((categories[sets][..., None] == names) & (sets != EMPTY)[..., None]).sum(-2)


def reached(counts: Int[Any, "... C"]) -> Any:
    """[..., C, LEVELS] a first item, a second, and the number of further ones."""
    return jnp.stack([counts >= 1, counts >= 2, jnp.maximum(counts - 2, 0)], -1).astype(jnp.float32)


class CategoryPrior(NamedTuple):
    levels: Float[Any, "C LEVELS"]  # the weight of each level that is `reached`
    pairs: Float[Any, "C C"]  # the weight of two categories meeting; above the diagonal

    def log_prob(self, counts: Int[Any, "... C"]) -> jax.Array:
        """[...] the log-probability of the counts, up to a constant."""
        levels = reached(counts)
        held = levels[..., 0]
        meetings = (held @ jnp.triu(self.pairs, 1) * held).sum(-1)
        return jnp.tensordot(levels, self.levels, 2) + meetings

    def gains(self, counts: jax.Array) -> jax.Array:
        """[R, C] what one more item of each category would add to `log_prob` of counts [R, C]."""
        grown = counts[:, None] + jnp.eye(counts.shape[1], dtype=counts.dtype)[None]
        return self.log_prob(grown) - self.log_prob(counts)[:, None]

    @classmethod
    def fit(cls, counts: np.ndarray) -> Self:
        """By pseudo-likelihood: each category's count is predicted from the others'."""
        from scipy.optimize import minimize

        kinds, weights = np.unique(np.minimum(counts, LEVELS), axis=0, return_counts=True)
        size = len(CATEGORIES)
        is_own = np.eye(size, dtype=bool)[None, :, None]
        options = np.where(is_own, np.arange(LEVELS + 1)[:, None], kinds[:, None, None])

        def prior(flat: Any) -> CategoryPrior:
            return cls(*jnp.split(flat.reshape(size, -1), [LEVELS], axis=1))

        @jax.jit
        @jax.value_and_grad
        def loss(flat: jax.Array, options: jax.Array) -> jax.Array:
            chances = jax.nn.log_softmax(prior(flat).log_prob(options))
            fits = jnp.take_along_axis(chances, kinds[..., None], -1).sum((1, 2))
            return (PRIOR / 2 * flat @ flat - weights @ fits) / len(counts)

        def objective(flat: np.ndarray) -> Any:
            return jax.tree.map(np.float64, loss(flat, options))

        best = minimize(objective, np.zeros(size * (LEVELS + size)), jac=True, method="L-BFGS-B")
        return jax.tree.map(np.asarray, prior(best.x))
