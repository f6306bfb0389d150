"""The one front door for Python and the commands: ids in, looks and scores out."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

import mcts
from data_pipeline.categories import CATEGORIES, CODE
from data_pipeline.errors import InputError
from data_pipeline.outfits import EMPTY, MAX_ITEMS, padded
from data_pipeline.precision import Dtype, narrow_kernels
from data_pipeline.store import PreparedData
from uscm_jax import variations
from uscm_jax.cache import cached_embedding
from uscm_jax.generation import Generator, seed_keys
from uscm_jax.index import Index
from uscm_jax.looks import OK, Look, Looks
from uscm_jax.models.base import Items
from uscm_jax.rules import Wearability
from uscm_jax.runs import Run
from uscm_jax.suggestion import Suggester

Outfits = Sequence[Sequence[str]]
Where = Callable[[int], str]

LIMITS = {"simulations": (1, 5000), "looks": (1, 100), "max_items": (2, 12), "top": (1, 1000)}


class Stylist:
    """A trained run, applied to a prepared catalogue.

    Outfits are lists of the catalogue's own ids. In every method, `where` names an outfit by its
    position for error messages.
    """

    def __init__(self, run: Run, data: PreparedData, dtype: Dtype = "float32") -> None:
        features = data.features(run.encoder)
        width, needed = features.values.shape[1], run.manifest["feature_width"]
        if width != needed:
            problem = f"its features are {width} wide, and the run's {needed}"
            raise InputError(
                data.folder, problem, "prepare it with the encoder that the run was trained on"
            )
        self.run, self.data, self.catalog = run, data, data.catalog
        model = run.recipe.model.clone(dtype=dtype)
        variables = narrow_kernels(run.variables, dtype)
        items = Items(features.values, self.catalog.categories)
        embedding = cached_embedding(
            model, variables, items, features.file + data.manifest["items"]
        )
        self.index = Index(model, variables, embedding)
        self._generator = Generator(self.index)

    @classmethod
    def load(cls, run: Path | str, data: Path | str, dtype: Dtype = "float32") -> "Stylist":
        """Opens a run on any prepared data that has its encoder's features."""
        return cls(Run.open(run), PreparedData.open(data), dtype)

    @functools.cached_property
    def wearability(self) -> Wearability:
        return Wearability.of(self.catalog)

    def complete(self, seeds: Outfits, **options: Any) -> Looks:
        """Grows each seed into a look. The options are those of `generate`."""
        return Looks(self.generate(seeds, **options), self.catalog)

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
            result = self._generator.compose(grown, config, constraint, batch)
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
        narrowed: list[list[int] | int | None] = []
        wishes = zip(
            rows, choices or [None] * len(rows), categories or [None] * len(rows), strict=True
        )
        for at, (_, ids, category) in enumerate(wishes):
            code = None if category is None else CODE.get(str(category).casefold(), EMPTY)
            if code == EMPTY:
                raise InputError(
                    where(at),
                    f"unknown category {category!r}",
                    f"use one of {', '.join(CATEGORIES)}",
                )
            if ids is None:
                narrowed.append(code)
            else:
                offered = dict.fromkeys(self._known(ids, where(at)))
                narrowed.append(
                    [row for row in offered if code in (None, self.catalog.categories[row])]
                )
        return [self.ids(found.items[:top]) for found in self.suggester.rank(rows, narrowed, top)]

    def rows(
        self, outfits: Outfits, where: Where, most: int = MAX_ITEMS, remedy: str = "shorten it"
    ) -> list[list[int]]:
        """The outfits as catalogue rows, once each is known to be sound."""
        checked = []
        for at, ids in enumerate(outfits):
            rows = self._known(ids, where(at))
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
    def suggester(self) -> Suggester:
        return Suggester(self.index, self.wearability, self.run.recipe.rerank)

    def _known(self, ids: Sequence[str], where: str) -> list[int]:
        if not isinstance(ids, list | tuple | np.ndarray) or not all(
            isinstance(i, str) for i in ids
        ):
            raise InputError(
                where, f"{ids!r:.60} is not a list of ids", 'write them as text: ["007", "A1"]'
            )
        if unknown := [item for item in ids if item not in self.catalog.rows]:
            remedy = f"use an id of the catalogue in {self.data.folder}"
            raise InputError(where, f"unknown item id {unknown[0]!r}", remedy)
        return [self.catalog.rows[item] for item in ids]


def _check_limits(**values: int) -> None:
    for name, value in values.items():
        least, most = LIMITS[name]
        if not least <= value <= most:
            raise InputError(name, f"{value} is out of range", f"give {least} to {most}")
