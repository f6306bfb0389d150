"""Measures of generated looks, against the stylists' outfits that their seeds came from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Int

from data_pipeline.catalog.categories import CODE
from data_pipeline.outfits.questions import draw_seeds, without
from data_pipeline.outfits.sets import EMPTY, sizes
from uscm_jax.core.metrics import Row, estimate, jsd, mean
from uscm_jax.models.category_prior import category_counts
from uscm_jax.scoring.index import Index

MOST_USED = 100


def clashes(counts: np.ndarray) -> np.ndarray:
    """[O] whether category counts [O, C] put an all-body piece with a top or a bottom."""
    has = {name: counts[:, code] > 0 for name, code in CODE.items()}
    return has["all-body"] & (has["tops"] | has["bottoms"])


def is_valid(counts: np.ndarray) -> np.ndarray:
    """[O] the paper's f_valid. It shares no code with the rules that it checks."""
    has = {name: counts[:, code] > 0 for name, code in CODE.items()}
    return has["shoes"] & (has["all-body"] | (has["tops"] & has["bottoms"])) & ~clashes(counts)


@dataclass(frozen=True)
class SeedSet:
    """Seeds drawn as in the paper's Appendix B, one from each outfit that has a core item."""

    outfits: Int[np.ndarray, "O S"]
    seeds: Int[np.ndarray, "O 2"]
    categories: Int[np.ndarray, "N"]
    judge: Index | None  # an independently trained scorer

    @classmethod
    def draw(
        cls, outfits: Int[np.ndarray, "O S"], categories: np.ndarray, judge: Index | None
    ) -> Self:
        seeds = draw_seeds(outfits, categories)
        return cls(outfits[seeds[:, 0] != EMPTY], seeds[seeds[:, 0] != EMPTY], categories, judge)

    @property
    def broken(self) -> np.ndarray:
        """[O] the seeds that no look could make valid."""
        return clashes(category_counts(self.seeds, self.categories))

    def measure(self, looks: Int[np.ndarray, "O S"]) -> Row:
        """Measures looks [O, S], one for each seed."""
        counts, real = (category_counts(sets, self.categories) for sets in (looks, self.outfits))
        worn, really_worn = (np.delete(x, CODE["other"], axis=1) for x in (counts, real))
        held_out = without(self.outfits, self.seeds)
        outfit, place = np.nonzero(held_out != EMPTY)

        def uses(drawn: np.ndarray) -> np.ndarray:
            return np.bincount(looks[drawn].ravel() + 1, minlength=len(self.categories) + 1)[1:]

        def top_share(drawn: np.ndarray) -> float:
            used = uses(drawn)
            return np.sort(used[used > 0])[-MOST_USED:].sum() / used.sum()

        count = len(looks)
        return {
            "s_neural": mean(self.judge.values(looks)) if self.judge else None,
            "s_valid": mean(is_valid(counts)[~self.broken]),
            "category_jsd": estimate(
                lambda at: jsd(worn[at].sum(0), really_worn[at].sum(0)), count
            ),
            "size": mean(sizes(looks)),
            "recovered": mean((held_out[outfit, place, None] == looks[outfit]).any(1), outfit),
            "coverage": estimate(lambda drawn: (uses(drawn) > 0).mean(), count),
            "top_100_share": estimate(top_share, count),
        }
