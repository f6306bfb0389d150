"""A model with its embedded catalogue: the one place where sets are scored outside training."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from data_pipeline.compiling import compiled
from data_pipeline.outfits import EMPTY, MAX_ITEMS, sizes
from uscm_jax.models.base import Items, OutfitModel, Reading, Sets

ITEM_BLOCK, PHOTO_BLOCK = 2048, 8
SET_BLOCKS = (16, 512)  # few shapes, so few compilations
PLACES = (6, 8, 16, MAX_ITEMS)


class Embedding(NamedTuple):
    """All that is derived from a model for each of N items."""

    embedded: Any  # pytree of [N, ...]
    latents: Any  # [N, D], with a policy head
    popularity: Any  # [N], where the model guesses it


def embed_items(model: OutfitModel, variables: Any, items: Items) -> Embedding:
    """Runs the item pathway over raw items, which may be memory-mapped."""
    block = PHOTO_BLOCK if model.reads_photos else ITEM_BLOCK
    return in_blocks(functools.partial(_embed_block, model, variables), items, block)


def embedding_shapes(model: OutfitModel, variables: Any, items: Items) -> Embedding:
    """The shapes and types of what `embed_items` returns."""
    abstract = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), items)
    return jax.eval_shape(functools.partial(_embed, model), variables, abstract)


def in_blocks(function: Callable[[Any], Any], rows: Any, block: int) -> Any:
    """Applies a jitted function to a pytree of [N, ...] in blocks of one shape."""
    count, results = len(jax.tree.leaves(rows)[0]), None
    for start in range(0, count, block):
        take = np.minimum(np.arange(start, start + block), count - 1)
        result = function(jax.tree.map(lambda column: column[take], rows))  # noqa: B023
        if results is None:
            results = jax.tree.map(lambda x: aligned((count, *x.shape[1:]), x.dtype), result)
        for whole, part in zip(jax.tree.leaves(results), jax.tree.leaves(result), strict=True):
            whole[start : start + block] = np.asarray(part)[: count - start]
    return results


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array on a 64-byte boundary, which JAX on a CPU uses without a copy."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + 64, np.uint8)
    return buffer[-buffer.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


@dataclass(frozen=True)
class Index:
    model: OutfitModel
    variables: Any
    embedding: Embedding

    @functools.cached_property
    def weights(self) -> tuple[Any, Any]:
        """The variables and embedded items, on the device."""
        return jax.device_put((self.variables, self.embedding.embedded))

    @property
    def size(self) -> int:
        return len(jax.tree.leaves(self.embedding)[0])

    def extended(self, more: Embedding) -> "Index":
        """With further items, whose rows follow the catalogue's."""
        joined = jax.tree.map(lambda *parts: np.concatenate(parts), self.embedding, more)
        return Index(self.model, self.variables, joined)

    def read(self, sets: np.ndarray) -> Reading:
        """Value [R] and intent [R, D] of sets of catalogue rows [R, S], as NumPy arrays."""

        def read(rows: np.ndarray) -> Reading:
            return _read_block(self.model, rows.size + len(rows), self.weights, rows)

        parts, places = [], []
        # In the order that the search has them, so that rounding ignores the order too.
        for chosen, part in by_size(read, -np.sort(-sets)):
            parts.append(part)
            places.append(chosen)
        order = np.argsort(np.concatenate(places))
        return jax.tree.map(lambda *part: np.concatenate(part)[order], *parts)


def by_size(function: Callable[[Any], Any], sets: np.ndarray) -> Iterator[tuple[np.ndarray, Any]]:
    """Applies a jitted function to sets [R, S] in blocks of a few widths.

    Yields the places of each width's sets, and their results.
    """
    width = np.take(PLACES, np.searchsorted(PLACES, sizes(sets)))
    for places in np.unique(width).tolist():
        rows = sets[width == places, :places].astype(np.int32)
        rows = np.pad(rows, ((0, 0), (0, places - rows.shape[1])), constant_values=EMPTY)
        small, large = SET_BLOCKS  # the work on a set can grow with the square of its size
        block = small if len(rows) <= 4 * small else large // math.ceil(places / 8) ** 2
        yield np.flatnonzero(width == places), in_blocks(function, rows, block)


def _embed(model: OutfitModel, variables: Any, items: Items) -> Any:
    def embed(model: OutfitModel) -> Embedding:
        features = model.standardise(variables.get("statistics"), items.features)
        embedded = model.embed(items._replace(features=features), False)
        latents = model.latents(embedded, False) if model.has_policy else None
        return Embedding(embedded, latents, model.popularity(embedded))

    return model.apply(variables, method=embed)


def read_sets(model: OutfitModel, tokens: int, weights: Any, sets: jax.Array) -> Reading:
    """Reads sets [R, S] whose sizes, plus one each, sum to at most `tokens`."""
    variables, embedded = weights
    reading = model.apply(variables, embedded, Sets(sets[None], tokens), False)
    return jax.tree.map(lambda x: x[0], reading)


_embed_block = compiled(_embed, static_argnums=0)
_read_block = compiled(read_sets, static_argnums=(0, 1))
