"""One seed's visit statistics, and the walks down and up that Algorithm 1 makes over them.

Statistics live on the edges. Edge (node, j) leads to the node's j-th candidate, and exists
once it has a visit. Axis T counts the nodes: the root, and at most one more a simulation.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from mcts.base import EMPTY, Config
from mcts.transpositions import RETRIEVED, TranspositionTable

ROOT = 0


class Tree(NamedTuple):
    slot: Int[Array, "T"]  # each node's place in the transposition table
    child: Int[Array, "T K"]  # meaningful where an edge has visits
    visits: Int[Array, "T K"]
    total: Float[Array, "T K"]  # sum of the values backed up through an edge
    nodes: Int[Array, ""]  # rows in use; later rows are stale

    @classmethod
    def start(cls, config: Config) -> "Tree":
        edges = (config.simulations + 1, config.candidates)
        zeros = jnp.zeros(edges, jnp.int32)
        return cls(zeros[:, 0], zeros, zeros, jnp.zeros(edges), jnp.int32(1))

    def add_node(
        self, node: jax.Array | int, slot: Int[Array, ""], enabled: Bool[Array, ""]
    ) -> "Tree":
        """Makes `node` the last node, without children. At ROOT this starts a fresh tree."""
        row = jnp.where(enabled, node, len(self.slot))
        return self._replace(
            slot=self.slot.at[row].set(slot, mode="drop"),
            visits=self.visits.at[row].set(0, mode="drop"),
            total=self.total.at[row].set(0.0, mode="drop"),
            nodes=jnp.where(enabled, node + 1, self.nodes),
        )


class Path(NamedTuple):
    """A descent from the root. It ends in a new edge, at a terminal node, or short of a pool."""

    nodes: Int[Array, "S-1"]  # the nodes left, then T, which no update reaches
    actions: Int[Array, "S-1"]  # the edges taken from them
    end: Int[Array, ""]  # the last existing node
    action: Int[Array, ""]  # the new edge from `end`, if it `expands`
    expands: Bool[Array, ""]
    needs_pool: Bool[Array, ""]


def descend(tree: Tree, table: TranspositionTable, room: Int[Array, ""], config: Config) -> Path:
    """Selection by PUCT with progressive widening, from a root that may gain `room` members."""
    most_children = jnp.array([config.most_children(n) for n in range(config.simulations + 1)])
    node = jnp.int32(ROOT)
    node_visits = tree.visits[ROOT].sum()
    walking, expands, needs_pool = jnp.bool_(True), jnp.bool_(False), jnp.bool_(False)
    new_edge = jnp.int32(0)
    nodes, actions = [], []
    for depth in range(len(table.members) - 1):
        slot, visits = tree.slot[node], tree.visits[node]
        children = (visits > 0).sum()
        candidates = (table.pool[slot] != EMPTY).sum()

        walking &= depth < room
        needs_pool |= walking & (table.stage[slot] < RETRIEVED)
        walking &= candidates > 0  # a pool that is still to come is empty too
        widens = children < jnp.minimum(candidates, most_children[node_visits])

        reach = config.c_puct * jnp.sqrt(node_visits.astype(jnp.float32))
        counts = visits.astype(jnp.float32)
        puct = tree.total[node] / counts + reach * table.prior[slot] / (1 + counts)
        action = jnp.where(widens, children, jnp.where(visits > 0, puct, -jnp.inf).argmax())
        nodes.append(jnp.where(walking, node, len(tree.slot)))
        actions.append(action)

        expands |= walking & widens
        new_edge = jnp.where(walking, action, new_edge)
        walking &= ~widens
        node = jnp.where(walking, tree.child[node, action], node)
        node_visits = visits[action]
    return Path(jnp.stack(nodes), jnp.stack(actions), node, new_edge, expands, needs_pool)


def back_up(
    tree: Tree, path: Path, leaf: Int[Array, ""], value: Float[Array, ""], enabled: Bool[Array, ""]
) -> Tree:
    """Adds the path's new node, whose slot is `leaf`, and counts `value` along the path."""
    nowhere = len(tree.slot)
    grows = enabled & path.expands
    child = tree.child.at[jnp.where(grows, path.end, nowhere), path.action]
    tree = tree._replace(child=child.set(tree.nodes, mode="drop"))
    tree = tree.add_node(tree.nodes, leaf, grows)
    edges = jnp.where(enabled, path.nodes, nowhere), path.actions
    return tree._replace(
        visits=tree.visits.at[edges].add(1, mode="drop"),
        total=tree.total.at[edges].add(value, mode="drop"),
    )
