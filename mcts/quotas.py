"""A constraint on the counts of a set's groups, which leaves the search no dead end.

Axes: G groups, P templates, L offers of a group, M tags, C ids in a chunk of the library.
In every mask, true means allowed.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from mcts.base import EMPTY

ANY = -1
"""A tag that fits every other."""
MOST_UNPOOLED = 256


class Offers(NamedTuple):
    """The cheapest kinds that each group has left. L is at least the largest of `most`."""

    cost: Float[Any, "G L"]  # rising; infinite where the group has no further kind
    kind: Int[Any, "G L"]


class QuotaRules(NamedTuple):
    """One seed's values for `Quotas`."""

    most: Int[Any, "G"]  # no item is added to a group that has this many
    templates: Int[Any, "P G"]  # a finished set has at least the counts of one; see `Quotas`
    mixes: Bool[Any, "G G"]  # symmetric; whether two groups may share a set
    offers: Offers | None = None  # from `Quotas.offers`; when absent, every group has plenty
    least: Int[Any, ""] = None  # the smallest finished set
    budget: Float[Any, ""] = None  # for all members' costs; needs `offers`
    tags: Int[Any, "M"] = None  # that an added item must have
    barred: Int[Any, ""] = None  # as bits, the marks that it must not have


class QuotaState(NamedTuple):
    """What may be added to one set."""

    groups: Int[Any, ""]  # as the bits of one number
    kinds: Int[Any, "S"]  # held already
    tags: Int[Any, "M"]
    barred: Int[Any, ""]
    ceilings: Offers | None  # [G, L] the most that an item of each kind may cost; last, any other
    identities: Int[Any, "S"] = None  # held already


class Quotas(NamedTuple):
    """Bounds on each group's count, with no kind twice, and perhaps a budget, stock and tags.

    An item is allowed only if some template can still be finished with the room, the offers and the
    money that are left, so a search never meets a dead end. That is exact provided that, of any
    two groups that do not mix, every template names one, keeps one out or gives one the count -1,
    so that it never fills a set up to `least`. Only added members' `bars` and identities are not
    foreseen. Members that already break a rule stay.
    """

    group: Int[Any, "N"]  # below G, which is at most 31
    kind: Int[Any, "N"]  # not negative; a kind lies within one group
    available: Bool[Any, "N"] = None
    tags: Int[Any, "N M"] = None
    cost: Float[Any, "N"] = None  # whole numbers keep the sums exact
    marks: Int[Any, "N"] = None  # bits
    bars: Int[Any, "N"] = None  # the marks that each item keeps out of its set
    identity: Int[Any, "N"] = None  # no set gains a second item of one, even in another group

    def offers(self, groups: int, depth: int, tags: Any = None, barred: Any = None) -> Offers:
        """For seeds with these tags. Runs on the host, on fields that are NumPy arrays."""
        ids = np.arange(len(self.group))
        ids = ids[np.asarray(self.fits(tags, barred, ids))]
        if self.cost is not None:
            ids = ids[np.argsort(self.cost[ids], kind="stable")]
        ids = ids[np.sort(np.unique(self.kind[ids], return_index=True)[1])]
        found = Offers(
            np.full((groups, depth), np.inf, np.float32), np.full((groups, depth), EMPTY, np.int32)
        )
        for group in range(groups):
            best = ids[self.group[ids] == group][:depth]
            found.cost[group, : len(best)] = 0 if self.cost is None else self.cost[best]
            found.kind[group, : len(best)] = self.kind[best]
        return found

    def parts(self, most: Int[Any, "G"]) -> Int[np.ndarray, "N"]:
        """For `Clusters`: equal for items that differ only in cost, and -1 if never added.

        Kinds count where a set can gain two of a group, unless many are each an item's own.
        """
        is_alone = np.bincount(self.kind)[self.kind] == 1
        is_pooled = is_alone & (np.bincount(self.group, is_alone)[self.group] > MOST_UNPOOLED)
        kinds = np.where((most[self.group] > 1) & ~is_pooled, self.kind, EMPTY)
        parts = np.zeros(len(kinds), np.int64)
        for column in self.group, kinds, self.marks, *([] if self.tags is None else self.tags.T):
            if column is not None:
                parts = np.unique((parts << 32) + column, return_inverse=True)[1]
        return np.where(
            self.fits(None, None, np.arange(len(parts))) & (most[self.group] > 0), parts, EMPTY
        )

    def rank(self) -> Float[np.ndarray, "N"]:
        """For `Clusters`: lowest for those of a part that are likeliest to be allowed."""
        return np.where(
            self.fits(None, None, np.arange(len(self.group))),
            0 if self.cost is None else self.cost,
            np.inf,
        )

    def fits(self, tags: Any, barred: Any, ids: Any) -> Any:
        """Which of the ids [C] are available, with the tags and no barred mark; NumPy or JAX."""
        allowed = ids >= 0 if self.available is None else self.available[ids]
        if barred is not None:
            allowed = allowed & (self.marks[ids] & barred == 0)
        for place in range(0 if tags is None else len(tags)):
            own = self.tags[ids, place]
            allowed = allowed & ((own == tags[place]) | (own == ANY) | (tags[place] == ANY))
        return allowed

    def state(
        self, items: Int[Array, "*B S"], room: Int[Array, ""], rules: QuotaRules
    ) -> QuotaState:
        counts, offers, left = self._left(items, rules)
        barred = rules.barred
        if self.bars is not None:
            barred |= jnp.bitwise_or.reduce(jnp.where(items != EMPTY, self.bars[items], 0))

        def cost_to_finish(taken: jax.Array) -> jax.Array:
            """After adding the offer that is marked in `taken` [G, L]."""
            costs = jnp.where(left & ~taken, offers.cost, jnp.inf)
            return _cheapest_finish(counts + taken.sum(1), costs, room - 1, rules)

        each = jnp.eye(left.size, dtype=bool).reshape(-1, *left.shape)
        rest = jax.vmap(cost_to_finish)(each).reshape(left.shape)
        has_place = (_bits(~rules.mixes) & _bits(counts > 0) == 0) & (counts < rules.most)
        is_open = has_place & (left & jnp.isfinite(rest)).any(1)
        ceilings = (
            None if rules.budget is None else Offers(self.spare(items, rules) - rest, offers.kind)
        )
        held = (
            None if self.identity is None else jnp.where(items != EMPTY, self.identity[items], -1)
        )
        return QuotaState(_bits(is_open), self.kinds_of(items), rules.tags, barred, ceilings, held)

    def least_cost(self, items: Int[Array, "S"], room: Int[Any, ""], rules: QuotaRules) -> Array:
        """Of the cheapest finished set that holds these items; infinite if there is none."""
        counts, offers, left = self._left(items, rules)
        rest = _cheapest_finish(counts, jnp.where(left, offers.cost, jnp.inf), room, rules)
        return self.cost[items].sum(where=items != EMPTY) + rest

    def allows(self, state: QuotaState, ids: Int[Array, "C"]) -> Bool[Array, "C"]:
        groups, kinds = self.group[ids], self.kind[ids]
        allowed = ((state.groups >> groups) & 1 == 1) & self.fits(state.tags, state.barred, ids)
        for held in state.kinds:  # unrolled: a reduction here would not fuse into the top-k pass
            allowed &= kinds != held
        for held in () if state.identities is None else state.identities:
            allowed &= self.identity[ids] != held
        if state.ceilings is None:
            return allowed
        *named, (ceiling, _) = zip(*(x.T[:, groups] for x in state.ceilings), strict=True)
        for own, kind in named:
            ceiling = jnp.where(kinds == kind, own, ceiling)
        return allowed & (self.cost[ids] <= ceiling)

    def satisfied(self, items: Int[Array, "*B S"], rules: QuotaRules) -> jax.Array:
        counts = self._counts(items, len(rules.most))
        finished = (counts[None] >= rules.templates).all(1).any()
        if rules.least is not None:
            finished &= counts.sum() >= rules.least
        return finished if rules.budget is None else finished & (self.spare(items, rules) >= 0)

    def kinds_of(self, items: Int[Array, "*B S"]) -> jax.Array:
        return jnp.where(items != EMPTY, self.kind[items], EMPTY)

    def spare(self, items: Int[Array, "*B S"], rules: QuotaRules) -> jax.Array:
        """What the set [S] leaves of the budget."""
        return rules.budget - self.cost[items].sum(where=items != EMPTY)

    def _left(self, items: Int[Array, "*B S"], rules: QuotaRules) -> tuple[Array, Offers, Array]:
        """The set's counts [G], the offers, and which of those [G, L] are of new kinds."""
        shape = len(rules.most), len(items)
        offers = rules.offers or Offers(jnp.zeros(shape), jnp.full(shape, EMPTY - 1))
        is_new = (offers.kind[..., None] != self.kinds_of(items)[None, None]).all(-1)
        return self._counts(items, len(rules.most)), offers, jnp.isfinite(offers.cost) & is_new

    def _counts(self, items: Int[Array, "*B S"], groups: int) -> jax.Array:
        held = jnp.where(items != EMPTY, self.group[items], EMPTY)
        return jax.nn.one_hot(held, groups, dtype=jnp.int32).sum(0)


def _bits(mask: Bool[Array, "*B G"]) -> Int[Array, "*B"]:
    return jnp.where(mask, np.broadcast_to(1 << np.arange(mask.shape[-1]), mask.shape), 0).sum(-1)


def _cheapest_finish(
    counts: Int[Array, "G"], costs: Float[Array, "G L"], room: Int[Any, ""], rules: QuotaRules
) -> jax.Array:
    return jax.vmap(lambda x: _least_cost(x, counts, costs, room, rules))(rules.templates).min()


def _least_cost(
    template: Int[Array, "G"],
    counts: Int[Array, "G"],
    costs: Float[Array, "G L"],
    room: Int[Any, ""],
    rules: QuotaRules,
) -> jax.Array:
    """Of finishing a template [G] from counts [G] with offers [G, L]; infinite if it cannot be."""
    missing = jnp.maximum(template - counts, 0)
    rank = jnp.cumsum(jnp.isfinite(costs), axis=1)
    mixes = (_bits(~rules.mixes) & _bits(counts + missing > 0) == 0) & (template >= 0)
    usable = jnp.isfinite(costs) & mixes[:, None] & (rank <= (rules.most - counts)[:, None])
    needed = usable & (rank <= missing[:, None])
    total, more = costs.sum(where=needed), missing.sum()
    if rules.least is not None:
        fillers = jnp.maximum(rules.least - counts.sum() - more, 0)
        others = jnp.append(jnp.sort(jnp.where(usable & ~needed, costs, jnp.inf).ravel()), jnp.inf)
        total, more = total + others.sum(where=jnp.arange(len(others)) < fillers), more + fillers
    return jnp.where((needed.sum(1) == missing).all() & (more <= room), total, jnp.inf)
