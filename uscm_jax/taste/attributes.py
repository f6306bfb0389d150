"""Named attributes of items, from their photos and their words, and what it costs when two clash.

attributes.toml holds the knowledge. The vectors of its phrases ship with the starter, so no text
tower is loaded. Axes: N items, K values of all attributes, T those that can clash.
"""

import functools
import tomllib
import weakref
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import safetensors.numpy
from jaxtyping import Bool, Float, Int

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES
from data_pipeline.catalog.columns import WEAR
from data_pipeline.catalog.garments import listed
from data_pipeline.compute.blocks import in_row_blocks
from data_pipeline.encoders import SIGLIP
from data_pipeline.store.centres import unit_rows
from data_pipeline.store.prepared import FeatureSet

STARTER = Path(__file__).parents[1] / "starter"
PHRASES_FILE = STARTER / "phrases.safetensors"
TABLE = tomllib.loads(resources.files(__package__).joinpath("attributes.toml").read_text("utf-8"))
VALUES = [(attribute, value) for attribute, values in TABLE["words"].items() for value in values]
WORD_COLUMNS = ("title", "subcategory", "shop_category", "colour", "material", "fabric", WEAR)
SHARPNESS = 120.0  # SigLIP's own scale from cosines to logits
UNSEEN = 0.02  # the chance of a value that the photo gives no sign of
WORD_ODDS = 100.0  # what a word multiplies its value's chance by
TOO_SMALL_FOR_PATTERNS = ("sunglasses", "jewellery", "accessories")


class Clash(NamedTuple):
    attribute: str
    costs: Float[np.ndarray, "K K"]  # symmetric


def places(attribute: str) -> Int[np.ndarray, "_"]:
    return np.flatnonzero([name == attribute for name, _ in VALUES])


def _clash(attribute: str, between: list[str], cost: float) -> Clash:
    one, other = (
        np.array([x == attribute and value in listed(side) for x, value in VALUES])
        for side in between
    )
    meets = np.outer(one, other)
    return Clash(attribute, np.float32(cost) * (meets | meets.T))


CLASHES = [_clash(**entry) for entry in TABLE["clashes"]]
_ALL_COSTS = np.sum([clash.costs for clash in CLASHES], axis=0)
CAN_CLASH = np.flatnonzero(_ALL_COSTS.any(0))
COSTS: Float[np.ndarray, "T T"] = _ALL_COSTS[np.ix_(CAN_CLASH, CAN_CLASH)]
# The model and the rules both ask. An answer lasts as long as its catalogue.
_KNOWN = weakref.WeakKeyDictionary[Catalog, dict[str, np.ndarray]]()


def knows(features: FeatureSet) -> bool:
    """Whether the shipped phrases are in the space of these features."""
    return features.encoder.matches(SIGLIP) and features.values.shape[1] == 768


def phrases_of(category: str) -> list[tuple[str, list[tuple[str, str]]]]:
    """What a photo of this category is compared with, and the values that each stands for."""
    asked = [
        "colour",
        *["pattern"] * (category not in TOO_SMALL_FOR_PATTERNS),
        *["metal"] * (category == "jewellery"),
    ]
    phrases = [
        (form.format(TABLE["nouns"][category]), [(attribute, value)])
        for attribute in asked
        for value, forms in TABLE["phrases"][attribute].items()
        for form in listed(forms)
    ]
    for tags, examples in TABLE["examples"][category].items():
        values = [
            (
                x,
                next(
                    (v for v in TABLE["words"][x] if v in tags.split()),
                    next(iter(TABLE["words"][x])),
                ),
            )
            for x in ("season", "occasion", "fit", "layer")
        ]
        phrases += [(example, values) for example in listed(examples)]
    return phrases


def attributes_of(catalog: Catalog, features: FeatureSet) -> Float[np.ndarray, "N K"]:
    """The chance of each value. Photos count only where `knows` holds; words always do."""
    known = _KNOWN.setdefault(catalog, {})
    if features.file not in known:
        known[features.file] = _attributes_of(catalog, features)
    return known[features.file]


def _attributes_of(catalog: Catalog, features: FeatureSet) -> Float[np.ndarray, "N K"]:
    chances = np.zeros((len(catalog), len(VALUES)), np.float32)
    pictured = catalog.categories[: len(features.values) if knows(features) else 0]
    for code in np.unique(pictured).tolist():
        rows = np.flatnonzero(pictured == code)
        (vectors, stands_for) = _phrases(CATEGORIES[code])
        logits = np.concatenate(
            [unit_rows(x) @ vectors.T for x in in_row_blocks(features.values, rows)]
        )
        chances[rows] = (
            np.exp(SHARPNESS * (logits - logits.max(1, keepdims=True)), dtype=np.float64)
            @ stands_for
        )
    columns = [catalog.table[name] for name in WORD_COLUMNS if name in catalog.table.column_names]
    said = said_in(pc.binary_join_element_wise(*columns, pa.repeat("", len(catalog)), " "))
    for attribute in TABLE["words"]:
        own = places(attribute)
        seen = chances[:, own]
        seen[~seen.any(1), 0] = 1
        odds = seen / seen.sum(1, keepdims=True)
        odds = np.where(said[:, own], np.maximum(odds, UNSEEN) * WORD_ODDS, odds)
        chances[:, own] = odds / odds.sum(1, keepdims=True)
    return chances


def firm(chances: Float[np.ndarray, "N K"]) -> Float[np.ndarray, "N K"]:
    """Without the small chances, which would add up to a clash in any large look."""
    return np.clip((chances - 0.35) / 0.5, 0, 1)


def named(chances: Float[np.ndarray, "N K"]) -> dict[str, list[str]]:
    """Each item's likeliest value of each attribute."""
    return {
        attribute: np.take(list(values), chances[:, places(attribute)].argmax(1)).tolist()
        for attribute, values in TABLE["words"].items()
    }


@functools.cache
def _phrases(category: str) -> tuple[Float[np.ndarray, "P F"], Float[np.ndarray, "P K"]]:
    stands_for = [[value in values for value in VALUES] for _, values in phrases_of(category)]
    return safetensors.numpy.load_file(PHRASES_FILE)[category].astype(np.float32), np.array(
        stands_for, float
    )


def said_in(texts: pa.ChunkedArray) -> Bool[np.ndarray, "N K"]:
    """Which values each text names."""
    texts = pc.utf8_lower(texts).dictionary_encode().combine_chunks()
    said = np.zeros((len(texts.dictionary), len(VALUES)), bool)
    for place, (attribute, value) in enumerate(VALUES):
        if words := "|".join(listed(TABLE["words"][attribute][value])).replace(" ", "[ -]"):
            said[:, place] = pc.match_substring_regex(
                texts.dictionary, rf"(^|\PL)({words})(e?s)?(\PL|$)"
            )
    return said[texts.indices.to_numpy()]
