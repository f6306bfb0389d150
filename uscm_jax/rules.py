"""Wearability, turned into a constraint for the search."""

import functools
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

import mcts
from data_pipeline.catalog import Catalog
from data_pipeline.categories import CATEGORIES, CODE
from data_pipeline.outfits import EMPTY
from uscm_jax.index import in_blocks
from uscm_jax.suggestion import Openings

CORES = (("tops", "bottoms", "shoes"), ("all-body", "shoes"))
CLASHES = (("all-body", "tops"), ("all-body", "bottoms"))
MOST = dict.fromkeys(CATEGORIES, 1) | {"tops": 2, "jewellery": 2, "accessories": 2, "other": 0}


@dataclass(frozen=True)
class Wearability:
    """The rules as they apply to one catalogue."""

    constraint: mcts.Quotas
    values: mcts.QuotaRules
    categories: np.ndarray  # [N]

    @classmethod
    def of(cls, catalog: Catalog) -> "Wearability":
        stocked = np.bincount(catalog.categories, minlength=len(CATEGORIES)) > 0
        recipes = np.array([[name in core for name in CATEGORIES] for core in CORES], np.int32)
        recipes[:, CODE["shoes"]] = stocked[CODE["shoes"]]
        mixes = np.ones((len(CATEGORIES),) * 2, bool)
        for one, other in CLASHES:
            mixes[CODE[one], CODE[other]] = mixes[CODE[other], CODE[one]] = False
        most = np.array([MOST[name] for name in CATEGORIES], np.int32) * stocked
        constraint = jax.device_put(mcts.Quotas(catalog.categories, catalog.kinds))
        return cls(constraint, mcts.QuotaRules(most, recipes, mixes), catalog.categories)

    @property
    def asks_for_shoes(self) -> bool:
        return bool(self.values.most[CODE["shoes"]])

    def for_seeds(self, count: int) -> mcts.QuotaRules:
        return jax.tree.map(
            lambda value: np.broadcast_to(value, (count, *value.shape)), self.values
        )

    def openings(self, sets: np.ndarray, categories: np.ndarray) -> Openings:
        """What may be suggested for sets [R, S]: items of their categories [R], or any that can
        be worn with a set whose category is EMPTY."""
        states = functools.partial(_states, self.constraint, self.values)
        found = in_blocks(lambda rows: states(*rows), (sets, categories), 64)
        return Openings(Partial(mcts.Quotas.allows, self.constraint), found)

    def stand_ins(self, rest: np.ndarray, leaving: np.ndarray) -> Openings:
        """What may join sets [R, S] in place of the items [R] that have left them."""
        category = self.categories[leaving]
        bits = np.where(self.values.most[category] > 0, 1 << category, 0).astype(np.int32)
        kinds = np.where(rest != EMPTY, np.asarray(self.constraint.kind)[rest], EMPTY)
        return Openings(Partial(mcts.Quotas.allows, self.constraint), (bits, kinds))

    def why_unwearable(self, look: np.ndarray, max_items: int) -> str:
        """The status of a look [S] that the search could not complete."""
        counts = np.bincount(self.categories[look[look != EMPTY]], minlength=len(CATEGORIES))
        clashes = ~self.values.mixes[:, counts > 0].all(1)

        def cost(missing: np.ndarray) -> tuple[int, ...]:
            return (
                (missing & clashes).sum(),
                (missing & (self.values.most == 0)).sum(),
                missing.sum(),
            )

        missing = min(self.values.recipes > counts, key=cost)
        if (absent := missing & (self.values.most == 0)).any():
            return f"no {_names(absent, 'or')} in the catalogue"
        return f"no room for {_names(missing, 'and')} within {max_items} items"


def _names(mask: np.ndarray, joint: str) -> str:
    return f" {joint} ".join(name for name, wanted in zip(CATEGORIES, mask, strict=True) if wanted)


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, None, 0, 0))
def _states(
    quotas: mcts.Quotas, rules: mcts.QuotaRules, items: jax.Array, category: jax.Array
) -> tuple:
    """A category that is asked for is open whatever the outfit holds: the user wants options."""
    no_core = rules._replace(recipes=jnp.zeros_like(rules.recipes))
    open_groups, kinds = quotas.state(items, jnp.int32(1), no_core)
    asked = category != EMPTY
    return jnp.where(asked, 1 << category, open_groups), jnp.where(asked, EMPTY, kinds)
