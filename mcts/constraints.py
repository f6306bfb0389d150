"""Small constraints, and a way to join any. They act before top-k, at every node of the tree."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PyTree

from mcts.base import EMPTY
from mcts.contracts import Constraint


class AtMost(NamedTuple):
    """A cap on the marked members of a set, such as patterned pieces. A seed's rule is its cap."""

    marked: Bool[Any, "N"]

    def state(self, items: Int[Array, "S"], room: Int[Array, ""], cap: Int[Array, ""]) -> PyTree:
        return (self.marked[items] & (items != EMPTY)).sum() < cap

    def allows(self, has_room: Bool[Array, ""], ids: Int[Array, "C"]) -> Bool[Array, "C"]:
        return has_room | ~self.marked[ids]

    def satisfied(self, items: Int[Array, "S"], cap: Int[Array, ""]) -> Bool[Array, ""]:
        return jnp.bool_(True)


class AllOf(NamedTuple):
    """Several constraints at once. `Seeds.rules` is then a tuple, with an entry for each.

    No part foresees what another will bar, so together they may meet a dead end.
    """

    parts: tuple[Constraint, ...]

    def state(self, items: Int[Array, "S"], room: Int[Array, ""], rules: PyTree) -> PyTree:
        return tuple(
            part.state(items, room, own) for part, own in zip(self.parts, rules, strict=True)
        )

    def allows(self, state: PyTree, ids: Int[Array, "C"]) -> Bool[Array, "C"]:
        allowed = jnp.ones(len(ids), bool)
        for part, own in zip(self.parts, state, strict=True):
            allowed &= part.allows(own, ids)
        return allowed

    def satisfied(self, items: Int[Array, "S"], rules: PyTree) -> Bool[Array, ""]:
        each = [part.satisfied(items, own) for part, own in zip(self.parts, rules, strict=True)]
        return jnp.array(each).all()
