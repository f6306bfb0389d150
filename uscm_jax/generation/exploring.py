"""The tree that one search leaves, for looking at."""

from dataclasses import dataclass

import jax

import mcts
from mcts.tree import ROOT
from uscm_jax.generation.attempts import Attempt
from uscm_jax.generation.job import Job


@dataclass(frozen=True)
class Branch:
    items: list[str]  # the seed at the root, and below it the one item that was added
    visits: int
    value: float  # of this set itself, with any category prior
    mean: float  # of the values backed up through it
    children: list["Branch"]  # most visited first


def first_tree(job: Job) -> Branch:
    """The search for the first item to add to the job's first seed."""
    ids = job.catalog.ids
    _, seeds = job.seeds_of([Attempt(job.seeds[0])], job.search.book)
    found = job.search.compose(seeds, job.config, job.batch, mcts.search)
    tree, table = jax.tree.map(lambda x: x[0], (found.tree, found.table))

    def branch(node: int, rows: list[int], visits: int, total: float) -> Branch:
        slot = tree.slot[node]
        edges = zip(
            tree.child[node], table.pool[slot], tree.visits[node], tree.total[node], strict=True
        )
        children = [branch(child, [item], n, worth) for child, item, n, worth in edges if n]
        children.sort(key=lambda child: -child.visits)
        items = [ids[row] for row in rows]
        mean = float(total / max(visits, 1))
        return Branch(items, int(visits), float(table.value[slot]), mean, children)

    return branch(
        ROOT,
        job.catalog.rows_of(job.seeds[0], "seed"),
        tree.visits[ROOT].sum(),
        tree.total[ROOT].sum(),
    )
