"""Which catalogue rows are sizes of one product, and which only share a placeholder photo."""

import numpy as np
from jaxtyping import Int
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

MOST_SIZES = 30  # rows with one photo and no common group_id
MOST_GROUPS = 4  # with one photo; a regular, a petite and a tall cut may share one
MOST_CATEGORIES = 2  # a photo may show a suit, but not three categories


def placeholders(
    photos: np.ndarray, groups: np.ndarray, grouped: np.ndarray, categories: np.ndarray
) -> np.ndarray:
    """[N] from labels [N] that are below N, and equal where photos or groups are.

    `grouped` [N] says which rows have a group_id.
    """

    def spread(labels: np.ndarray) -> np.ndarray:
        pairs = np.unique(photos.astype(np.int64) * (labels.max() + 1) + labels)
        return np.bincount(pairs // (labels.max() + 1))[photos]

    named = spread(np.where(grouped, groups + 1, 0))
    return (
        (spread(groups) > MOST_SIZES)
        | (named > MOST_GROUPS)
        | (spread(categories) > MOST_CATEGORIES)
    )


def first_rows(
    categories: Int[np.ndarray, "N"], *labellings: Int[np.ndarray, "N"]
) -> Int[np.ndarray, "N"]:
    """The first row that each is linked to, within its category, by any equal labels."""
    rows = np.arange(len(categories))
    firsts = [_first_alike(labels.astype(np.int64) * 32 + categories) for labels in labellings]
    links = np.tile(rows, len(firsts)), np.concatenate(firsts)
    graph = coo_array((np.ones(len(links[0])), links), shape=(len(rows),) * 2)
    return _first_alike(connected_components(graph, directed=False)[1]).astype(np.int32)


def _first_alike(labels: Int[np.ndarray, "N"]) -> Int[np.ndarray, "N"]:
    _, first, label = np.unique(labels, return_index=True, return_inverse=True)
    return first[label]
