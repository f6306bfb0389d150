"""The one front door for Python, the commands and the server: ids in, looks and scores out."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import category_code
from data_pipeline.compute.precision import Dtype
from data_pipeline.io.errors import InputError
from data_pipeline.io.files import fingerprint
from data_pipeline.outfits.sets import EMPTY, MAX_ITEMS, evenly_padded, padded
from data_pipeline.store.prepared import PreparedData
from uscm_jax.core.bounds import checked, within
from uscm_jax.editing.attribution import FEWEST_ITEMS, Attributor, Method
from uscm_jax.editing.diagnosis import Diagnosis, diagnoses, with_fault
from uscm_jax.editing.reasons import Evidence
from uscm_jax.editing.revision import Reviser, Revision
from uscm_jax.editing.suggestion import Suggester, Wish
from uscm_jax.generation.exploring import Branch, first_tree
from uscm_jax.generation.generator import Generator
from uscm_jax.generation.history import History
from uscm_jax.generation.job import Job
from uscm_jax.generation.looks import Look
from uscm_jax.generation.options import TEMPERATURE, Options
from uscm_jax.generation.workshop import Workshop
from uscm_jax.pages.notebook import Results
from uscm_jax.rules import roles
from uscm_jax.rules.options import USUAL, Rules
from uscm_jax.runs.inputs import features_of
from uscm_jax.runs.run import Run
from uscm_jax.runs.settings import with_settings
from uscm_jax.scoring.external import ExternalItem, with_external, with_external_rows
from uscm_jax.scoring.index import Index, array_digest
from uscm_jax.scoring.loading import load_index

Outfits = Sequence[Sequence[str]]
Where = Callable[[int], str]

OUTFITS_AT_ONCE = 4096


def _with_parameters_of[**P, T](
    method: Callable[P, Any],
) -> Callable[[Callable[..., T]], Callable[P, T]]:
    """Shows a method's parameters, to `help` and to type checkers, on one that passes them on."""

    def decorate(wrapper: Any) -> Any:
        returned = inspect.signature(wrapper).return_annotation
        wrapper.__signature__ = inspect.signature(method).replace(return_annotation=returned)
        return wrapper

    return decorate


class Stylist:
    """A trained run, applied to a prepared catalogue.

    Outfits are lists of the catalogue's own ids. In every method, `where` names an outfit by its
    position for error messages.
    """

    def __init__(self, run: Run, data: PreparedData, dtype: Dtype = "float32") -> None:
        self.run, self.data, self.features = run, data, features_of(run, data)
        self._take_up(data.catalog, load_index(run, data, dtype))

    def _take_up(self, catalog: Catalog, index: Index, bonus: np.ndarray | None = None) -> None:
        """Sets all that follows from a catalogue and its index. Each part works only when used."""
        self.catalog, self.index, recipe = catalog, index, self.run.recipe
        self.generator = Generator(
            index, self.run.category_prior, catalog.categories, bonus=bonus, caution=recipe.caution
        )
        self.suggester, self.attributor = Suggester(index, recipe.rerank), Attributor(index)
        self._reviser = Reviser(self.attributor, catalog)
        self._workshop = Workshop(self.generator, catalog, self.features)
        self.rulebook = self._workshop.rulebook

    @functools.cached_property
    def pass_mark(self) -> float:
        """The least score of a look that is fit to publish.

        Where the starter has taken over, as in a new season, the score has the starter's scale.
        """
        shares = [getattr(x, "starter_share", 0) for x in (self.index.model, self.run.recipe.model)]
        return (self.run if shares[0] == shares[1] else Run.open(None)).pass_mark

    @classmethod
    def load(
        cls, run: Path | str | None = None, data: Path | str | None = None, dtype: Dtype = "float32"
    ) -> Self:
        """Opens a run, or else the starter, on any prepared data with its encoder's features."""
        if data is None:
            raise InputError(
                "Stylist.load", "no prepared folder is named", 'write load(data="data")'
            )
        return cls(Run.open(run), PreparedData.open(data), dtype)

    def with_photos(self, photos: Mapping[Path | str, str | None]) -> Self:
        """A stylist that also knows these photos, each with its category or None for a guess.

        A photo's id is its path as given. It can stand in any outfit, and is never added to one.
        """
        external = [
            ExternalItem.of(str(path), Path(path), kind, self.features)
            for path, kind in photos.items()
        ]
        return self.with_external(external, room=-(-len(external) // 8) * 8) if external else self

    def with_external(self, external: Sequence[ExternalItem], room: int) -> Self:
        """`room` is at least their number. Stylists of equal room share compiled programs."""
        catalog, other = with_external(self.catalog, external, room), copy.copy(self)
        bonus = self.generator.bonus
        index = with_external_rows(self.index, catalog, external, self.features)
        other._take_up(catalog, index, None if bonus is None else np.pad(bonus, (0, room)))
        return other

    def with_bonus(self, bonus: Mapping[str, float]) -> Self:
        """A stylist whose search adds these logits to the value of any look with these products.

        It is for a term of one's own, such as margin. Scores stay the model's own.
        """
        values, other = np.zeros(len(self.catalog), np.float32), copy.copy(self)
        values[self.catalog.rows_of(list(bonus), "bonus")] = list(bonus.values())
        if not np.isfinite(values).all():
            raise InputError("bonus", "a value is not finite", "give a number for each id")
        other._take_up(self.catalog, self.index, values)
        return other

    def generate(
        self,
        seeds: Outfits,
        *,
        simulations: int | None = None,
        looks: int = 1,
        rules: Rules | Literal["none"] = USUAL,
        max_items: int = 6,
        prompt: str = "",
        random_seed: int = 0,
        shard: int = 0,
        shards: int = 1,
        previous: Path | str | None = None,
        verdicts: Path | str | None = None,
        refresh: float = 0.0,
        for_sale_only: bool = False,
        temperature: float = TEMPERATURE,
        search: Mapping[str, Any] | None = None,
        where: Where = "seed {}".format,
    ) -> Job:
        """Checks every seed. Iterating over the result makes their looks, a batch at a time.

        Args:
            seeds: the items that each look must hold.
            simulations: of the search, for each added item; the run's own when absent.
            looks: how many different looks each seed gets. The first is the search's best, and
                the others are sampled. If fewer are found, one more entry says so in its status.
            rules: the shop's own, on top of wearability. `none` is the paper's search: neither, no
                category prior, and exact retrieval.
            max_items: the largest look.
            prompt: words that steer the choice of items, such as an occasion or a season.
            random_seed: changes the sampled looks.
            shard: which of the seeds' `shards` consecutive parts to grow, from 0.
            shards: how many machines share the job, and its cap on uses.
            previous: an earlier job's file. Its looks stay while they meet the rules, and one
                that has lost a piece is repaired. It need not exist yet.
            verdicts: a file of approved looks, to serve, and rejected ones, to keep away from.
            refresh: the share of the seeds whose `previous` looks are made anew, in daily turns.
            for_sale_only: gives no look to a seed that is hidden or out of stock.
            temperature: of the sampled looks, as a share of the simulations.
            search: other values for the run's fields of `mcts.Config`, such as `c_puct`.
            where: names a seed by its position.
        """
        if not self.index.model.has_policy:
            raise InputError(self.run.folder, "this model cannot generate", "train a USCM")
        made = self.run.manifest
        if made.recipe.prior_weight and (made.step < made.steps or not made.category_prior):
            raise InputError(self.run.folder, "this run is unfinished", "repeat its `uscm train`")
        options = Options(
            looks=looks,
            rules=rules,
            max_items=max_items,
            prompt=prompt.strip(),
            random_seed=random_seed,
            shard=shard,
            shards=shards,
            for_sale_only=for_sale_only,
            temperature=temperature,
        )
        config = with_settings(self.run.recipe.search, search or {}, "search.")
        budget = config.simulations if simulations is None else simulations
        checked("simulations", budget, within(1, 5000))
        config = dataclasses.replace(config, simulations=budget)
        seeds = list(seeds)
        self.rows(seeds, where, max_items, "shorten it, or raise --max-items")
        is_large = len(self.catalog) > self.run.recipe.exact_up_to
        run = self.run.manifest.model_dump(mode="json"), array_digest(self.generator.bonus)
        return Job(
            generator=self._workshop.steered(options.prompt, rules == "none"),
            clusters=lambda: (
                self._workshop.clustered(options.prompt, rules)
                if is_large and rules != "none"
                else None
            ),
            catalog=self.catalog,
            rulebook=self.rulebook(rules) if isinstance(rules, Rules) else None,
            seeds=seeds,
            config=config,
            options=options,
            history=History.read(previous, verdicts, refresh, self.catalog.rows),
            pass_mark=self.pass_mark,
            inputs=fingerprint(
                self.index.signature, run, self.data.manifest.items, self.data.manifest.variants
            ),
        )

    @_with_parameters_of(generate)
    def complete(self, seeds: Outfits, **options: Any) -> Results[Look]:
        """Grows each seed into a look, and returns them all. `generate` describes the options."""
        return Results(self.generate(seeds, **options), self.catalog)

    def explore(self, seed: Sequence[str], **options: Any) -> Results[Branch]:
        """The tree of the search for the first item to add. The options are those of `generate`."""
        return Results([first_tree(self.generate([seed], **options))], self.catalog)

    def score(self, outfits: Outfits, *, where: Where = "outfit {}".format) -> list[float]:
        """How well each outfit's items go together, as a logit: higher is better."""
        rows = self.rows(outfits, where)
        return self.index.values(padded(rows)).tolist() if rows else []

    def faults(self, outfits: Outfits, *, where: Where = "outfit {}".format) -> list[str | None]:
        """Why each outfit cannot be worn, as a gown with trousers cannot, or None."""
        garments = self.catalog.garments
        return [
            roles.fault(tuple(garments[row] for row in rows)) for rows in self.rows(outfits, where)
        ]

    def suggest(
        self,
        outfits: Outfits,
        *,
        top: int = 10,
        choices: Sequence[Sequence[str] | None] | None = None,
        categories: Sequence[str | None] | None = None,
        rules: Rules = USUAL,
        where: Where = "outfit {}".format,
    ) -> list[list[str]]:
        """The best items that the rules let be added to each outfit, best first.

        An outfit's entry in `choices` or `categories` narrows its candidates. Without either,
        they are all the items that can be worn with it.
        """
        checked("top", top, within(1, 1000))
        rules.refuse_cap()
        rows, nothing = self.rows(outfits, where, MAX_ITEMS - 1), [None] * len(outfits)
        wishes = [
            Wish(
                items,
                EMPTY if category is None else category_code(category, where(at)),
                None if ids is None else self.catalog.rows_of(ids, where(at)),
            )
            for at, (items, ids, category) in enumerate(
                zip(rows, choices or nothing, categories or nothing, strict=True)
            )
        ]
        found = self.suggester.within_rules(wishes, self.rulebook(rules), top)
        return [self.ids(ranking.items[:top]) for ranking in found]

    def diagnose(
        self, outfits: Outfits, *, method: Method | None = None, where: Where = "outfit {}".format
    ) -> Results[Diagnosis]:
        """Which items and pairs hold each outfit's score down, by a method of `Attributor`."""
        if method not in (None, *self.attributor.methods):
            remedy = f"use {' or '.join(self.attributor.methods)}"
            raise InputError("method", f"this model does not allow {method!r}", remedy)
        found = Results[Diagnosis]([], self.catalog)
        # A clash can account for blame only in a model whose score counts it.
        taste = getattr(self.index.embedding.embedded, "taste", None)
        clashes = taste and Evidence(self._workshop.attributes(), taste.vector)
        for rows, ids in zip(
            _batches(self._diagnosable(outfits, where)), _batches(outfits), strict=True
        ):
            blame = self.attributor.blame(padded(rows), method)
            stages = len(self.index.model.stages) == 4 and blame.pairs.shape[-1] == 4
            found += diagnoses(ids, blame, self.pass_mark, self.catalog, stages, clashes)
        return Results(map(with_fault, found, self.faults(outfits)), self.catalog)

    def revise(
        self,
        outfits: Outfits,
        *,
        locked: Sequence[Sequence[str] | None] | None = None,
        threshold: float | None = None,
        max_swaps: int = 3,
        rules: Rules = USUAL,
        where: Where = "outfit {}".format,
    ) -> Results[Revision]:
        """Swaps each outfit's worst items within their categories until it scores `threshold`.

        Items that break the rules, such as sold-out ones, go first, whatever the score and beyond
        `max_swaps`. The threshold is the pass mark when absent. An outfit's `locked` ids stay.
        """
        checked("max_swaps", max_swaps, within(0, 32))
        rules.refuse_cap()
        threshold = self.pass_mark if threshold is None else threshold
        before = evenly_padded(self._diagnosable(outfits, where))
        stays = np.zeros(before.shape, bool)
        for at, (outfit, ids) in enumerate(
            zip(before, locked or [None] * len(before), strict=True)
        ):
            kept = self.catalog.rows_of(ids or [], where(at))
            if not np.isin(kept, outfit).all():
                raise InputError(where(at), "a locked id is not among the items", "add it to them")
            stays[at] = np.isin(outfit, kept)
        found, book = Results[Revision]([], self.catalog), self.rulebook(rules)
        for batch in zip(_batches(outfits), _batches(before), _batches(stays), strict=True):
            found += self._reviser.revisions(*batch, book, threshold, max_swaps)
        return found

    def rows(
        self, outfits: Outfits, where: Where, most: int = MAX_ITEMS, remedy: str = "shorten it"
    ) -> list[list[int]]:
        """The outfits as catalogue rows, once each is known to be sound."""
        found = []
        for at, ids in enumerate(outfits):
            rows = self.catalog.rows_of(ids, where(at))
            if not rows:
                raise InputError(where(at), "there are no items", "give at least one id")
            if len(rows) > most:
                raise InputError(where(at), f"{len(rows)} items are more than {most}", remedy)
            if len(set(rows)) < len(rows):
                twice = next(
                    item for item, row in zip(ids, rows, strict=True) if rows.count(row) > 1
                )
                raise InputError(where(at), f"item {twice!r} stands twice", "list it once")
            found.append(rows)
        return found

    def ids(self, rows: np.ndarray) -> list[str]:
        return self.catalog.ids_of(rows)

    def _diagnosable(self, outfits: Outfits, where: Where) -> list[list[int]]:
        rows = self.rows(outfits, where)
        for at, items in enumerate(rows):
            if len(items) < FEWEST_ITEMS:
                problem = f"an outfit of {len(items)} is too small to diagnose"
                raise InputError(where(at), problem, f"give at least {FEWEST_ITEMS} items")
        return rows


def _batches(outfits: Any) -> Iterator[Any]:
    return (outfits[at : at + OUTFITS_AT_ONCE] for at in range(0, len(outfits), OUTFITS_AT_ONCE))
