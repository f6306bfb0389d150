"""Steering looks by words, through the encoder's text tower."""

import numpy as np

from data_pipeline.compute.blocks import in_row_blocks
from data_pipeline.store.prepared import FeatureSet

STRENGTH = 2.0  # logits of the policy for each standard deviation of likeness to the words


def prompt_bias(prompt: str, features: FeatureSet, categories: np.ndarray) -> np.ndarray:
    """[N] a bonus for each item, by how its photo answers the prompt within its category."""
    (words,) = features.embed_texts([f"{prompt} fashion"])
    blocks = (np.float32(x) for x in in_row_blocks(features.values))
    likeness = np.concatenate(
        [block @ words / (np.linalg.norm(block, axis=1) + 1e-12) for block in blocks]
    )
    own = categories[: len(likeness)]  # any external items follow, and are never added
    counts = np.maximum(np.bincount(own), 1)
    likeness -= (np.bincount(own, likeness) / counts)[own]
    spread = np.sqrt(np.bincount(own, likeness**2) / counts)[own] + 1e-9
    return np.pad(STRENGTH * likeness / spread, (0, len(categories) - len(own))).astype(np.float32)
