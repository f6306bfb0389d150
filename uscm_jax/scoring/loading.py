"""A run's index of a catalogue, by way of the cache."""

import contextlib
import zlib
from pathlib import Path

import jax
import numpy as np
import safetensors.numpy
from jaxtyping import Bool, Float
from safetensors import SafetensorError, safe_open

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.compute.blocks import ROW_BLOCK, aligned
from data_pipeline.compute.precision import Dtype, narrow_kernels
from data_pipeline.io.files import drafting, fingerprint
from data_pipeline.store.prepared import PreparedData
from uscm_jax.core import cache
from uscm_jax.core.code import training_digest
from uscm_jax.core.terms import NEW_SEASON_SHARE
from uscm_jax.models import MODELS
from uscm_jax.runs.inputs import features_of, items_for
from uscm_jax.runs.recipe import Recipe
from uscm_jax.runs.run import Run
from uscm_jax.runs.seen import Seen
from uscm_jax.scoring.index import (
    Embedding,
    Index,
    array_digest,
    embed_items,
    embed_pieces,
    embedding_shapes,
)
from uscm_jax.taste import attributes, critic
from uscm_jax.taste.measurements import Products

KEPT_EMBEDDINGS = 4


def recipe_on(run: Run, catalog: Catalog) -> Recipe:
    """The run's own, unless the starter must take over because training saw few of the products."""
    recipe = run.recipe
    if recipe.starter_share and not run.is_starter:
        trained = Seen.read(run.folder)
        if trained.has_items(catalog).sum() < 0.1 * min(len(trained.items), len(catalog)):
            return recipe.changed(starter_share=max(NEW_SEASON_SHARE, recipe.starter_share))
    return recipe


def load_index(run: Run, data: PreparedData, dtype: Dtype = "float32") -> Index:
    features = features_of(run, data)
    recipe = recipe_on(run, data.catalog).changed(dtype=dtype)
    model = recipe.blended
    variables = narrow_kernels(run.variables, dtype)
    items = items_for(model, data.catalog, features)
    taught = critic.load(run.folder) if attributes.knows(features) else None
    products = taught and Products.of(data.catalog, features)
    read = products and (products.attributes, products.colours, products.roles, features.centres)
    centres = features.centres if model.centred else None
    arrays = array_digest((variables, items.category, items.metadata, centres, taught, read))
    signature = fingerprint(features.file, repr(model), arrays, training_digest())
    path = cache.folder() / "embeddings" / f"{signature}.safetensors"
    pieces = taught and jax.ShapeDtypeStruct((len(data.catalog), sum(critic.WIDTHS)), np.int16)
    is_cached = type(recipe.model) in MODELS.values()  # the signature covers no other's code
    shapes = embedding_shapes(model, variables, items)._replace(pieces=pieces)
    if not is_cached or (embedding := _read(path, shapes)) is None:
        embedding = embed_items(model, variables, items)
        embedding = embedding._replace(pieces=products and embed_pieces(taught, products))
        if is_cached:
            with contextlib.suppress(OSError, SafetensorError):  # a full cache costs only time
                _write(path, embedding)
    if recipe.starter_share and embedding.popularity is not None:
        seen = Seen.read(run.folder).has_items(data.catalog)
        embedding = embedding._replace(popularity=_fair_to_arrivals(embedding.popularity, seen))
    return Index(model, variables, embedding, signature, taught)


def _fair_to_arrivals(
    popularity: Float[np.ndarray, "N"], seen: Bool[np.ndarray, "N"]
) -> np.ndarray:
    """The guess has learnt the seen products by heart, and would keep new ones out of suggestions.

    So the new ones are lifted halfway to the usual piece of an outfit. More crowds out the old.
    """
    if seen.all() or not seen.any():
        return popularity
    usual = np.average(popularity[seen], weights=np.exp(popularity[seen]))
    return np.where(seen, popularity, popularity + (usual - popularity[~seen].mean()) / 2)


def _read(path: Path, shapes: Embedding) -> Embedding | None:
    """None if the entry is missing or damaged."""
    embedding = jax.tree.map(lambda x: aligned(x.shape, x.dtype), shapes)
    with contextlib.suppress(OSError, ValueError, SafetensorError), safe_open(path, "np") as file:
        for number, leaf in enumerate(jax.tree.leaves(embedding)):
            stored = file.get_slice(str(number))
            for at in range(0, len(leaf), ROW_BLOCK):
                leaf[at : at + ROW_BLOCK] = stored[at : min(at + ROW_BLOCK, len(leaf))]
        if file.metadata() == _checksums(embedding):
            path.touch()
            return embedding
    return None


def _write(path: Path, embedding: Embedding) -> None:
    arrays = {str(number): leaf for number, leaf in enumerate(jax.tree.leaves(embedding))}
    with drafting(path) as draft:
        safetensors.numpy.save_file(arrays, draft, _checksums(embedding))
    stored = sorted(path.parent.iterdir(), key=lambda entry: entry.stat().st_mtime)
    for old in stored[:-KEPT_EMBEDDINGS]:
        old.unlink()


def _checksums(embedding: Embedding) -> dict[str, str]:
    return {str(n): str(zlib.crc32(leaf)) for n, leaf in enumerate(jax.tree.leaves(embedding))}
