"""Labelling rows by the first one that they are like."""

from collections.abc import Hashable, Iterable

import numpy as np
from jaxtyping import Int


def first_alike(keys: Iterable[Hashable]) -> Int[np.ndarray, "N"]:
    """The first row with the same key. A row whose key is empty stands alone."""
    first: dict[Hashable, int] = {}
    rows = (first.setdefault(key, row) if key else row for row, key in enumerate(keys))
    return np.fromiter(rows, int)


def first_rows(
    categories: Int[np.ndarray, "N"], *labellings: Int[np.ndarray, "N"]
) -> Int[np.ndarray, "N"]:
    """The first row that each is linked to, within its category, by any equal labels."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.arange(len(categories))
    firsts = [_first_equal(labels.astype(np.int64) * 32 + categories) for labels in labellings]
    links = np.tile(rows, len(firsts)), np.concatenate(firsts)
    graph = coo_array((np.ones(len(links[0])), links), shape=(len(rows),) * 2)
    return _first_equal(connected_components(graph, directed=False)[1]).astype(np.int32)


def _first_equal(labels: Int[np.ndarray, "N"]) -> Int[np.ndarray, "N"]:
    _, first, label = np.unique(labels, return_index=True, return_inverse=True)
    return first[label]
