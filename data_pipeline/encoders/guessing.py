"""Categories from photos, by the encoder's text tower."""

import collections
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float

from data_pipeline.catalog.vocabulary import PHOTO_WORDS
from data_pipeline.compute.blocks import in_row_blocks
from data_pipeline.io.errors import InputError


def guess_categories(
    features: Float[np.ndarray, "N F"],
    rows: np.ndarray,
    embed_texts: Callable[[Sequence[str]], np.ndarray],
) -> list[str]:
    """For each of the rows [R] of features [N, F], the category of the word nearest to it."""
    words = embed_texts([f"a product photo of {word}" for word in PHOTO_WORDS])
    if words.shape[1] != features.shape[1]:
        raise InputError(
            "--features", "these are not from the named encoder", "name the right --encoder"
        )
    categories, blocks = list(PHOTO_WORDS.values()), in_row_blocks(features, rows)
    nearest = np.concatenate([(np.float32(block) @ words.T).argmax(1) for block in blocks])
    return [categories[word] for word in nearest]


def by_majority(guesses: Sequence[str], groups: Sequence[str]) -> list[str]:
    """Gives each group of items its commonest guess."""
    votes: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for guess, group in zip(guesses, groups, strict=True):
        votes[group][guess] += 1
    return [votes[group].most_common(1)[0][0] for group in groups]
