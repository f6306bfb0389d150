"""Steering looks by words, through the encoder's text tower."""

import numpy as np
import pyarrow as pa
from jaxtyping import Float

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.compute.blocks import in_row_blocks
from data_pipeline.store.centres import unit_rows
from data_pipeline.store.prepared import FeatureSet
from uscm_jax.core.terms import PROMPT_CLASH, PROMPT_PULL
from uscm_jax.generation.steering import Steering
from uscm_jax.taste import attributes


def prompted(steering: Steering, prompt: str, catalog: Catalog, features: FeatureSet) -> Steering:
    steering = steering._replace(pull=_pull(prompt, features, catalog.categories))
    costs = _clashes(prompt, catalog, features)
    return steering.with_bonus(None if costs is None else -costs)


def _pull(prompt: str, features: FeatureSet, categories: np.ndarray) -> np.ndarray:
    """[N] a bonus for each item, by how its photo answers the prompt within its category."""
    (words,) = features.embed_texts([f"{prompt} fashion"])
    likeness = np.concatenate([unit_rows(x) @ words for x in in_row_blocks(features.values)])
    own = categories[: len(likeness)]  # any external items follow, and are never added
    counts = np.maximum(np.bincount(own), 1)
    likeness -= (np.bincount(own, likeness) / counts)[own]
    spread = np.sqrt(np.bincount(own, likeness**2) / counts)[own] + 1e-9
    return np.pad(PROMPT_PULL * likeness / spread, (0, len(categories) - len(own))).astype(
        np.float32
    )


def _clashes(prompt: str, catalog: Catalog, features: FeatureSet) -> Float[np.ndarray, "N"] | None:
    """What each item costs for being of another season or occasion than the prompt names.

    The pull alone would still find the most summery of the gloves.
    """
    (named,) = attributes.said_in(pa.chunked_array([[prompt]]))
    clashes = (x for x in attributes.CLASHES if x.attribute in ("season", "occasion"))
    costs = np.sum([clash.costs @ named for clash in clashes], axis=0)
    return (
        np.asarray(
            PROMPT_CLASH * attributes.firm(attributes.attributes_of(catalog, features)) @ costs,
            np.float32,
        )
        if np.any(costs)
        else None
    )
