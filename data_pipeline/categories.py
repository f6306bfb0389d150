"""The item categories: those of Polyvore Outfits, and `other` for what is not part of a look."""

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
