"""Training batches. Each is a function of the step number alone, so a resumed run repeats them."""

import collections
import itertools
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jaxtyping import Int

from data_pipeline.outfits import negatives
from data_pipeline.outfits.sets import EMPTY, sizes
from data_pipeline.store.centres import unit_rows
from uscm_jax.models.base import Batch, Items
from uscm_jax.runs.recipe import Recipe
from uscm_jax.scoring.neighbours import nearest

PACKS = 8  # fixed, so that 1, 2, 4 and 8 devices compute the same step
TRIAL_DRAWS = 32
AHEAD = 32  # batches drawn while the device works, and so the most that it takes in one call


class Sampler:
    """Draws batches of one shape, whose table and token counts leave little padding."""

    def __init__(
        self,
        recipe: Recipe,
        outfits: Int[np.ndarray, "O S"],
        items: Items,
        rejected: Int[np.ndarray, "R S"] | None = None,
    ) -> None:
        """Every item must be in some outfit, or in a look that was `rejected`."""
        self.recipe, self.outfits, self.categories = recipe, outfits, items.category
        self.photos = items.features if recipe.model.reads_photos else None
        self.ahead = AHEAD if self.photos is None else 2
        self.places = min(recipe.max_items, outfits.shape[1])
        whole: Any = (
            [] if rejected is None else rejected[sizes(rejected) <= self.places, : self.places]
        )
        self.rejected = np.asarray(whole) if len(whole) else None
        self.packs = math.lcm(PACKS, jax.device_count())
        self.batch_size = math.ceil(recipe.batch_size / self.packs) * self.packs
        self.uses = np.bincount(outfits[outfits != EMPTY], minlength=len(items.category)).astype(
            np.float32
        )
        self.library = negatives.ReplacementPool(np.arange(len(self.categories)), self.categories)
        if recipe.look_alikes:
            vectors = unit_rows(items.features)
            self.look_alikes = nearest(vectors, vectors, self.places)
        trials = [self._draw(np.random.default_rng(trial)) for trial in range(TRIAL_DRAWS)]
        needs = np.array([_needs(batch) for batch in trials])
        room = np.maximum(needs.mean(0) + 2.5 * needs.std(0), needs.max(0))
        self.table_size, self.tokens = (math.ceil(n / self.packs) * self.packs for n in room)

    def batches(self, steps: range) -> Iterator[Batch]:
        with ThreadPoolExecutor(4) as pool:
            waiting = (pool.submit(self.batch, step) for step in steps)
            ahead = collections.deque(itertools.islice(waiting, self.ahead))
            while ahead:
                ahead.extend(itertools.islice(waiting, 1))
                yield ahead.popleft().result()

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self.recipe.random_seed, step])
        while (_needs(batch := self._draw(rng)) > (self.table_size, self.tokens)).any():
            pass  # about one draw in a hundred is too large for the fixed shapes
        spare = (0, self.table_size - len(batch.table))
        table = np.pad(batch.table, spare, constant_values=EMPTY)
        photos = None if self.photos is None else self.photos[table]
        return batch._replace(table=table, uses=np.pad(batch.uses, spare), photos=photos)

    def _draw(self, rng: np.random.Generator) -> Batch:
        recipe, count = self.recipe, self.batch_size
        chosen = rng.choice(len(self.outfits), count, replace=count > len(self.outfits))
        outfits = negatives.shuffled(self.outfits[chosen], rng)[:, : self.places]
        outfits = outfits[np.argsort(sizes(outfits), kind="stable")]  # to deal out even packs
        size = sizes(outfits)

        pool = self.library
        if recipe.replacements == "batch":
            pool = negatives.ReplacementPool(outfits[outfits != EMPTY], self.categories)
        judged = [outfits]
        for swap in range(recipe.swaps):
            replaced = rng.integers(1, size) if recipe.partial_swaps and swap % 2 else size
            judged.append(negatives.swapped(outfits, replaced, pool, rng))
        for _ in range(recipe.look_alikes):
            anchors = rng.integers(len(self.categories), size=count)
            judged.append(negatives.look_alike_groups(anchors, outfits, self.look_alikes, rng))
        if self.rejected is not None:
            judged.append(self.rejected[rng.integers(len(self.rejected), size=count)])
        questions = negatives.first(outfits, rng.integers(1, size))

        sets = np.stack([*judged, questions], axis=1)
        table, places = np.unique(sets[sets != EMPTY], return_inverse=True)
        sets[sets != EMPTY] = places
        answers = sets[np.arange(count), 0, size - 1]
        sets, answers = (
            x.reshape(-1, self.packs, *x.shape[1:]).swapaxes(0, 1) for x in (sets, answers)
        )
        labels = np.zeros(sets[:, :, :-1, 0].shape, np.float32)
        labels[:, :, 0] = 1
        return Batch(
            table=table,
            uses=self.uses[table],
            outfits=sets[:, :, 0],
            judged=sets[:, :, :-1].reshape(self.packs, -1, self.places),
            labels=labels.reshape(self.packs, -1),
            questions=sets[:, :, -1],
            answers=answers,
            rejected=None if self.rejected is None else sets[:, :, -2],
        )


def _needs(batch: Batch) -> np.ndarray:
    """The rows of a batch's table, and the tokens of its fullest pack."""
    tokens = sum((sizes(sets) + 1).sum(1) for sets in (batch.judged, batch.questions))
    return np.array([len(batch.table), np.max(tokens)])
