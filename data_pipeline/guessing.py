"""Categories from photos, by the encoder's text tower."""

import collections
from collections.abc import Callable, Sequence

import numpy as np

from data_pipeline.errors import InputError
from data_pipeline.vocabulary import PHOTO_WORDS

BLOCK = 8192


def guess_categories(
    features: np.ndarray, rows: np.ndarray, embed_texts: Callable[[Sequence[str]], np.ndarray]
) -> list[str]:
    """For each of the rows [R] of features [N, F], the category of the word nearest to it."""
    words = embed_texts([f"a product photo of {word}" for word in PHOTO_WORDS])
    if words.shape[1] != features.shape[1]:
        raise InputError(
            "--features", "these are not from the named encoder", "name the right --encoder"
        )
    categories, blocks = list(PHOTO_WORDS.values()), np.split(rows, range(BLOCK, len(rows), BLOCK))
    nearest = np.concatenate([(np.float32(features[some]) @ words.T).argmax(1) for some in blocks])
    return [categories[word] for word in nearest]


def by_majority(guesses: Sequence[str], groups: Sequence[str]) -> list[str]:
    """Gives each group of items its commonest guess."""
    votes: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for guess, group in zip(guesses, groups, strict=True):
        votes[group][guess] += 1
    return [votes[group].most_common(1)[0][0] for group in groups]
