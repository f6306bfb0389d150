"""Titles as hashed words, which need no stored vocabulary."""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from data_pipeline.outfits.sets import padded

VOCABULARY, MOST_WORDS = 4096, 12


def hashed_words(titles: Sequence[str]) -> np.ndarray:
    """int32 [len(titles), T] below VOCABULARY, padded with EMPTY."""
    words = (re.findall(r"\w+", title.casefold())[:MOST_WORDS] for title in titles)
    return padded([[zlib.crc32(word.encode()) % VOCABULARY for word in some] for some in words])
