"""Rules on what a set may hold. They act before top-k, at every node of the tree.

Axes: G groups, P recipes, C ids in a chunk of the library. In every mask, true means allowed.
"""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp

from mcts.base import EMPTY


class Constraint(Protocol):
    """A pytree whose methods are written for one set; the search vmaps them."""

    def state(self, items: jax.Array, room: jax.Array, rules: Any, /) -> Any:
        """All that `allows` needs to know of a set [S] that may gain `room` more members."""
        ...

    def allows(self, state: Any, ids: jax.Array, /) -> jax.Array:
        """Which of the ids [C] may be added next."""
        ...

    def satisfied(self, items: jax.Array, rules: Any, /) -> jax.Array:
        """Whether the set [S] may stop growing."""
        ...


class QuotaRules(NamedTuple):
    """One seed's values for `Quotas`."""

    most: Any  # [G] no item is added to a group that has this many; 0 if none is to be had
    recipes: Any  # [P, G] a finished set has at least the counts of one recipe
    mixes: Any  # [G, G] symmetric; whether two groups may share a set


class Quotas(NamedTuple):
    """Bounds on how many items of each group a set holds, with no kind of item twice.

    An item is allowed only if some recipe can still be finished in the room that is left.
    Members that already break a rule stay, and do not stop the set from being finished.
    """

    group: Any  # [N] int32 below G, which is at most 32
    kind: Any  # [N] int32, not negative; a kind lies within one group

    def state(
        self, items: jax.Array, room: jax.Array, rules: QuotaRules
    ) -> tuple[jax.Array, jax.Array]:
        """The open groups as the bits of one number, and the kinds held [S]."""
        groups = len(rules.most)

        def has_place(counts: jax.Array, wanted: jax.Array) -> jax.Array:
            mixes = (rules.mixes | (counts == 0)[None]).all(1)
            return ((wanted == 0) | (mixes & (counts + wanted <= rules.most))).all()

        def is_open(added: jax.Array) -> jax.Array:
            missing = jnp.maximum(rules.recipes - (counts + added)[None], 0)
            finishes = jax.vmap(has_place, (None, 0))(counts + added, missing)
            return has_place(counts, added) & (finishes & (missing.sum(1) < room)).any()

        counts = self._counts(items, groups)
        open_groups = jax.vmap(is_open)(jnp.eye(groups, dtype=jnp.int32))
        bits = (open_groups.astype(jnp.int32) << jnp.arange(groups)).sum()
        return bits, jnp.where(items != EMPTY, self.kind[items], EMPTY)

    def allows(self, state: tuple[jax.Array, jax.Array], ids: jax.Array) -> jax.Array:
        bits, held_kinds = state
        allowed = (bits >> self.group[ids]) & 1 == 1
        kinds = self.kind[ids]
        for held in held_kinds:  # unrolled: a reduction here would not fuse into the top-k pass
            allowed &= kinds != held
        return allowed

    def satisfied(self, items: jax.Array, rules: QuotaRules) -> jax.Array:
        return (self._counts(items, len(rules.most))[None] >= rules.recipes).all(1).any()

    def _counts(self, items: jax.Array, groups: int) -> jax.Array:
        held = jnp.where(items != EMPTY, self.group[items], EMPTY)
        return jax.nn.one_hot(held, groups, dtype=jnp.int32).sum(0)
