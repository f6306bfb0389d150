"""The ways of making looks that the USCM paper compares. Each maps seeds [O, 2] to looks [O, S]."""

import dataclasses
import math
from typing import Any

import numpy as np
from jaxtyping import Int

import mcts
from data_pipeline.outfits.sets import EMPTY, padded
from uscm_jax.evaluation.looks import is_valid
from uscm_jax.generation.attempts import seed_keys
from uscm_jax.generation.search import Search, batch_size
from uscm_jax.models.category_prior import category_counts
from uscm_jax.stylist import Stylist

PLACES = 6
WIDTH = 10  # with ten candidates for each set, a step costs what 100 simulations do
SAMPLES = 200


def searched(stylist: Stylist, seeds: Int[np.ndarray, "O 2"], **options: Any) -> np.ndarray:
    """LE-MCTS, with the options of `Stylist.generate`."""
    looks = stylist.generate([stylist.ids(seed) for seed in seeds], **options)
    return padded([[stylist.catalog.rows[item] for item in look.items] for look in looks], PLACES)


def at_random(stylist: Stylist, seeds: Int[np.ndarray, "O 2"]) -> np.ndarray:
    rng = np.random.default_rng(0)
    size = len(stylist.catalog)
    draws = [[*seed[seed != EMPTY], *rng.choice(size, min(size, PLACES), False)] for seed in seeds]
    return padded([list(dict.fromkeys(items))[:PLACES] for items in draws], PLACES)


def best_of_samples(stylist: Stylist, seeds: Int[np.ndarray, "O 2"]) -> np.ndarray:
    """For a model with no policy: the best of 200 random items, until the look is full."""
    config = mcts.Config(simulations=SAMPLES, candidates=SAMPLES, min_gain=-math.inf)
    return _beams(stylist, seeds, mcts.Beam(1, retrieve=False), config).items[:, 0]


def beam_search(stylist: Stylist, seeds: Int[np.ndarray, "O 2"]) -> np.ndarray:
    return _beams(stylist, seeds, mcts.Beam(WIDTH), stylist.run.recipe.search).items[:, 0]


def reranking(stylist: Stylist, seeds: Int[np.ndarray, "O 2"]) -> np.ndarray:
    """Ten whole candidates; the structurally valid are preferred, then the higher value."""
    found = _beams(stylist, seeds, mcts.Beam(WIDTH, compete=False), stylist.run.recipe.search)
    counts = category_counts(found.items.reshape(-1, PLACES), stylist.catalog.categories)
    valid = is_valid(counts).reshape(-1, WIDTH) & np.isfinite(found.value)
    return found.items[np.arange(len(seeds)), valid.argmax(1)]


def _beams(
    stylist: Stylist, seeds: Int[np.ndarray, "O 2"], beam: mcts.Beam, config: mcts.Config
) -> Any:
    keys = seed_keys(0, [stylist.ids(seed) for seed in seeds], [0] * len(seeds))
    items = np.pad(seeds, ((0, 0), (0, PLACES - seeds.shape[1])), constant_values=EMPTY)
    cost = dataclasses.replace(config, simulations=beam.width * config.candidates)
    batch = batch_size(min(len(seeds), 128), cost)
    return Search(stylist.index).compose(mcts.Seeds(items, key=keys), config, batch, beam)
