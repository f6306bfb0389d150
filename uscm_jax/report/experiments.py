"""Trains runs and takes measures on demand, and keeps both, so that a report can resume."""

import dataclasses
import functools
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from data_pipeline.encoders import Identity
from data_pipeline.io.errors import InputError
from data_pipeline.io.files import fingerprint, replacing
from data_pipeline.store.prepared import PreparedData
from uscm_jax.core.code import measuring_digest, training_digest
from uscm_jax.core.metrics import Row, mean, over_seeds
from uscm_jax.evaluation import tasks
from uscm_jax.evaluation.evaluation_set import EvaluationSet
from uscm_jax.evaluation.looks import SeedSet
from uscm_jax.evaluation.vlm import VLMBaseline
from uscm_jax.runs.inputs import features_for
from uscm_jax.runs.presets import preset
from uscm_jax.runs.recipe import Recipe
from uscm_jax.runs.seen import Seen
from uscm_jax.scoring.index import Index
from uscm_jax.stylist import Stylist
from uscm_jax.training.loop import fit

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Experiments:
    data: PreparedData
    folder: Path
    size: str = "paper-small"  # the preset of the USCM paper's models
    steps: int | None = None  # in place of every recipe's
    split: str = "test"
    training_seeds: int = 3
    encoder: Identity | None = None  # of every model, in place of the one that suits it
    other: PreparedData | None = None  # for zero-shot generation
    across: str | None = None  # or a column that parts the data into two catalogues
    vlm: VLMBaseline | None = None
    _latest: dict[str, Stylist] = field(default_factory=dict, init=False)  # one, to bound memory

    def __post_init__(self) -> None:
        if self.training_seeds < 1:
            raise InputError("--training-seeds", "no run would be made", "give 1 or more")

    def on(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def stylist(self, recipe: Recipe) -> Stylist:
        name = self._name(recipe)
        if name not in self._latest:
            self._latest.clear()
            encoder = self.encoder and self.encoder.name
            run = fit(
                self.data.folder,
                self.folder / "runs" / name,
                self._shortened(recipe),
                encoder=encoder,
            )
            self._latest[name] = Stylist(run, self.data)
        return self._latest[name]

    def measured(self, recipe: Recipe, what: str, measure: Callable[[Stylist], Any]) -> Any:
        """A measure of the recipe's run as JSON values. `what` must tell it from all others."""
        name = fingerprint(
            self._name(recipe),
            self._name(self._judge_recipe),
            self.split,
            what,
            measuring_digest(),
        )
        path = self.folder / "measures" / f"{name}.json"
        if not path.exists():
            log.info("Measuring %s of %s", what, self._name(recipe))
            result = measure(self.stylist(recipe))
            with replacing(path) as file:
                json.dump(result, file)
        return json.loads(path.read_bytes())

    def seeded(self, recipe: Recipe, measure: Callable[[Recipe], Row]) -> Row:
        seeds = range(self.training_seeds)
        return over_seeds([measure(recipe.changed(random_seed=seed)) for seed in seeds])

    def tasks(self, recipe: Recipe, popularity: bool = False) -> Row:
        """Over the training seeds. Retrieval goes by the match alone, unless with `popularity`."""
        return self.seeded(recipe, functools.partial(self.tasks_of_run, popularity=popularity))

    def tasks_of_run(self, recipe: Recipe, popularity: bool = False) -> Row:
        measure = functools.partial(self.tasks_of, popularity=popularity)
        return self.measured(recipe, f"tasks, popularity {popularity}", measure)

    def tasks_of(self, stylist: Stylist, popularity: bool = False) -> Row:
        scores = tasks.model_scores(stylist, self.eval_set, popularity)
        unseen = scores.row(self.eval_set, unseen_only=True)
        return scores.row(self.eval_set) | {"unseen_recall_10": unseen.get("recall_10")}

    def looks(self, recipe: Recipe, method: Callable[..., np.ndarray], **options: Any) -> Row:
        """Over the training seeds."""

        def measure(stylist: Stylist) -> Row:
            looks = method(stylist, self.seed_set.seeds, **options)
            return self.seed_set.measure(looks) | {"own_value": mean(stylist.index.values(looks))}

        what = f"{method.__name__} {options}"
        return self.seeded(recipe, lambda each: self.measured(each, what, measure))

    @functools.cached_property
    def valid(self) -> Self:
        return self.on(split="valid")

    @functools.cached_property
    def eval_set(self) -> EvaluationSet:
        training = Seen.of(self.data.outfit_rows("train"), self.data.catalog)
        return EvaluationSet.of(self.data, training, self.split)

    @functools.cached_property
    def judge(self) -> Index:
        return self.stylist(self._judge_recipe).index

    @functools.cached_property
    def seed_set(self) -> SeedSet:
        return SeedSet.draw(self.eval_set.outfits, self.data.catalog.categories, self.judge)

    @property
    def _judge_recipe(self) -> Recipe:
        return preset("outfit-transformer", "judge")

    def _shortened(self, recipe: Recipe) -> Recipe:
        return recipe.changed(steps=self.steps, epochs=0, checkpoints=1) if self.steps else recipe

    def _name(self, recipe: Recipe) -> str:
        settings = self._shortened(recipe).to_json()
        data = self.data.fingerprint(features_for(recipe.model, self.data, self.encoder))
        code, stored = training_digest(), self.data.manifest
        inputs = fingerprint(settings, data, stored.items, stored.variants, code)
        return f"{settings['model']['name']}-{inputs}"
