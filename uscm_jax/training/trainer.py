"""A recipe at work on one set of outfits, apart from any files."""

import functools
import itertools
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Int, PyTree

from data_pipeline.compute.blocks import in_blocks
from uscm_jax.core import devices
from uscm_jax.models.base import Items
from uscm_jax.runs.recipe import Recipe
from uscm_jax.scoring.index import ITEM_BLOCK
from uscm_jax.training.sampling import Sampler
from uscm_jax.training.step import State, Stepper


class Progress(NamedTuple):
    step: int
    state: State
    losses: dict[str, float]  # means since the last pause


class Trainer:
    """A sampler, a compiled step and the items on the mesh."""

    def __init__(
        self,
        recipe: Recipe,
        outfits: Int[np.ndarray, "O S"],
        items: Items,
        steps: int,
        known: PyTree = None,
        rejected: Int[np.ndarray, "R _"] | None = None,
    ) -> None:
        """`known` variables, such as an earlier run's, take the place of fresh ones."""
        self.recipe, model = recipe, recipe.blended
        self.sampler = Sampler(recipe, outfits, items, rejected)
        self.stepper = Stepper(recipe, steps, self.sampler.tokens)
        self.known, features = known, None  # photos come with each batch
        self.statistics = known.get("statistics", {}) if known else model.fit_statistics(items)
        if not model.reads_photos:
            standardise = functools.partial(jax.jit(model.standardise), self.statistics)
            features = in_blocks(standardise, items.features, ITEM_BLOCK)
        self.items = devices.place(items._replace(features=features), devices.WHOLE)

    def start(self) -> State:
        known = self.known or self.recipe.model.pretrained()
        return self.stepper.start(
            self.recipe.random_seed, self.statistics, known, self.items, self.sampler.batch(0)
        )

    def steps(self, state: State, steps: range, stop_every: int) -> Iterator[Progress]:
        """Takes `steps`, pausing about once a second and at each multiple of `stop_every`.

        A yielded state is donated to the next steps. Where the pauses fall changes no result.
        """
        batches = self.sampler.batches(steps)
        done = steps.start
        count = 1
        ahead = self.sampler.ahead
        while done < steps.stop:
            count = min(count, steps.stop - done, stop_every - done % stop_every)
            taken = list(itertools.islice(batches, count))
            taken += taken[-1:] * (ahead - count)
            stacked = jax.tree.map(lambda *parts: np.stack(parts, axis=1), *taken)
            started = time.perf_counter()
            state, losses = self.stepper.advance(
                self.recipe.random_seed,
                state,
                self.items,
                devices.place(stacked, devices.SPLIT),
                count,
            )
            losses = jax.device_get(losses)
            done = done + count
            pace = count / (time.perf_counter() - started)
            # Hosts must agree on the count, and their clocks would not.
            count = min(math.ceil(pace), ahead) if jax.process_count() == 1 else ahead
            yield Progress(done, state, {name: float(loss) for name, loss in losses.items()})
