"""A synthetic shop: drawn garments, and outfits that follow three hidden rules.

An outfit keeps to one palette besides neutrals, has at most one patterned piece, and is either
casual or smart. A model sees only the photos and the outfits.
"""

import collections
import csv
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from data_pipeline.sources.garments import draw_garment

PALETTES = {
    "neutral": {"black": (38, 38, 42), "ivory": (236, 231, 218), "grey": (150, 150, 154)},
    "earth": {"rust": (176, 84, 44), "mustard": (212, 162, 54), "olive": (112, 116, 58)},
    "sea": {"navy": (34, 56, 112), "sky": (132, 182, 224), "teal": (28, 134, 142)},
    "berry": {"plum": (112, 44, 102), "pink": (234, 150, 178), "wine": (146, 28, 58)},
}
# Category: its share of the wardrobe, its casual kinds, its smart kinds.
KINDS = {
    "tops": (0.2, ["t-shirt", "sweater"], ["shirt", "blouse"]),
    "bottoms": (0.16, ["jeans", "shorts"], ["trousers", "skirt"]),
    "all-body": (0.08, ["sundress"], ["gown"]),
    "outerwear": (0.1, ["parka"], ["blazer", "coat"]),
    "shoes": (0.16, ["trainers", "boots"], ["heels", "loafers"]),
    "bags": (0.12, ["tote", "backpack"], ["clutch"]),
    "hats": (0.05, ["cap"], ["fedora"]),
    "scarves": (0.03, [], ["scarf"]),
    "sunglasses": (0.04, ["sunglasses"], []),
    "jewellery": (0.06, [], ["necklace", "earrings"]),
}
EXTRAS = {
    "bags": 0.8,
    "outerwear": 0.4,
    "jewellery": 0.6,
    "sunglasses": 0.4,
    "hats": 0.2,
    "scarves": 0.2,
}
PRICES = {"outerwear": 90, "all-body": 60, "shoes": 55, "bottoms": 40, "bags": 40}
PATTERNED = ("tops", "bottoms", "all-body", "bags", "scarves")


class Garment(NamedTuple):
    id: str
    category: str
    kind: str
    smart: bool
    palette: str
    colour: str
    pattern: str


def harmony(outfit: Sequence[Garment]) -> float:
    """The share of an outfit's pairs that break none of the hidden rules."""
    return float(np.mean([_agree(*pair) for pair in itertools.combinations(outfit, 2)]))


def draw_wardrobe(
    folder: Path | str, items: int = 1000, outfits: int = 4000, random_seed: int = 0
) -> dict[str, Garment]:
    """Writes photos, catalog.csv and outfits.csv, and returns the hidden facts by id."""
    folder = Path(folder)
    rng = np.random.default_rng(random_seed)
    garments = [_garment(f"W{number:04d}", rng) for number in range(items)]
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    rows = []
    for garment in garments:
        shade = np.array(PALETTES[garment.palette][garment.colour]) + rng.integers(-10, 11, 3)
        stretch = rng.uniform(0.9, 1.08)
        image = f"photos/{garment.id}.png"
        draw_garment(garment.kind, tuple(shade), garment.pattern, stretch).save(folder / image)
        title = f"{garment.colour} {garment.pattern} {garment.kind}".replace(" plain", "")
        price = f"{round(PRICES.get(garment.category, 25) * stretch**6 * (1 + garment.smart))}.99"
        facts = garment.category, garment.kind, title.capitalize(), garment.colour, price
        rows.append((garment.id, image, *facts))
    header = "id", "image", "category", "subcategory", "title", "colour", "price"
    _write(folder / "catalog.csv", header, rows)

    rails = collections.defaultdict(list)
    for garment in garments:
        rails[garment.category, garment.smart].append(garment)
    looks = itertools.islice(
        filter(None, (_outfit(rails, rng) for _ in range(20 * outfits))), outfits
    )
    pairs = ((number, garment.id) for number, look in enumerate(looks) for garment in look)
    _write(folder / "outfits.csv", ("outfit_id", "item_id"), pairs)
    return {garment.id: garment for garment in garments}


def _agree(a: Garment, b: Garment) -> bool:
    one_palette = a.palette == b.palette or "neutral" in (a.palette, b.palette)
    return one_palette and a.smart == b.smart and "plain" in (a.pattern, b.pattern)


def _garment(item: str, rng: np.random.Generator) -> Garment:
    category = str(rng.choice(list(KINDS), p=[share for share, *_ in KINDS.values()]))
    _, casual, smart = KINDS[category]
    kind, palette = str(rng.choice(casual + smart)), str(rng.choice(list(PALETTES)))
    patterned = category in PATTERNED and rng.random() < 0.35
    pattern = str(rng.choice(["striped", "dotted"])) if patterned else "plain"
    colour = str(rng.choice(list(PALETTES[palette])))
    return Garment(item, category, kind, kind in smart, palette, colour, pattern)


def _outfit(
    rails: dict[tuple[str, bool], list[Garment]], rng: np.random.Generator
) -> list[Garment] | None:
    """One outfit, or None if the rails cannot supply its core."""
    smart = bool(rng.random() < 0.5)
    core = ["all-body", "shoes"] if rng.random() < 0.25 else ["tops", "bottoms", "shoes"]
    extras = [category for category, chance in EXTRAS.items() if rng.random() < chance]
    look: list[Garment] = []
    for category in core + extras:
        fitting = [g for g in rails[category, smart] if all(_agree(g, held) for held in look)]
        if fitting and len(look) < 6:
            look.append(fitting[rng.integers(len(fitting))])
        elif category in core:
            return None
    return look


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
