"""Titles as hashed words, which need no stored vocabulary."""

import re
import zlib
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.outfits.sets import EMPTY, padded

VOCABULARY, MOST_WORDS = 4096, 12
DESCRIBING_COLUMNS = (
    "subcategory",
    "shop_category",
    "colour",
    "fabric",
    "material",
    "brand",
    "collection",
)


def hashed_words(titles: Sequence[str]) -> np.ndarray:
    """int32 [len(titles), T] below VOCABULARY, padded with EMPTY."""
    words = (re.findall(r"\w+", title.casefold())[:MOST_WORDS] for title in titles)
    return padded([[zlib.crc32(word.encode()) % VOCABULARY for word in some] for some in words])


def described_words(catalog: Catalog) -> Int[np.ndarray, "N T"]:
    """The words of each item's title, and its whole cells in the columns that describe it."""
    cells = [
        [
            zlib.crc32(f"{name}={cell}".casefold().encode()) % VOCABULARY if cell else EMPTY
            for cell in catalog.column(name)
        ]
        for name in DESCRIBING_COLUMNS
        if name in catalog.table.column_names
    ]
    return np.column_stack([hashed_words(catalog.column("title")), *cells]).astype(np.int16)


def word_inputs(words: Int[Array, "U T"], buckets: int, key: Array | None) -> Float[Array, "U _"]:
    """With a key, as in training, a fifth of the items lose theirs: an outside photo has none."""
    if key is not None:
        words = jnp.where(jax.random.bernoulli(key, 0.8, (len(words), 1)), words, EMPTY)
    return 3 * jax.nn.one_hot(jnp.where(words != EMPTY, words % buckets, EMPTY), buckets).max(1)
