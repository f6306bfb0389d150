"""Compatibility and fill-in-the-blank questions, over catalogue rows."""

from typing import NamedTuple

import numpy as np

from data_pipeline import negatives
from data_pipeline.outfits import EMPTY, sizes

CHOICES = 4


class Questions(NamedTuple):
    outfits: np.ndarray  # [C, S]
    labels: np.ndarray  # [C] 1 for a stylist's outfit, 0 for a spoiled one
    blanks: np.ndarray  # [Q, S] outfits that lack an item
    choices: np.ndarray  # [Q, K]
    answers: np.ndarray  # [Q] places in `choices`


def draw_questions(outfits: np.ndarray, groups: np.ndarray, random_seed: int = 0) -> Questions:
    """One spoiled outfit for each outfit [O, S], and one blank for each of its members.

    Wrong items share the right one's group [N] and are drawn as often as these outfits use
    them, so that popularity gives nothing away. A blank without enough rivals is left out.
    """
    rng = np.random.default_rng(random_seed)
    stock = negatives.Stock(outfits[outfits != EMPTY], groups)
    spoiled = negatives.swapped(outfits, sizes(outfits), stock, rng)

    outfit, place = np.nonzero(outfits != EMPTY)
    whole, right = outfits[outfit], outfits[outfit, place][:, None]
    wrong = stock.stand_ins(np.repeat(right, CHOICES - 1, axis=1), whole, rng)
    choices = np.concatenate([right, wrong], axis=1)
    fair = np.diff(np.sort(choices)).all(1) & (wrong[:, :, None] != whole[:, None]).all((1, 2))
    return Questions(
        outfits=np.concatenate([outfits, spoiled]),
        labels=np.repeat([1, 0], len(outfits)),
        blanks=-np.sort(-np.where(whole == right, EMPTY, whole))[fair],
        choices=choices[fair],
        answers=np.zeros(fair.sum(), int),
    )


def with_each(sets: np.ndarray, items: np.ndarray) -> np.ndarray:
    """[Q * K, S + 1]: each of the sets [Q, S] with each of its items [Q, K] in turn."""
    return np.concatenate([items.reshape(-1, 1), np.repeat(sets, items.shape[1], axis=0)], axis=1)
