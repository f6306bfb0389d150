"""A run's index of a catalogue, by way of the cache."""

import contextlib
import zlib
from pathlib import Path

import jax
import numpy as np
import safetensors.numpy
from jaxtyping import Bool, Float
from safetensors import SafetensorError, safe_open

from data_pipeline.compute.blocks import ROW_BLOCK, aligned
from data_pipeline.compute.precision import Dtype, narrow_kernels
from data_pipeline.io.files import drafting, fingerprint
from data_pipeline.store.prepared import PreparedData
from uscm_jax.core import cache
from uscm_jax.core.code import training_digest
from uscm_jax.models import MODELS
from uscm_jax.models.uscm import USCM
from uscm_jax.runs.inputs import features_of, items_for
from uscm_jax.runs.run import Run
from uscm_jax.runs.seen import Seen
from uscm_jax.scoring.index import Embedding, Index, array_digest, embed_items, embedding_shapes

KEPT_EMBEDDINGS = 4
ABROAD = 0.75  # the starter's least share on a catalogue that training never saw


def load_index(run: Run, data: PreparedData, dtype: Dtype = "float32") -> Index:
    features = features_of(run, data)
    model, variables = run.recipe.model.clone(dtype=dtype), narrow_kernels(run.variables, dtype)
    seen = None
    if isinstance(model, USCM) and model.starter_share and not run.is_starter:
        trained = Seen.read(run.folder)
        seen = trained.has_items(data.catalog)
        if seen.sum() < 0.1 * min(len(trained.items), len(seen)):  # as in a new season
            model = model.clone(starter_share=max(ABROAD, model.starter_share))
    items = items_for(model, data.catalog, features)
    arrays = array_digest(
        (variables, items.category, items.metadata, features.centres if model.centred else None)
    )
    signature = fingerprint(features.file, repr(model), arrays, training_digest())
    path = cache.folder() / "embeddings" / f"{signature}.safetensors"
    embedding: Embedding | None
    if type(model) not in MODELS.values():  # the signature does not cover its code
        embedding = embed_items(model, variables, items)
    elif (embedding := _read(path, embedding_shapes(model, variables, items))) is None:
        embedding = embed_items(model, variables, items)
        with contextlib.suppress(
            OSError, SafetensorError
        ):  # a full or read-only cache costs only time
            _write(path, embedding)
    if seen is not None and embedding.popularity is not None:
        embedding = embedding._replace(popularity=_fair_to_arrivals(embedding.popularity, seen))
    return Index(model, variables, embedding, signature)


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
