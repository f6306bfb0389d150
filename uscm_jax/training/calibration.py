"""Fitting a trained run's grammar, so that its looks use categories as often as stylists do."""

import dataclasses

import jax
import numpy as np

from data_pipeline.categories import CODE
from data_pipeline.outfits import EMPTY, padded
from data_pipeline.questions import draw_seeds
from uscm_jax.grammar import Grammar, category_counts, reached
from uscm_jax.stylist import USUAL, Stylist

SEEDS, ROUNDS = 512, 12
FORCED = [CODE[name] for name in ("tops", "bottoms", "shoes")]  # the rules settle the first of each


def calibrated_grammar(stylist: Stylist, training: np.ndarray, valid: np.ndarray) -> Grammar:
    """From the training outfits [O, S], tried on seeds from the valid ones.

    A search seeks the likeliest structure, and so overuses common categories. Each round makes
    looks, and moves every level's worth against the log of its overuse.
    """
    categories, run = stylist.catalog.categories, stylist.run
    counts = category_counts(training, categories)
    grammar = jax.tree.map(lambda x: x * np.float32(run.recipe.grammar), Grammar.fit(counts))
    rows = draw_seeds((valid if len(valid) else training)[:SEEDS], categories)
    seeds = [stylist.ids(seed) for seed in rows if seed[0] != EMPTY]
    book = stylist.rulebook(USUAL)
    wanted = np.asarray(reached(counts)).mean(0)
    free = (book.values.most * book.stocked)[:, None] > np.arange(wanted.shape[1])
    free[FORCED, 0] = False
    for number in range(ROUNDS if seeds else 0):
        looks = stylist.with_run(dataclasses.replace(run, grammar=grammar)).complete(seeds)
        made = padded([[stylist.catalog.rows[item] for item in look.items] for look in looks])
        used = np.asarray(reached(category_counts(made, categories))).mean(0)
        overuse = np.clip(np.log((used + 0.01) / (wanted + 0.01)), -1, 1)
        step = np.float32(1 - number / ROUNDS)
        grammar = grammar._replace(levels=grammar.levels - step * free * overuse)
    return grammar
