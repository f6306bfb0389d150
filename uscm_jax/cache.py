"""What can be derived again but is slow to: compiled programs and embedded catalogues."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Any

import jax
import numpy as np

from data_pipeline.files import file_digest, fingerprint, replacing
from uscm_jax.index import Embedding, aligned, embed_items, embedding_shapes
from uscm_jax.models.base import Items, OutfitModel

KEPT_EMBEDDINGS = 4


def folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "uscm-jax"


def keep_compiled_programs() -> None:
    """Turns on JAX's persistent cache, unless the user has set one. For commands, not imports."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(folder() / "programs"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)


def signature(model: OutfitModel, variables: Any, features: str, categories: np.ndarray) -> str:
    """A fingerprint of all that decides an embedding, the models' code included."""
    arrays = hashlib.sha256()
    for leaf in jax.tree.leaves((variables, categories)):
        arrays.update(np.asarray(leaf).tobytes())
    code = [file_digest(path) for path in sorted((Path(__file__).parent / "models").glob("*.py"))]
    return fingerprint(features, repr(model), arrays.hexdigest(), code)


def cached_embedding(model: OutfitModel, variables: Any, items: Items, name: str) -> Embedding:
    """`embed_items`, stored under their `signature`."""
    path = folder() / "embeddings" / name

    shapes = embedding_shapes(model, variables, items)
    embedding = jax.tree.map(lambda x: aligned(x.shape, x.dtype), shapes)
    leaves = jax.tree.leaves(embedding)
    with contextlib.suppress(OSError), path.open("rb") as file:
        if all(file.readinto(leaf) == leaf.nbytes for leaf in leaves):
            path.touch()
            return embedding

    embedding = embed_items(model, variables, items)
    with contextlib.suppress(OSError):  # a full or read-only cache costs time, not the job
        with replacing(path, "wb") as file:
            file.writelines(leaf.data for leaf in jax.tree.leaves(embedding))
        stored = sorted(path.parent.iterdir(), key=lambda entry: entry.stat().st_mtime)
        for old in stored[:-KEPT_EMBEDDINGS]:
            old.unlink()
    return embedding
