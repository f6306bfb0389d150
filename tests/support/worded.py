"""A shop in SigLIP's space without SigLIP: each photo's features are phrases that ship."""

import csv
import itertools

import numpy as np
import safetensors.numpy

from uscm_jax import prepare
from uscm_jax.models import attributes

COLOURS = ("black", "white", "navy", "red", "brown")
KINDS = {
    "tops": ("t-shirt", "blouse", "chunky wool sweater", "sports jersey", "striped top"),
    "bottoms": ("jeans", "floral print trousers or skirt", "plain trousers or skirt"),
    "shoes": ("plain shoes", "flip flops"),
    "outerwear": ("puffer jacket", "tuxedo jacket", "denim jacket"),
}


def worded_shop(folder, **options):
    """Ids are such as `red blouse`. No title or category word gives an attribute away."""
    shipped, rng = safetensors.numpy.load_file(attributes.PHRASES_FILE), np.random.default_rng(0)
    rows, features = [("id", "image", "category", "title")], []
    for category, kinds in KINDS.items():
        names = [phrase for phrase, _ in attributes.phrases_of(category)]
        vectors = dict(zip(names, np.float32(shipped[category]), strict=True))
        noun = attributes.TABLE["nouns"][category]
        for colour, kind in itertools.product(COLOURS, kinds):
            rows.append((f"{colour} {kind}", "none", category, f"No. {len(rows)}"))
            features.append(
                1.5 * vectors[kind] + vectors[f"{colour} {noun}"] + rng.normal(0, 0.002, 768)
            )
    folder.mkdir(exist_ok=True)
    with (folder / "catalog.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    np.save(folder / "features.npy", features)
    given = {"features": folder / "features.npy", "encoder": "siglip"}
    return prepare(folder / "catalog.csv", folder / "data", **given | options).folder
