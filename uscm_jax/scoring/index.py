"""A model with its embedded catalogue: the one place where sets are scored outside training."""

import dataclasses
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
from uscm_jax.taste import critic
from uscm_jax.taste.critic import Critique
from uscm_jax.taste.measurements import Products, measured

ITEM_BLOCK, PHOTO_BLOCK = 2048, 8
SET_BLOCKS = (16, 512)  # few shapes, so few compilations
PLACES = (6, 8, 16, MAX_ITEMS)


class Embedding(NamedTuple):
    """All that is derived for each of N items."""

    embedded: PyTree  # of [N, ...]
    latents: Float[Any, "N D"]  # with a policy head
    popularity: Float[Any, "N"]  # where the model guesses it
    pieces: Int[Any, "N _"] = None  # the critic's table, where the features have one


def embed_items(model: OutfitModel, variables: PyTree, items: Items) -> Embedding:
    """Runs the item pathway over raw items, which may be memory-mapped."""
    block = PHOTO_BLOCK if model.reads_photos else ITEM_BLOCK
    return in_blocks(functools.partial(_embed_block, model, variables), items, block)


def embed_pieces(variables: PyTree, products: Products) -> Int[np.ndarray, "N _"]:
    return in_blocks(functools.partial(_pieces_block, variables), products, ITEM_BLOCK)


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
    critic: PyTree = None  # its variables

    @functools.cached_property
    def weights(self) -> tuple[Any, Any]:
        """The variables and embedded items, on the device."""
        return jax.device_put((self.variables, self.embedding.embedded))

    @functools.cached_property
    def library(self) -> mcts.Library:
        """The items' latents, blank without a policy, and any popularity as their own score."""
        latents, popularity = self.embedding.latents, self.embedding.popularity
        scores = None if popularity is None else popularity[None]
        return self._library(np.zeros((self.size, 1)) if latents is None else latents, scores)

    @functools.cached_property
    def critic_weights(self) -> tuple[Any, Any]:
        return jax.device_put(({"params": self.critic["params"]}, self.embedding.pieces))

    @functools.cached_property
    def joint_library(self) -> mcts.Library:
        return self._library(self.joint_latents())

    def joint_latents(self) -> Float[np.ndarray, "N _"]:
        """The model's, and then the critic's."""
        keys = in_blocks(_critic_latents, self.embedding.pieces, ITEM_BLOCK)
        return np.hstack([self.embedding.latents, keys])

    def _library(self, latents: Float[np.ndarray, "N D"], scores: Any = None) -> mcts.Library:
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
        signature = fingerprint(self.signature, array_digest(more))
        return dataclasses.replace(self, embedding=joined, signature=signature)

    def evaluate(self, sets: Int[np.ndarray, "R S"]) -> ModelOutput:
        """Value [R] and intent [R, D] of sets of catalogue rows [R, S], as NumPy arrays."""
        return _each(sets, lambda x: _evaluate_block(self.model, x.size + len(x), self.weights, x))

    def values(self, sets: Int[np.ndarray, "R S"]) -> Float[np.ndarray, "R"]:
        """The same values, without the work and the memory of the intents."""
        return _each(sets, lambda x: _value_block(self.model, x.size + len(x), self.weights, x))

    def scores(self, sets: Sequence[Sequence[int]]) -> list[float]:
        return self.values(padded(sets)).tolist() if sets else []

    def approvals(self, sets: Int[np.ndarray, "R S"]) -> Float[np.ndarray, "R"]:
        return _each(sets, functools.partial(_approval_block, self.critic_weights))

    def critique(self, sets: Int[np.ndarray, "R S"]) -> Critique:
        """Its terms follow the sets' own places."""
        block = SET_BLOCKS[len(sets) > 4 * SET_BLOCKS[0] and sets.shape[1] <= 8]
        return in_blocks(functools.partial(_critique_block, *self.critic_weights), sets, block)


def _each(sets: Int[np.ndarray, "R S"], program: Callable[[np.ndarray], PyTree]) -> PyTree:
    # In the order that the search has them, so that rounding ignores the order too.
    places, parts = zip(*by_size(program, -np.sort(-sets)), strict=True)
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


@compiled
def _pieces_block(variables: PyTree, products: Products) -> Int[Array, "U _"]:
    items = measured(variables["frozen"], products)
    table = critic.Critic().bind({"params": variables["params"]}).embed(items, False)
    return jnp.round(table * critic.STEP).astype(jnp.int16)


@compiled
def _approval_block(weights: PyTree, sets: Int[Array, "R S"]) -> Any:
    return critic.Critic().apply(*weights, sets, method="approval")


_critique_block = compiled(critic.Critic().apply)
_critic_latents = compiled(critic.latents)
_embed_block = compiled(_embed, static_argnums=0)
_evaluate_block = compiled(evaluate_sets, static_argnums=(0, 1))
