"""A model with its embedded catalogue: the one place where sets are scored outside training."""

import functools
import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

import mcts
from data_pipeline.compute import sizing
from data_pipeline.compute.blocks import in_blocks
from data_pipeline.compute.compiling import compiled
from data_pipeline.io.files import fingerprint
from data_pipeline.outfits.sets import EMPTY, MAX_ITEMS, padded, sizes
from mcts.library import CHUNK_ITEMS
from uscm_jax.models.base import Items, ModelOutput, OutfitModel, Sets

ITEM_BLOCK, PHOTO_BLOCK = 2048, 8
SET_BLOCKS = (16, 512)  # few shapes, so few compilations
PLACES = (6, 8, 16, MAX_ITEMS)


class Embedding(NamedTuple):
    """All that is derived from a model for each of N items."""

    embedded: PyTree  # of [N, ...]
    latents: Float[Any, "N D"]  # with a policy head
    popularity: Float[Any, "N"]  # where the model guesses it


def embed_items(model: OutfitModel, variables: PyTree, items: Items) -> Embedding:
    """Runs the item pathway over raw items, which may be memory-mapped."""
    block = PHOTO_BLOCK if model.reads_photos else ITEM_BLOCK
    return in_blocks(functools.partial(_embed_block, model, variables), items, block)


def embedding_shapes(model: OutfitModel, variables: PyTree, items: Items) -> Embedding:
    """The shapes and types of what `embed_items` returns."""
    abstract = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), items)
    return jax.eval_shape(functools.partial(_embed, model), variables, abstract)


def array_digest(arrays: PyTree) -> str:
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(arrays):
        digest.update(np.asarray(leaf).tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Index:
    model: OutfitModel
    variables: PyTree
    embedding: Embedding
    signature: str = ""  # a fingerprint of all that decided the embedding

    @functools.cached_property
    def weights(self) -> tuple[Any, Any]:
        """The variables and embedded items, on the device."""
        return jax.device_put((self.variables, self.embedding.embedded))

    @functools.cached_property
    def library(self) -> mcts.Library:
        """The items' latents, blank without a policy, and any popularity as their own score."""
        _, latents, popularity = self.embedding
        scores = None if popularity is None else popularity[None]
        latents = np.zeros((self.size, 1)) if latents is None else latents
        return mcts.Library.build(
            np.asarray(latents, jnp.dtype(self.model.dtype)),
            scores=scores,
            chunk=CHUNK_ITEMS * sizing.scale() ** 2,
        )

    @property
    def size(self) -> int:
        return len(jax.tree.leaves(self.embedding)[0])

    def extended(self, more: Embedding) -> "Index":
        """With further items, whose rows follow the catalogue's."""
        joined = jax.tree.map(lambda *parts: np.concatenate(parts), self.embedding, more)
        return Index(
            self.model, self.variables, joined, fingerprint(self.signature, array_digest(more))
        )

    def evaluate(self, sets: Int[np.ndarray, "R S"]) -> ModelOutput:
        """Value [R] and intent [R, D] of sets of catalogue rows [R, S], as NumPy arrays."""
        return self._evaluated(sets, _evaluate_block)

    def values(self, sets: Int[np.ndarray, "R S"]) -> Float[np.ndarray, "R"]:
        """The same values, without the work and the memory of the intents."""
        return self._evaluated(sets, _value_block)

    def scores(self, sets: Sequence[Sequence[int]]) -> list[float]:
        return self.values(padded(sets)).tolist() if sets else []

    def _evaluated(self, sets: Int[np.ndarray, "R S"], program: Callable[..., PyTree]) -> PyTree:
        def of_block(rows: np.ndarray) -> PyTree:
            return program(self.model, rows.size + len(rows), self.weights, rows)

        parts, places = [], []
        # In the order that the search has them, so that rounding ignores the order too.
        for chosen, part in by_size(of_block, -np.sort(-sets)):
            parts.append(part)
            places.append(chosen)
        order = np.argsort(np.concatenate(places))
        return jax.tree.map(lambda *part: np.concatenate(part)[order], *parts)


def by_size(
    function: Callable[[Any], Any], sets: Int[np.ndarray, "R S"]
) -> Iterator[tuple[np.ndarray, Any]]:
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


def _embed(model: OutfitModel, variables: PyTree, items: Items) -> Any:
    def embed(model: OutfitModel) -> Embedding:
        features = model.standardise(variables.get("statistics"), items.features)
        embedded = model.embed(items._replace(features=features), False)
        latents = model.latents(embedded, False) if model.has_policy else None
        return Embedding(model.compact(embedded), latents, model.popularity(embedded))

    return model.apply(variables, method=embed)


def evaluate_sets(
    model: OutfitModel, tokens: int, weights: PyTree, sets: Int[Array, "*R S"]
) -> ModelOutput:
    """Evaluates sets [R, S] whose sizes, plus one each, sum to at most `tokens`."""
    variables, embedded = weights
    output = model.apply(variables, embedded, Sets(sets[None], tokens), False)
    return jax.tree.map(lambda x: x[0], output)


@functools.partial(compiled, static_argnums=(0, 1))
def _value_block(
    model: OutfitModel, tokens: int, weights: PyTree, sets: Int[Array, "R S"]
) -> Float[Array, "R"]:
    return evaluate_sets(model, tokens, weights, sets).value


_embed_block = compiled(_embed, static_argnums=0)
_evaluate_block = compiled(evaluate_sets, static_argnums=(0, 1))
