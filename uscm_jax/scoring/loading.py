"""A run's index of a catalogue, by way of the cache."""

import contextlib
import zlib
from pathlib import Path

import jax
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from data_pipeline.compute.blocks import ROW_BLOCK, aligned
from data_pipeline.compute.precision import Dtype, narrow_kernels
from data_pipeline.io.files import drafting, file_digest, fingerprint
from data_pipeline.store.prepared import PreparedData
from uscm_jax import models
from uscm_jax.core import cache
from uscm_jax.runs.inputs import features_of, items_for
from uscm_jax.runs.run import Run
from uscm_jax.scoring.index import Embedding, Index, array_digest, embed_items, embedding_shapes

KEPT_EMBEDDINGS = 4


def load_index(run: Run, data: PreparedData, dtype: Dtype = "float32") -> Index:
    features = features_of(run, data)
    model, variables = run.recipe.model.clone(dtype=dtype), narrow_kernels(run.variables, dtype)
    items = items_for(model, data.catalog, features)
    code = [file_digest(path) for path in sorted(Path(models.__file__).parent.glob("*.py"))]
    arrays = array_digest((variables, items.category, items.metadata))
    signature = fingerprint(features.file, repr(model), arrays, code)
    path = cache.folder() / "embeddings" / f"{signature}.safetensors"
    if (embedding := _read(path, embedding_shapes(model, variables, items))) is None:
        embedding = embed_items(model, variables, items)
        with contextlib.suppress(
            OSError, SafetensorError
        ):  # a full or read-only cache costs only time
            _write(path, embedding)
    return Index(model, variables, embedding, signature)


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
