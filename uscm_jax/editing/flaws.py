"""The flaw that the critic fears most in an outfit, in words."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from data_pipeline.outfits.sets import evenly_padded
from uscm_jax.scoring.standard import Standard
from uscm_jax.taste import critic


class Flaw(NamedTuple):
    name: str
    places: tuple[int, ...]  # of the pieces that the sentence names, the more blamed first
    sentence: str
    pairs: dict[tuple[int, int], float]  # the risk of it in each two places


def worst_flaws(standard: Standard, outfits: Sequence[Sequence[int]]) -> Iterator[Flaw]:
    sets = evenly_padded(outfits)
    found = standard.index.critique(sets)
    pairs = list(itertools.combinations(range(sets.shape[1]), 2))
    for rows, risks, kind in zip(sets, found.risks, found.by_flaw.argmax(1), strict=True):
        name = critic.FLAWS[kind]
        says = critic.TABLE["flaws"][name]["says"]
        (blame,) = critic.blame(risks[None, :, kind, None], len(rows))
        first = int(blame.argmax())
        with_first = [at for at, pair in enumerate(pairs) if first in pair]
        places = first, sum(pairs[with_first[np.argmax(risks[with_first, kind])]]) - first
        one, other = (f"“{standard.catalog.title(rows[place])}”" for place in places)
        by_pair = dict(zip(pairs, risks[:, kind].tolist(), strict=False))
        yield Flaw(name, places[: says.count("{")], says.format(one=one, other=other), by_pair)
