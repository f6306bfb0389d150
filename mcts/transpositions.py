"""The transposition table: what the model and the retriever have said about one seed's sets.

It is kept apart from the tree. It outlives each step's statistics, and a set that is reached in
two orders is evaluated once. Axis A counts the slots.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from mcts.base import EMPTY, Config

# The stages of a slot. Each needs the one before.
NAMED, EVALUATED, RETRIEVED = 0, 1, 2
NOTHING = NAMED


class Request(NamedTuple):
    """The stage that a slot must reach before the seed can go on, or NOTHING."""

    stage: Int[Array, ""]
    slot: Int[Array, ""]


class TranspositionTable(NamedTuple):
    members: Int[Array, "S A"]  # ids in falling order, so that equal sets are equal columns
    stage: Int[Array, "A"]
    value: Float[Array, "A"]
    intent: PyTree  # of [A, ...]
    pool: Int[Array, "A K"]  # candidates, best first
    prior: Float[Array, "A K"]
    used: Int[Array, ""]  # slots taken; slot 0 is the seed

    @classmethod
    def start(
        cls, seed: Int[Array, "S"], slots: int, intent: PyTree, config: Config
    ) -> "TranspositionTable":
        """`intent` gives the shapes of one set's."""
        return cls(
            members=jnp.full((len(seed), slots), EMPTY, jnp.int32).at[:, 0].set(-jnp.sort(-seed)),
            stage=jnp.full(slots, NAMED, jnp.int32),
            value=jnp.zeros(slots),
            intent=jax.tree.map(lambda x: jnp.zeros((slots, *x.shape)), intent),
            pool=jnp.full((slots, config.candidates), EMPTY, jnp.int32),
            prior=jnp.zeros((slots, config.candidates)),
            used=jnp.int32(1),
        )

    def extend(
        self, slot: Int[Array, ""], item: Int[Array, ""], enabled: jax.Array
    ) -> tuple["TranspositionTable", jax.Array]:
        """The slot of `slot`'s set plus `item`, which takes a new one if it has none."""
        parent = self.members[:, slot]
        # Inserts into the falling order; the last place is free, as full sets are not extended.
        child = jnp.maximum(parent, jnp.minimum(jnp.append(item, parent[:-1]), item))
        slots = len(self.stage)
        same = jnp.ones(slots, bool)
        for place, member in enumerate(child):
            same &= self.members[place] == member
        found = jnp.where(same, jnp.arange(slots), self.used).min()
        is_new = enabled & (found == self.used)
        members = self.members.at[:, jnp.where(is_new, found, slots)].set(child, mode="drop")
        return self._replace(members=members, used=self.used + is_new.astype(jnp.int32)), found


def slots_needed(config: Config, room: int) -> int:
    """The most sets that one step can name when the root may gain `room` members."""
    return min(config.simulations, sum(config.candidates**depth for depth in range(1, room + 1)))
