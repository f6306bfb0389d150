"""Working through many rows a block at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from jaxtyping import Int, PyTree, Shaped

ROW_BLOCK = 8192


def in_blocks(function: Callable[[PyTree], PyTree], rows: PyTree, block: int) -> PyTree:
    """Applies a jitted function to a pytree of [N, ...] in blocks of one shape.

    The last row is repeated to fill the last block. Each block is gathered while the device still
    works on the one before, which hides the decoding of photos.
    """
    import jax

    count, results = len(jax.tree.leaves(rows)[0]), None

    def started(start: int) -> PyTree:
        take = np.minimum(np.arange(start, start + block), count - 1)
        return function(jax.tree.map(lambda column: column[take], rows))

    ahead = started(0)
    for start in range(0, count, block):
        result = ahead
        ahead = started(start + block) if start + block < count else None
        if results is None:
            results = jax.tree.map(lambda x: aligned((count, *x.shape[1:]), x.dtype), result)
        for whole, part in zip(jax.tree.leaves(results), jax.tree.leaves(result), strict=True):
            whole[start : start + block] = np.asarray(part)[: count - start]
    return results


def in_row_blocks(
    values: Shaped[np.ndarray, "N F"], rows: Int[np.ndarray, "R"] | None = None
) -> Iterator[Shaped[np.ndarray, "_ F"]]:
    """Some rows, or all, of an array that may be memory-mapped and too large to copy."""
    rows = np.arange(len(values)) if rows is None else rows
    return (values[rows[at : at + ROW_BLOCK]] for at in range(0, len(rows), ROW_BLOCK))


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array on a 64-byte boundary, which JAX on a CPU uses without a copy."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + 64, np.uint8)
    return buffer[-buffer.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
