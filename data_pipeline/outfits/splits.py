"""Splitting outfits so that no near-copy of a held-out outfit is trained on."""

import collections
import logging
from collections.abc import Callable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from data_pipeline.io.files import fingerprint
from data_pipeline.outfits.sets import SPLITS, Outfit

HELD_OUT_SHARE = 0.1  # for valid, and again for test

log = logging.getLogger(__name__)


def split(outfits: list[Outfit], product_of: Callable[[str], str] = str) -> dict[str, list[Outfit]]:
    """Drops copies, and deals whole families of near-copies to train, valid and test.

    A family's split comes from a hash of its items, so it does not depend on the file's order
    and stays put when unrelated outfits are added. Two sizes of a product count as one item.
    """
    distinct: dict[tuple[str, ...], Outfit] = {}
    for outfit in outfits:
        distinct.setdefault(tuple(sorted(set(map(product_of, outfit.items)))), outfit)
    if copies := len(outfits) - len(distinct):
        log.info("Dropped %d outfits that are copies of others", copies)

    families = collections.defaultdict(list)
    for items, family in zip(distinct, _families(list(distinct)), strict=True):
        families[family].append(items)

    dealt: dict[str, list[Outfit]] = {name: [] for name in SPLITS}
    for members in families.values():
        place = int(fingerprint(min(members)), 16) / 16**16 / HELD_OUT_SHARE
        would_swamp = len(members) > HELD_OUT_SHARE * len(distinct) / 4
        name = "train" if would_swamp or place >= 2 else "valid" if place < 1 else "test"
        dealt[name] += [distinct[items] for items in members]
    return dealt


def _families(outfits: list[tuple[str, ...]]) -> np.ndarray:
    """Labels outfits alike when one added, dropped or swapped item links them."""
    first_with: dict[tuple[str, ...], int] = {}
    links = [
        (row, first_with.setdefault(core, row))
        for row, items in enumerate(outfits)
        for left_out in range(len(items) + 1)  # the last leaves nothing out
        if len(core := items[:left_out] + items[left_out + 1 :]) >= 2
    ]
    graph = coo_array(
        (np.ones(len(links)), np.array(links, int).reshape(-1, 2).T), shape=(len(outfits),) * 2
    )
    return connected_components(graph, directed=False)[1]
