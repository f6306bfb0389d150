"""What photos show, by the encoder's text tower."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float, Int

from data_pipeline.catalog.garments import PHOTO_WORDS
from data_pipeline.compute.blocks import in_row_blocks
from data_pipeline.io.errors import InputError

EmbedTexts = Callable[[Sequence[str]], np.ndarray]


def word_scores(
    features: Float[np.ndarray, "N F"], rows: Int[np.ndarray, "R"], embed_texts: EmbedTexts
) -> Float[np.ndarray, "R W"]:
    """How near each of these rows is to each of PHOTO_WORDS."""
    words = embed_texts([f"a product photo of {word}" for word in PHOTO_WORDS])
    if words.shape[1] != features.shape[1]:
        raise InputError(
            "--features", "these are not from the named encoder", "name the right --encoder"
        )
    return np.concatenate([np.float32(block) @ words.T for block in in_row_blocks(features, rows)])


def guess_categories(
    features: Float[np.ndarray, "N F"], rows: Int[np.ndarray, "R"], embed_texts: EmbedTexts
) -> list[str]:
    categories = [garment.category for garment in PHOTO_WORDS.values()]
    return [categories[word] for word in word_scores(features, rows, embed_texts).argmax(1)]
