"""Wearability and a shop's rules, turned into a constraint for the search."""

import collections
import copy
import functools
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Float, Int

import mcts
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES, CODE, category_code
from data_pipeline.compute.blocks import in_blocks
from data_pipeline.outfits.sets import EMPTY
from mcts.quotas import ANY, Offers, QuotaState
from uscm_jax.rules import eligibility
from uscm_jax.rules.options import Rules
from uscm_jax.rules.status import Status

CORES = (("tops", "bottoms", "shoes"), ("all-body", "shoes"))
CLASHES = (("all-body", "tops"), ("all-body", "bottoms"))
MOST = dict.fromkeys(CATEGORIES, 1) | {"tops": 2, "jewellery": 2, "accessories": 2, "other": 0}
PLENTY, SCARCITY = 16, 0.7  # products of a category; logits for each halving below that
EXACT = 2**23  # float32 adds whole numbers up to twice this without rounding

Tags = tuple[int, ...]


class Rulebook:
    """The rules as they apply to one catalogue."""

    def __init__(self, catalog: Catalog, rules: Rules) -> None:
        self.catalog, self.rules = catalog, rules
        self.eligible = eligibility.eligible(catalog, rules)
        tags, self.audiences = eligibility.tags(catalog, rules)
        cost, budget = (None, None) if rules.budget is None else _costs(catalog, rules.budget)
        self.quotas = mcts.Quotas(catalog.categories, catalog.kinds, self.eligible, tags, cost)

        self.in_catalogue = (
            np.bincount(
                catalog.categories[~catalog.is_external & ~catalog.flawed], minlength=len(CODE)
            )
            > 0
        )
        templates = np.array([[name in core for name in CATEGORIES] for core in CORES], np.int32)
        banned = [category_code(name, "ban") for name in rules.ban]
        templates[:, CODE["shoes"]] = (
            self.in_catalogue[CODE["shoes"]] and CODE["shoes"] not in banned
        )
        templates[:, [category_code(name, "require") for name in rules.require]] = 1
        mixes = np.ones((len(CATEGORIES),) * 2, bool)
        for one, other in CLASHES:
            mixes[CODE[one], CODE[other]] = mixes[CODE[other], CODE[one]] = False
        most = np.array([MOST[name] for name in CATEGORIES], np.int32)
        least = np.int32(rules.min_items) if rules.min_items > 2 else None
        self.values = mcts.QuotaRules(most, templates, mixes, least=least, budget=budget)
        self._offers: dict[Tags, Offers] = {}
        self._scarcities: dict[Tags, np.ndarray] = {}

    def without(self, products: np.ndarray) -> "Rulebook":
        """With the products that are marked [N] no longer available."""
        other = copy.copy(self)
        available = self.quotas.available & ~products
        other.quotas, other._offers = self.quotas._replace(available=available), {}
        return other

    def tags_of(self, items: Sequence[int] | np.ndarray) -> Tags:
        """In each column, the commonest value among the items; of equals, the first."""
        columns = self.quotas.tags[[item for item in items if item != EMPTY]].T.tolist()
        held = (collections.Counter(tag for tag in column if tag != ANY) for column in columns)
        return tuple(max(counts, key=counts.__getitem__, default=ANY) for counts in held)

    def plans(self, seed: Sequence[int]) -> list[Tags]:
        """The tags to try for a seed: a unisex one may go with any audience, one at a time."""
        tags = self.tags_of(seed)
        suited = [
            x
            for x in self.audiences
            if all(own in (ANY, tag) for own, tag in zip(tags, x, strict=False))
        ]
        # An audience without a gender is searched only where no gendered one includes it.
        exact = [
            x
            for x in suited
            if not any(
                x != y and all(a in (ANY, b) for a, b in zip(x, y, strict=True)) for y in suited
            )
        ]
        return [(*audience, *tags[len(audience) :]) for audience in exact] or [tags]

    def for_seeds(self, tags: Sequence[Tags]) -> mcts.QuotaRules:
        count = len(tags)
        shared = jax.tree.map(lambda x: np.broadcast_to(x, (count, *x.shape)), self.values)
        offers = Offers(*map(np.stack, zip(*map(self._offers_for, tags), strict=True)))
        return shared._replace(offers=offers, tags=np.array(tags, np.int32).reshape(count, -1))

    def scarcity(self, tags: Sequence[Tags]) -> Float[np.ndarray, "B C"]:
        """What more an optional piece must gain, where its category has few to choose from.

        The best of three hats is seldom good, and would stand in look after look. Stock is left
        out, so that a sale changes no other look.
        """
        return np.stack([self._scarcity_for(each) for each in tags])

    def additions(self, sets: Int[np.ndarray, "R S"], categories: np.ndarray) -> mcts.Mask:
        """What may be suggested for sets [R, S]: items of their categories [R], or any that can
        be worn with a set whose category is EMPTY."""
        return self._mask(sets, categories, np.full(len(sets), EMPTY, np.int32))

    def replacements(
        self, rest: Int[np.ndarray, "R S"], leaving: Int[np.ndarray, "R"]
    ) -> mcts.Mask:
        """What may join sets [R, S] in place of the items [R] that have left them."""
        return self._mask(rest, self.catalog.categories[leaving], leaving)

    def admits(self, items: Sequence[int], choices: np.ndarray) -> np.ndarray:
        """[K] which of the user's own choices [K] the shop's rules let join the items."""
        quotas = self.quotas
        allowed = quotas.fits(self.tags_of(items), choices)
        if quotas.cost is None:
            return allowed
        return allowed & (
            quotas.cost[choices] + quotas.cost[list(items)].sum() <= self.values.budget
        )

    def why_not(self, seed: Sequence[int], tags: Tags, max_items: int) -> tuple[Status, str]:
        """The status, and its message, of a seed that the search could not complete."""
        values, budget = self.values, self.rules.budget
        if budget is not None and (spent := self.quotas.cost[list(seed)].sum()) > values.budget:
            status = Status.SEED_UNPRICED if np.isinf(spent) else Status.SEED_OVER_BUDGET
            return status.told(budget=budget)
        counts = np.bincount(self.catalog.categories[list(seed)], minlength=len(CATEGORIES))
        gone = np.isinf(self._offers_for(tags).cost[:, 0])

        def obstacles(template: np.ndarray) -> tuple[np.integer, ...]:
            missing, clashes = template > counts, ~values.mixes[:, counts + template > 0].all(1)
            return (missing & clashes).sum(), (missing & gone).sum(), missing.sum()

        template = min(values.templates, key=obstacles)
        missing = template > counts
        if obstacles(template)[0]:
            return Status.CANNOT_BE_WORN.told()
        if (absent := missing & ~self.in_catalogue).any():
            return Status.NOT_IN_CATALOGUE.told(categories=_names(absent, "or"))
        if (missing & gone).any():
            return Status.NONE_LEFT.told(categories=_names(missing & gone, "or"))
        if len(seed) + missing.sum() > max_items:
            return Status.NO_ROOM.told(categories=_names(missing, "and"), max_items=max_items)
        size = f" of {self.rules.min_items} items" * (values.least is not None)
        return (Status.OVER_BUDGET if budget else Status.NO_LOOK).told(size=size, budget=budget)

    @functools.cached_property
    def _on_device(self) -> mcts.Quotas:
        return jax.device_put(self.quotas)

    def _scarcity_for(self, tags: Tags) -> Float[np.ndarray, "C"]:
        if tags not in self._scarcities:
            shown = self.quotas._replace(available=~self.catalog.flawed & ~self.catalog.is_external)
            categories = self.catalog.categories[shown.fits(tags, np.arange(len(self.catalog)))]
            halvings = np.ceil(
                np.log2(PLENTY / np.clip(np.bincount(categories, minlength=len(CODE)), 1, PLENTY))
            )
            is_optional = ~np.isin(CATEGORIES, [name for core in CORES for name in core])
            self._scarcities[tags] = (SCARCITY * halvings * is_optional).astype(np.float32)
        return self._scarcities[tags]

    def _offers_for(self, tags: Tags) -> Offers:
        if tags not in self._offers:
            self._offers[tags] = self.quotas.offers(len(CATEGORIES), max(MOST.values()), tags)
        return self._offers[tags]

    def _mask(
        self, sets: Int[np.ndarray, "R S"], categories: np.ndarray, leaving: Int[np.ndarray, "R"]
    ) -> mcts.Mask:
        rules = self.for_seeds([self.tags_of(each) for each in np.column_stack([sets, leaving])])
        rows = rules, sets, categories, leaving
        states = in_blocks(lambda block: _state(self._on_device, *block), rows, 64)
        return mcts.Mask(Partial(mcts.Quotas.allows, self._on_device), states)


def _costs(catalog: Catalog, budget: float) -> tuple[np.ndarray, np.float32]:
    """Prices [N] and the budget in whole units, rounded so that no look can exceed it."""
    priced, thousandths = ~np.isnan(catalog.prices), math.floor(round(budget * 1000, 3))
    amounts = np.ceil(np.round(np.where(priced, catalog.prices, 0) * 1000, 3))
    common = int(np.gcd.reduce(np.minimum(amounts, 2**53).astype(np.int64))) or 1
    unit = common * max(1, math.ceil(thousandths / common / EXACT))
    unknown = np.where(catalog.is_external, 0, np.inf)  # a piece from outside is owned already
    return np.where(priced, np.ceil(amounts / unit), unknown).astype(np.float32), np.float32(
        thousandths // unit
    )


def _names(mask: np.ndarray, joint: str) -> str:
    return f" {joint} ".join(name for name, wanted in zip(CATEGORIES, mask, strict=True) if wanted)


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, 0, 0, 0, 0))
def _state(
    quotas: mcts.Quotas,
    rules: mcts.QuotaRules,
    items: jax.Array,
    category: jax.Array,
    leaving: jax.Array,
) -> QuotaState:
    """A category that is asked for is open whatever the outfit holds: the user wants options.

    A replacement keeps the kinds apart too, and may always cost what the item that left did.
    """
    anything = rules._replace(templates=jnp.zeros_like(rules.templates), least=None)
    state, asked, swaps = (
        quotas.state(items, jnp.int32(1), anything),
        category != EMPTY,
        leaving != EMPTY,
    )
    own = jnp.where(swaps & (rules.most[category] == 0), 0, 1 << category)
    state = state._replace(
        groups=jnp.where(asked, own, state.groups),
        kinds=jnp.where(asked & ~swaps, EMPTY, state.kinds),
    )
    if state.ceilings is None:
        return state
    freed = jnp.where(swaps & jnp.isfinite(quotas.cost[leaving]), quotas.cost[leaving], -1)
    ceiling = jnp.maximum(quotas.spare(items, rules), freed)
    return state._replace(
        ceilings=state.ceilings._replace(cost=jnp.full_like(state.ceilings.cost, ceiling))
    )
