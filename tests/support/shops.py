"""Helpers for tests on the drawn wardrobe."""

import collections
import csv
import json

from uscm_jax import Stylist, prepare
from uscm_jax.runs import checkpoints
from uscm_jax.runs.manifest import RUN


def is_wearable(garments):
    counts = collections.Counter(garment.category for garment in garments)
    separates = counts["tops"] and counts["bottoms"] and not counts["all-body"]
    one_piece = counts["all-body"] and not counts["tops"] and not counts["bottoms"]
    within = all(n <= (2 if name in ("tops", "jewellery") else 1) for name, n in counts.items())
    distinct = len({garment.kind for garment in garments}) == len(garments)
    return bool(counts["shoes"] and (separates or one_piece) and within and distinct)


def first_of(shop, *categories):
    rails = {}
    for category in categories:
        rails.setdefault(
            category, iter([g.id for g in shop.garments.values() if g.category == category])
        )
    return [next(rails[category]) for category in categories]


def restocked(shop, run, folder, change):
    """A stylist on the shop's catalogue with each row changed, or dropped where it becomes None."""
    with (shop.folder / "catalog.csv").open() as file:
        rows = [change(row | {"image": shop.folder / row["image"]}) for row in csv.DictReader(file)]
    rows = [row for row in rows if row]
    with (folder / "catalog.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    prepare(folder / "catalog.csv", folder / "data", encoder="pixels", photo_root=shop.folder)
    return Stylist.load(run, folder / "data")


def last_checkpoint(folder):
    return checkpoints.restore(folder, RUN.read(folder).step)


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path
