"""Fitting a run's category prior, so that its looks use categories as often as stylists do."""

import jax
import numpy as np
from jaxtyping import Int

from data_pipeline.catalog import roles
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES, CODE
from data_pipeline.outfits.questions import draw_seeds
from data_pipeline.outfits.sets import EMPTY, padded
from uscm_jax.generation.job import Job
from uscm_jax.generation.search import Search
from uscm_jax.generation.steering import Steering
from uscm_jax.models.category_prior import CategoryPrior, category_counts, reached
from uscm_jax.rules.options import USUAL
from uscm_jax.rules.rulebook import Rulebook
from uscm_jax.runs.recipe import Recipe
from uscm_jax.scoring.index import Index
from uscm_jax.scoring.standard import Standard

SEEDS, ROUNDS = 512, 12
FORCED = [CODE[name] for name in ("tops", "bottoms", "shoes")]  # the rules settle the first of each


def calibrated_prior(
    index: Index,
    catalog: Catalog,
    recipe: Recipe,
    training: Int[np.ndarray, "O S"],
    valid: Int[np.ndarray, "V _"],
) -> CategoryPrior:
    """From the training outfits, tried on seeds from the valid ones.

    A search seeks the likeliest structure, and so overuses common categories. Each round makes
    looks, and moves every level's weight against the log of its overuse. The critic is left out, so
    that the prior does not undo what it says of a second top or a bag.
    """
    categories = catalog.categories
    book = Rulebook(catalog, USUAL)
    counts = category_counts(training, categories)
    prior = jax.tree.map(lambda x: x * np.float32(recipe.prior_weight), CategoryPrior.fit(counts))
    rows = draw_seeds((valid if len(valid) else training)[:SEEDS], categories)
    seeds = [catalog.ids_of(seed) for seed in rows if seed[0] != EMPTY]
    wanted = np.asarray(reached(counts)).mean(0)
    most = np.equal.outer(CATEGORIES, roles.CATEGORY_OF) @ (roles.MOST * book.in_catalogue)
    free = np.minimum(most, 2)[:, None] > np.arange(wanted.shape[1])
    free[FORCED, 0] = False
    for number in range(ROUNDS if seeds else 0):
        search = Search(index, Steering(categories, prior), book)
        job = Job(
            search=search, standard=Standard(index, catalog), seeds=seeds, config=recipe.search
        )
        made = padded([[catalog.rows[item] for item in look.items] for look in job])
        used = np.asarray(reached(category_counts(made, categories))).mean(0)
        overuse = np.clip(np.log((used + 0.01) / (wanted + 0.01)), -1, 1)
        step = np.float32(1 - number / ROUNDS)
        prior = prior._replace(levels=prior.levels - step * free * overuse)
    return prior
