"""The one front door for Python and the commands: ids in, looks and scores out."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

import mcts
from data_pipeline.categories import category_code
from data_pipeline.encoders import RESNET
from data_pipeline.errors import InputError
from data_pipeline.outfits import EMPTY, MAX_ITEMS, padded
from data_pipeline.precision import Dtype, narrow_kernels
from data_pipeline.store import PreparedData
from uscm_jax import variations
from uscm_jax.blame import FEWEST_ITEMS, Critic, Method
from uscm_jax.cache import cached_embedding
from uscm_jax.diagnosis import Diagnosis, diagnoses
from uscm_jax.generation import Generator, seed_keys
from uscm_jax.index import Index
from uscm_jax.inputs import features_for
from uscm_jax.looks import OK, Look, Results
from uscm_jax.models.base import Items
from uscm_jax.revision import Reviser, Revision
from uscm_jax.rules import Wearability
from uscm_jax.runs import Run
from uscm_jax.suggestion import Ranking, Suggester

Outfits = Sequence[Sequence[str]]
Where = Callable[[int], str]

LIMITS = {
    "simulations": (1, 5000),
    "looks": (1, 100),
    "max_items": (2, 12),
    "top": (1, 1000),
    "max_swaps": (0, MAX_ITEMS),
}
OUTFITS_AT_ONCE = 4096


class Stylist:
    """A trained run, applied to a prepared catalogue.

    Outfits are lists of the catalogue's own ids. In every method, `where` names an outfit by its
    position for error messages.
    """

    def __init__(self, run: Run, data: PreparedData, dtype: Dtype = "float32") -> None:
        features = features_for(run.recipe.model, data, run.encoder)
        width, needed = features.values.shape[1], run.manifest["feature_width"]
        if width != needed:
            problem = f"its features are {width} wide, and the run's {needed}"
            raise InputError(
                data.folder, problem, "prepare it with the encoder that the run was trained on"
            )
        self.run, self.data, self.catalog, self.features = run, data, data.catalog, features
        model = run.recipe.model.clone(dtype=dtype)
        variables = narrow_kernels(run.variables, dtype)
        items = Items(features.values, self.catalog.categories)
        embedding = cached_embedding(
            model, variables, items, features.file + data.manifest["items"]
        )
        self.index = Index(model, variables, embedding)
        self.generator = Generator(self.index, run.grammar, self.catalog.categories)

    @classmethod
    def load(cls, run: Path | str, data: Path | str, dtype: Dtype = "float32") -> "Stylist":
        """Opens a run on any prepared data that has its encoder's features."""
        return cls(Run.open(run), PreparedData.open(data), dtype)

    def with_run(self, run: Run) -> "Stylist":
        """The same weights under another grammar or other constants of the search."""
        other = copy.copy(self)
        other.run, other.generator = run, dataclasses.replace(self.generator, grammar=run.grammar)
        return other

    @functools.cached_property
    def wearability(self) -> Wearability:
        return Wearability.of(self.catalog)

    def complete(self, seeds: Outfits, **options: Any) -> Results[Look]:
        """Grows each seed into a look. The options are those of `generate`."""
        return Results(self.generate(seeds, **options), self.catalog)

    def generate(
        self,
        seeds: Outfits,
        *,
        simulations: int | None = None,
        looks: int = 1,
        rules: Literal["wearable", "none"] = "wearable",
        max_items: int = 6,
        random_seed: int = 0,
        where: Where = "seed {}".format,
    ) -> Iterator[Look]:
        """Yields looks in the seeds' order, a batch at a time, after checking every seed.

        Args:
            seeds: the items that each look must hold.
            simulations: the search's budget for each added item; the run's own when absent.
            looks: how many different looks each seed gets. The first is the search's best, and
                the others are sampled. If fewer are found, one more entry says so in its status.
            rules: `none` is the paper's search, which may leave a look unwearable.
            max_items: the largest look.
            random_seed: changes the sampled looks.
            where: names a seed by its position.
        """
        if not self.index.model.has_policy:
            raise InputError(self.run.folder, "this model cannot generate", "train a USCM")
        if rules not in ("wearable", "none"):
            raise InputError("rules", f"{rules!r} is unknown", "use 'wearable' or 'none'")
        config = self.run.recipe.search
        simulations = config.simulations if simulations is None else simulations
        _check_limits(simulations=simulations, looks=looks, max_items=max_items)
        config = dataclasses.replace(config, simulations=simulations)
        rows = self.rows(seeds, where, max_items, "shorten it, or raise --max-items")
        wearability = self.wearability if rules == "wearable" else None
        batch = Generator.batch_size(len(seeds) * looks, config)

        def attempt(numbers: Sequence[variations.Attempt]) -> Iterator[Look]:
            chosen, tries = map(list, zip(*numbers, strict=True))
            grown = mcts.Seeds(padded([rows[at] for at in chosen], max_items))
            if wearability:
                grown = grown._replace(rules=wearability.for_seeds(len(chosen)))
            if looks > 1:
                heat = np.float32(variations.TEMPERATURE * simulations) * (np.array(tries) > 0)
                keys = seed_keys(random_seed, [seeds[at] for at in chosen], tries)
                grown = grown._replace(temperature=heat, key=keys)
            constraint = wearability.constraint if wearability else None
            result = self.generator.compose(grown, config, constraint, batch)
            for at, items, value, wearable in zip(chosen, *result[:3], strict=True):
                status = OK if wearable else self.wearability.why_unwearable(items, max_items)
                yield Look(self.ids(items), list(seeds[at]), float(value), status)

        def all_looks() -> Iterator[Look]:
            for start in range(0, len(seeds), batch):
                group = range(len(seeds))[start : start + batch]
                for found in variations.different_looks(attempt, group, looks):
                    yield from found
                    if len(found) < looks and found[0].status == OK:
                        seed, status = (
                            found[0].seed,
                            f"only {len(found)} of {looks} different looks found",
                        )
                        yield Look(seed, seed, self.score([seed])[0], status)

        return all_looks()

    def score(self, outfits: Outfits, *, where: Where = "outfit {}".format) -> list[float]:
        """How well each outfit's items go together, as a logit: higher is better."""
        rows = self.rows(outfits, where)
        return self.index.read(padded(rows)).value.tolist() if rows else []

    def suggest(
        self,
        outfits: Outfits,
        *,
        top: int = 10,
        choices: Sequence[Sequence[str] | None] | None = None,
        categories: Sequence[str | None] | None = None,
        where: Where = "outfit {}".format,
    ) -> list[list[str]]:
        """The best items to add to each outfit, best first.

        An outfit's entry in `choices` or `categories` narrows its candidates. Without either,
        they are all the items that can be worn with it.
        """
        _check_limits(top=top)
        rows = self.rows(outfits, where, MAX_ITEMS - 1)
        sets, codes = padded(rows, MAX_ITEMS - 1), np.full(len(rows), EMPTY, np.int32)
        given: dict[int, np.ndarray] = {}
        nothing = [None] * len(rows)
        wishes = zip(rows, choices or nothing, categories or nothing, strict=True)
        for at, (_, ids, category) in enumerate(wishes):
            if category is not None:
                codes[at] = category_code(category, where(at))
            if ids is not None:
                offered = np.unique(np.array(self.catalog.rows_of(ids, where(at)), int))
                fits = (self.catalog.categories[offered] == codes[at]) | (category is None)
                given[at] = offered[fits]
        found: dict[int, Ranking] = {}
        if given:
            rankings = self.suggester.among(sets[list(given)], list(given.values()))
            found.update(zip(given, rankings, strict=True))
        if free := [at for at in range(len(rows)) if at not in given]:
            openings = self.wearability.openings(sets[free], codes[free])
            found.update(zip(free, self.suggester.best(sets[free], openings, top), strict=True))
        return [self.ids(found[at].items[:top]) for at in range(len(rows))]

    def diagnose(
        self, outfits: Outfits, *, method: Method | None = None, where: Where = "outfit {}".format
    ) -> Results[Diagnosis]:
        """Which items and pairs hold each outfit's score down. `Critic` describes the methods."""
        if method not in (None, *self.critic.methods):
            remedy = f"use {' or '.join(self.critic.methods)}"
            raise InputError("method", f"this model does not allow {method!r}", remedy)
        found = Results[Diagnosis]([], self.catalog)
        is_resnet = self.run.encoder.matches(RESNET) or bool(self.index.model.reads_photos)
        for rows in _batches(self._diagnosable(outfits, where)):
            blame = self.critic.blame(padded(rows), method)
            stages = is_resnet and blame.pairs.shape[-1] == 4
            found += diagnoses(rows, blame, self.run.pass_mark, self.catalog, stages)
        return found

    def revise(
        self,
        outfits: Outfits,
        *,
        locked: Sequence[Sequence[str] | None] | None = None,
        threshold: float | None = None,
        max_swaps: int = 3,
        where: Where = "outfit {}".format,
    ) -> Results[Revision]:
        """Swaps each outfit's worst items within their categories until it scores `threshold`.

        The threshold is the run's pass mark when absent. An outfit's `locked` ids stay.
        """
        _check_limits(max_swaps=max_swaps)
        threshold = self.run.pass_mark if threshold is None else threshold
        before = padded(self._diagnosable(outfits, where))
        stays = np.zeros(before.shape, bool)
        for at, (outfit, ids) in enumerate(
            zip(before, locked or [None] * len(before), strict=True)
        ):
            kept = self.catalog.rows_of(ids or [], where(at))
            if not np.isin(kept, outfit).all():
                raise InputError(where(at), "a locked id is not among the items", "add it to them")
            stays[at] = np.isin(outfit, kept)
        found = Results[Revision]([], self.catalog)
        for sets, fixed in zip(_batches(before), _batches(stays), strict=True):
            openings = self.wearability.stand_ins
            after, order = self._reviser.revise(sets, fixed, openings, threshold, max_swaps)
            scores = zip(*(self.index.read(x).value.tolist() for x in (after, sets)), strict=True)
            for new, old, numbers, (score, first) in zip(
                map(self.ids, after), map(self.ids, sets), order, scores, strict=True
            ):
                swaps = [(old[at], new[at]) for at in np.argsort(numbers) if numbers[at]]
                score = score if swaps else first
                found.append(Revision(new, old, score, first, score >= threshold, swaps))
        return found

    def rows(
        self, outfits: Outfits, where: Where, most: int = MAX_ITEMS, remedy: str = "shorten it"
    ) -> list[list[int]]:
        """The outfits as catalogue rows, once each is known to be sound."""
        checked = []
        for at, ids in enumerate(outfits):
            rows = self.catalog.rows_of(ids, where(at))
            if not rows:
                raise InputError(where(at), "there are no items", "give at least one id")
            if len(rows) > most:
                raise InputError(where(at), f"{len(rows)} items are more than {most}", remedy)
            if len(set(rows)) < len(rows):
                twice = next(item for item in ids if list(ids).count(item) > 1)
                raise InputError(where(at), f"item {twice!r} stands twice", "list it once")
            checked.append(rows)
        return checked

    def ids(self, rows: np.ndarray) -> list[str]:
        return [self.catalog.ids[row] for row in rows.tolist() if row != EMPTY]

    @functools.cached_property
    def critic(self) -> Critic:
        return Critic(self.index, self.catalog.categories)

    @functools.cached_property
    def _reviser(self) -> Reviser:
        return Reviser(self.critic)

    def _diagnosable(self, outfits: Outfits, where: Where) -> list[list[int]]:
        rows = self.rows(outfits, where)
        for at, items in enumerate(rows):
            if len(items) < FEWEST_ITEMS:
                problem = f"an outfit of {len(items)} is too small to diagnose"
                raise InputError(where(at), problem, f"give at least {FEWEST_ITEMS} items")
        return rows

    @functools.cached_property
    def suggester(self) -> Suggester:
        return Suggester(self.index, self.run.recipe.rerank)


def _batches(outfits: Any) -> Iterator[Any]:
    return (outfits[at : at + OUTFITS_AT_ONCE] for at in range(0, len(outfits), OUTFITS_AT_ONCE))


def _check_limits(**values: int) -> None:
    for name, value in values.items():
        least, most = LIMITS[name]
        if not least <= value <= most:
            raise InputError(name, f"{value} is out of range", f"give {least} to {most}")
