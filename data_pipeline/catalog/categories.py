"""The item categories: those of Polyvore Outfits, and `other` for what is not part of a look."""

from data_pipeline.io.errors import InputError

CATEGORIES = (
    "outerwear",
    "tops",
    "all-body",
    "bottoms",
    "shoes",
    "bags",
    "hats",
    "scarves",
    "sunglasses",
    "jewellery",
    "accessories",
    "other",
)
CODE = {name: code for code, name in enumerate(CATEGORIES)}


def category_code(name: object, where: str) -> int:
    if (code := CODE.get(str(name).casefold())) is None:
        raise InputError(where, f"unknown category {name!r}", f"use one of {', '.join(CATEGORIES)}")
    return code
