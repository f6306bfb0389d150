"""Nearest neighbours by raw features."""

import numpy as np
from jaxtyping import Float, Int

import mcts
from data_pipeline.compute.blocks import in_blocks

QUERY_BLOCK = 512


def nearest(
    vectors: Float[np.ndarray, "N F"], queries: Float[np.ndarray, "R F"], k: int
) -> Int[np.ndarray, "R K"]:
    """The rows of the k vectors with the highest product with each query."""
    library = mcts.Library.build(vectors)
    nothing = np.full((QUERY_BLOCK, 1), mcts.EMPTY)
    return in_blocks(lambda block: library.top_k(block, k, nothing)[1], queries, QUERY_BLOCK)
