"""All that the critic knows of a product. Each number has a name, and means the same in any shop.

Axes: N items, F features, M measurements, Q phrases of kinds.toml.
"""

import functools
import tomllib
from importlib import resources
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from data_pipeline.catalog import colours, garments, roles
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.garments import WEARS, Garment, listed
from data_pipeline.store.centres import Centred
from data_pipeline.store.prepared import FeatureSet
from uscm_jax.models.standardising import unit
from uscm_jax.taste import attributes, likeness

_KINDS = tomllib.loads(resources.files(__package__).joinpath("kinds.toml").read_text("utf-8"))
QUESTIONS: dict[str, list[str]] = {name: listed(phrases) for name, phrases in _KINDS.items()}
GARMENTS: list[str] = list(garments.TABLE["garments"])
SHARPNESS = 80.0  # softer than SigLIP's own scale, so that a second guess counts too


class Products(NamedTuple):
    """What measurements are made from, in arrays that may be memory-mapped."""

    features: Float[Any, "N F"]
    centred: Float[Any, "N F"]
    attributes: Float[Any, "N _"]
    colours: Float[Any, "N 15"]
    roles: Int[Any, "N 4"]  # garment, place, wear, and whether it is for men

    @classmethod
    def of(cls, catalog: Catalog, features: FeatureSet) -> Self:
        def codes(garment: Garment) -> tuple[int, int, int]:
            return GARMENTS.index(garment.name), roles.place_of(garment), WEARS.index(garment.wear)

        centres = features.centres
        assert centres is not None
        for_men = np.isin(catalog.column("gender"), ["men", "boys"])
        return cls(
            features.values,
            Centred(features.values, catalog.categories, centres),
            attributes.attributes_of(catalog, features),
            colours.colours_of(catalog),
            np.column_stack([roles.of_each(codes, catalog.garments), for_men]),
        )


class Measured(NamedTuple):
    role: Float[Array, "N _"]  # one-hot
    kind: Float[Array, "N Q"]  # roots of chances, from kinds.toml
    attributes: Float[Array, "N _"]  # chances, from attributes.toml
    answers: Float[Array, "N _"]  # to the starter's phrases, against the rest of its category
    colours: Float[Array, "N 15"]  # by `colours.NAMES`
    place: Int[Array, "N"]

    @property
    def by_phrases(self) -> Float[Array, "N _"]:
        return jnp.hstack([self.kind, self.attributes, self.answers / 8])


def measured(frozen: PyTree, products: Products) -> Measured:
    """`frozen` has the phrases' vectors, and a guess at the colours of a photo that we lack."""
    logits = SHARPNESS * unit(jnp.float32(products.features)) @ jnp.float32(frozen["kinds"]).T
    ends = np.cumsum([len(phrases) for phrases in QUESTIONS.values()])[:-1]
    sizes = len(GARMENTS), len(roles.PLACES), len(WEARS), 2
    found = Measured(
        role=jnp.hstack(list(map(jax.nn.one_hot, products.roles.T, sizes))),
        kind=jnp.sqrt(jnp.hstack([jax.nn.softmax(x) for x in jnp.split(logits, ends, axis=1)])),
        attributes=products.attributes,
        answers=likeness.answers(_starter(), products.centred),
        colours=jnp.float32(products.colours),
        place=products.roles[:, 1],
    )
    if "colours" not in frozen:  # while that guess is being fitted
        return found
    guess = found.by_phrases @ jnp.float32(frozen["colours"])
    return found._replace(colours=jnp.where(jnp.isnan(found.colours), guess, found.colours))


_starter = functools.cache(likeness.shipped)
