"""Which catalogue rows are sizes of one product, and which only share a placeholder photo."""

import numpy as np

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


def first_rows(categories: np.ndarray, *labellings: np.ndarray) -> np.ndarray:
    """[N] the first row that each is linked to, within its category, by any equal labels [N]."""
    keys = [
        np.unique(x.astype(np.int64) * 32 + categories, return_inverse=True)[1] for x in labellings
    ]
    first, settled = np.arange(len(categories), dtype=np.int32), False
    while not settled:
        before = first
        for key in keys:
            lowest = np.full(len(first), len(first), np.int32)
            np.minimum.at(lowest, key, first)
            first = first[lowest[key]]
        settled = np.array_equal(first, before)
    return first
