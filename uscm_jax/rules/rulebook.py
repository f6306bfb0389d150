"""Wearability and a shop's rules, turned into a constraint for the search.

Axes: N items, G places in a look, B seeds.
"""

import collections
import copy
import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import jax
import numpy as np
from jaxtyping import Bool, Int

import mcts
from data_pipeline.catalog import roles
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES, CODE, category_code
from data_pipeline.catalog.columns import PHOTO_DIGEST
from data_pipeline.catalog.labels import first_alike, first_rows
from data_pipeline.catalog.roles import CATEGORY_OF, PLACE
from data_pipeline.outfits.sets import EMPTY, padded
from mcts.quotas import ANY
from uscm_jax.rules import eligibility
from uscm_jax.rules.budget import costs
from uscm_jax.rules.options import Rules
from uscm_jax.rules.status import Status

_least_cost = jax.jit(mcts.Quotas.least_cost)


class Plan(NamedTuple):
    """One way to dress a seed."""

    tags: tuple[int, ...]
    kind: int  # of look
    barred: int  # the marks that the seed and the kind keep out
    wanted: tuple[int, ...] = ()  # places to fill beside the core


class Rulebook:
    """The rules as they apply to one catalogue."""

    def __init__(self, catalog: Catalog, rules: Rules) -> None:
        self.catalog, self.rules = catalog, rules
        eligible = eligibility.eligible(catalog, rules)
        self.places = roles.of_each(roles.place_of, catalog.garments)
        tags, self._audiences = eligibility.tags(catalog, rules)
        cost, self.budget, self._unit = costs(catalog, rules.budget)
        marks, self.bars = eligibility.marks(catalog, rules)
        bars = self.bars if rules.apart else None
        self.quotas = mcts.Quotas(
            self.places,
            _kinds(catalog, self.places),
            eligible,
            tags,
            cost,
            marks,
            bars,
            _twins(catalog, self.places),
        )
        shown = ~catalog.is_external & ~catalog.flawed
        self.in_catalogue: Bool[np.ndarray, "G"] = np.isin(
            np.arange(len(PLACE)), self.places[shown]
        )
        is_banned = CODE["shoes"] in (category_code(name, "ban") for name in rules.ban)
        self.wants_shoes = bool(self.in_catalogue[PLACE["shoes"]]) and not is_banned
        self._plans = functools.cache(self._plans_of)
        self._values: dict[Plan, mcts.QuotaRules] = {}

    @functools.cached_property
    def on_device(self) -> mcts.Quotas:
        return jax.device_put(self.quotas)

    def without(self, products: Bool[np.ndarray, "N"]) -> Self:
        """With these products no longer available."""
        other = copy.copy(self)
        available = self.quotas.available & ~products
        other.quotas = self.quotas._replace(available=available)
        other._values = {}
        vars(other).pop("on_device", None)
        return other

    def plan_of(self, items: Sequence[int]) -> Plan:
        """Of an outfit as it is. In each column its tag is the commonest; of equals, the first."""
        tags, kinds, barred = self._traits(items)
        return Plan(tags, kinds[-1], barred | 1 << kinds[-1])

    def plans(self, seed: Sequence[int]) -> list[Plan]:
        """Those to try for a seed: a unisex one may go with any audience, one at a time."""
        return self._plans(*self._traits(seed))

    def for_seeds(self, plans: Sequence[Plan]) -> mcts.QuotaRules:
        """[B, ...]."""
        numbers = {plan: number for number, plan in enumerate(dict.fromkeys(plans))}
        rows = [numbers[plan] for plan in plans]
        return jax.tree.map(lambda *each: np.stack(each)[rows], *map(self._values_of, numbers))

    def why_not(self, seed: Sequence[int], plan: Plan, max_items: int) -> tuple[Status, str]:
        """The status, and its message, of a seed that the search could not complete."""
        values = self._values_of(plan)
        budget = self.rules.budget
        if budget is not None and (spent := self.quotas.cost[list(seed)].sum()) > self.budget:
            status = Status.SEED_UNPRICED if np.isinf(spent) else Status.SEED_OVER_BUDGET
            return status.told(budget=budget)
        assert values.offers is not None
        counts = np.bincount(self.places[list(seed)], minlength=len(PLACE))
        gone = np.isinf(values.offers.cost[:, 0])

        def obstacles(template: np.ndarray) -> tuple[np.integer, ...]:
            missing = template > counts
            clashes = missing & ~roles.MIXES[:, missing | (counts > 0)].all(1)
            return (
                clashes.sum(),
                (missing & gone).sum(),
                missing.sum(),
                (missing & ~self.in_catalogue).sum(),
            )

        template = min(values.templates, key=obstacles)
        missing = template > counts
        if obstacles(template)[0]:
            return Status.CANNOT_BE_WORN.told()
        if (absent := missing & ~np.isin(CATEGORY_OF, CATEGORY_OF[self.in_catalogue])).any():
            return Status.NOT_IN_CATALOGUE.told(categories=_names(absent, "or"))
        if (missing & gone).any():
            return Status.NONE_LEFT.told(categories=_names(missing & gone, "or"))
        if len(seed) + missing.sum() > max_items:
            return Status.NO_ROOM.told(categories=_names(missing, "and"), max_items=max_items)
        size = f" of {self.rules.min_items} items" * (values.least is not None)
        return (Status.OVER_BUDGET if budget else Status.NO_LOOK).told(size=size, budget=budget)

    def least_price(self, seed: Sequence[int], max_items: int) -> float | None:
        """The lowest budget under which the seed has a look."""
        items = padded([seed], max_items)[0]
        least = min(
            float(_least_cost(self.on_device, items, max_items - len(seed), self._values_of(plan)))
            for plan in self.plans(seed)
        )
        return round(least * self._unit, 3) if np.isfinite(least) else None

    def _traits(self, items: Sequence[int]) -> tuple[tuple[int, ...], tuple[int, ...], int]:
        items = [item for item in items if item != EMPTY]
        if len(items) == 1:  # as in nearly every seed of a large job
            tags = tuple(self.quotas.tags[items[0]].tolist())
        else:
            columns = self.quotas.tags[items].T.tolist()
            held = (collections.Counter(tag for tag in column if tag != ANY) for column in columns)
            tags = tuple(max(counts, key=counts.__getitem__, default=ANY) for counts in held)
        kinds = roles.kinds_for(tuple(self.catalog.garments[item] for item in items))
        return tags, kinds, int(np.bitwise_or.reduce(self.bars[items])) if self.rules.apart else 0

    def _plans_of(self, tags: tuple[int, ...], kinds: tuple[int, ...], barred: int) -> list[Plan]:
        def includes(wider: tuple[int, ...], audience: tuple[int, ...]) -> bool:
            return all(own in (ANY, tag) for own, tag in zip(wider, audience, strict=False))

        suited = [audience for audience in self._audiences if includes(tags, audience)]
        # An audience without a gender is searched only where no gendered one includes it.
        exact = [x for x in suited if not any(x != y and includes(x, y) for y in suited)]
        whole = [(*audience, *tags[len(audience) :]) for audience in exact] or [tags]
        return [Plan(each, kind, barred | 1 << kind) for each in whole for kind in kinds]

    def _values_of(self, plan: Plan) -> mcts.QuotaRules:
        if plan not in self._values:
            offers = self.quotas.offers(len(PLACE), int(roles.MOST.max()), plan.tags, plan.barred)
            least = np.int32(self.rules.min_items) if self.rules.min_items > 2 else None
            self._values[plan] = mcts.QuotaRules(
                roles.MOST,
                self._templates(plan),
                roles.MIXES,
                offers,
                least,
                self.budget,
                np.array(plan.tags, np.int32),
                np.int32(plan.barred),
            )
        return self._values[plan]

    def _templates(self, plan: Plan) -> Int[np.ndarray, "P G"]:
        templates = roles.KINDS[plan.kind].templates(self.wants_shoes)
        templates[:, list(plan.wanted)] = 1
        for name in self.rules.require:
            places = np.isin(CATEGORY_OF, CATEGORIES[category_code(name, "require")])
            usual = PLACE["top"] if places[PLACE["top"]] else places.argmax()
            templates[~(templates[:, places] > 0).any(1), usual] = 1
        return templates


def _kinds(catalog: Catalog, places: Int[np.ndarray, "N"]) -> Int[np.ndarray, "N"]:
    """Hoops and studs are two subcategories, and one look has room for only one of them."""
    names: dict[str, int] = {}
    garments = roles.of_each(
        lambda x: EMPTY if x.is_general else names.setdefault(x.name, len(names)), catalog.garments
    )
    by_garment = (roles.MOST[places] > 1) & (garments != EMPTY)
    return first_rows(places, np.where(by_garment, len(places) + garments, catalog.kinds))


def _twins(catalog: Catalog, places: Int[np.ndarray, "N"]) -> Int[np.ndarray, "N"] | None:
    """Equal for a product that stands under two ids. Within one place, its kind says so already."""
    first = first_alike(catalog.column(PHOTO_DIGEST))
    return np.int32(first) if (places[first] != places).any() else None


def _names(places: Bool[np.ndarray, "G"], joint: str) -> str:
    return f" {joint} ".join(name for name in CATEGORIES if name in CATEGORY_OF[places])
