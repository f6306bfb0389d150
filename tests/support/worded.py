"""A shop in SigLIP's space without SigLIP: each photo's features are phrases that ship."""

import csv
import itertools

import numpy as np
import safetensors.numpy

from uscm_jax import prepare
from uscm_jax.taste import attributes

COLOURS = ("black", "white", "navy", "red", "brown")
KINDS = {
    "tops": ("t-shirt", "blouse", "chunky wool sweater", "sports jersey", "striped top"),
    "bottoms": ("jeans", "floral print trousers or skirt", "plain trousers or skirt"),
    "shoes": ("plain shoes", "flip flops"),
    "outerwear": ("puffer jacket", "tuxedo jacket", "denim jacket"),
}


def tonal_outfits(folder):
    """An outfit table whose stylists keep to one colour."""
    kinds = itertools.product(COLOURS, *(KINDS[x][:2] for x in ("tops", "bottoms", "shoes")))
    rows = [(n, f"{colour} {x}") for n, (colour, *each) in enumerate(kinds) for x in each]
    with (folder / "outfits.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("outfit_id", "item_id"), *rows])
    return folder / "outfits.csv"


def worded_shop(folder, prefix="", price=lambda item: 20, **options):
    """Ids are such as `red blouse`. No title or category word gives an attribute away."""
    shipped, rng = safetensors.numpy.load_file(attributes.PHRASES_FILE), np.random.default_rng(0)
    rows, features = [("id", "image", "category", "title", "price")], []
    for category, kinds in KINDS.items():
        names = [phrase for phrase, _ in attributes.phrases_of(category)]
        vectors = dict(zip(names, np.float32(shipped[category]), strict=True))
        noun = attributes.TABLE["nouns"][category]
        for colour, kind in itertools.product(COLOURS, kinds):
            item = f"{prefix}{colour} {kind}"
            rows.append((item, "none", category, f"No. {len(rows)}", price(item)))
            features.append(
                1.5 * vectors[kind] + vectors[f"{colour} {noun}"] + rng.normal(0, 0.002, 768)
            )
    folder.mkdir(exist_ok=True)
    with (folder / "catalog.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    np.save(folder / "features.npy", features)
    given = {"features": folder / "features.npy", "encoder": "siglip"}
    return prepare(folder / "catalog.csv", folder / "data", **given | options).folder
