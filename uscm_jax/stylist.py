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
from uscm_jax.editing.diagnosis import Diagnosis, diagnoses
from uscm_jax.editing.revision import Reviser, Revision
from uscm_jax.editing.suggestion import Question, Suggester
from uscm_jax.generation.exploring import Branch, first_tree
from uscm_jax.generation.looks import Look
from uscm_jax.generation.options import MOST_ITEMS, MOST_LOOKS, Options
from uscm_jax.generation.prompts import prompted
from uscm_jax.generation.search import Search
from uscm_jax.generation.steering import Steering, steering_of
from uscm_jax.pages.notebook import Results
from uscm_jax.publishing.history import History
from uscm_jax.publishing.night import Night
from uscm_jax.rules.eligibility import with_attributes
from uscm_jax.rules.options import USUAL, Rules
from uscm_jax.rules.rulebook import Rulebook
from uscm_jax.runs.inputs import features_of
from uscm_jax.runs.run import Run
from uscm_jax.runs.settings import with_settings
from uscm_jax.scoring.external import ExternalItem, with_external, with_external_rows
from uscm_jax.scoring.index import Index, array_digest
from uscm_jax.scoring.loading import load_index, recipe_on
from uscm_jax.scoring.standard import Standard

Outfits = Sequence[Sequence[str]]
Where = Callable[[int], str]

OUTFITS_AT_ONCE = 4096


def _with_options[F: Callable[..., Any]](method: F) -> F:
    """Shows the fields of `Options` in place of `**options`, to `help` and to editors."""
    own = inspect.signature(method)
    *named, _ = own.parameters.values()
    fields = inspect.signature(Options).parameters.values()
    vars(method)["__signature__"] = own.replace(parameters=[*named, *fields])
    return method


class Stylist:
    """A trained run, applied to a prepared catalogue.

    Outfits are lists of the catalogue's own ids. In every method, `where` names an outfit by its
    position for error messages.
    """

    def __init__(self, run: Run, data: PreparedData, dtype: Dtype = "float32") -> None:
        self.run = run
        self.data = data
        self.features = features_of(run, data)
        self._take_up(data.catalog, load_index(run, data, dtype))

    def _take_up(self, catalog: Catalog, index: Index, bonus: np.ndarray | None = None) -> None:
        """Sets all that follows from a catalogue and its index. Each part works only when used."""
        self.catalog, self.index, self._bonus = catalog, index, bonus
        self.suggester = Suggester(index, self.run.recipe.rerank)
        self.attributor = Attributor(index)
        recipe = self.run.recipe
        by_critic = bool(recipe.critic_weight and index.critic)
        mark = recipe.least_approval if by_critic else self.pass_mark
        self.standard = Standard(index, catalog, mark, by_critic)
        self._reviser = Reviser(self.attributor, catalog, recipe.critic_weight)
        self.rulebook = functools.lru_cache(8)(self._rulebook)
        self._search = functools.lru_cache(4)(self._new_search)

    def _rulebook(self, rules: Rules) -> Rulebook:
        return Rulebook(with_attributes(self.catalog, self.features, rules), rules)

    def _new_search(self, rules: Rules | Literal["none"], prompt: str) -> Search:
        recipe = recipe_on(self.run, self.data.catalog)
        book, steering = None, Steering()
        if rules != "none":
            book = self.rulebook(rules)
            steering = steering_of(recipe, self.index, self.catalog, self.run.category_prior)
        steering = steering.with_bonus(self._bonus)
        if prompt:
            steering = prompted(steering, prompt, self.catalog, self.features)
        return Search(self.index, steering, book, recipe.exact_up_to)

    @functools.cached_property
    def pass_mark(self) -> float:
        """The least score of a fit look, where no critic decides.

        Where the starter has taken over, as in a new season, the score has the starter's scale.
        """
        is_own = recipe_on(self.run, self.data.catalog) == self.run.recipe
        return (self.run if is_own else Run.open(None)).pass_mark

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
        catalog = with_external(self.catalog, external, room)
        other = copy.copy(self)
        bonus = self._bonus
        index = with_external_rows(self.index, catalog, external, self.features)
        other._take_up(catalog, index, None if bonus is None else np.pad(bonus, (0, room)))
        return other

    def with_bonus(self, bonus: Mapping[str, float]) -> Self:
        """A stylist whose search adds these logits to the value of any look with these products.

        It is for a term of one's own, such as margin. Scores stay the model's own.
        """
        values = np.zeros(len(self.catalog), np.float32)
        other = copy.copy(self)
        values[self.catalog.rows_of(list(bonus), "bonus")] = list(bonus.values())
        if not np.isfinite(values).all():
            raise InputError("bonus", "a value is not finite", "give a number for each id")
        other._take_up(self.catalog, self.index, values)
        return other

    @_with_options
    def generate(self, seeds: Outfits, *, where: Where = "seed {}".format, **options: Any) -> Night:
        """Checks every seed. Iterating over the result makes their looks, a batch at a time.

        A seed is the items that its looks must hold. `uscm_jax.Options` describes the options.
        """
        chosen = Options(**options)
        if not self.index.model.has_policy:
            raise InputError(self.run.folder, "this model cannot generate", "train a USCM")
        made = self.run.manifest
        if made.recipe.prior_weight and (made.step < made.steps or not made.category_prior):
            raise InputError(self.run.folder, "this run is unfinished", "repeat its `uscm train`")
        seeds = list(seeds)
        self.rows(seeds, where, chosen.max_items, "shorten it, or raise --max-items")
        return self._night(seeds, chosen, History.read(chosen, self.catalog.rows))

    def shown(self, item: str, history: History, rules: Rules = USUAL) -> Sequence[Look]:
        """Those of a product's stored looks that a night under these rules would serve."""
        self.rows([[item]], lambda _: "id")
        options = Options(rules=rules, looks=MOST_LOOKS, max_items=MOST_ITEMS, for_sale_only=True)
        night = dataclasses.replace(self._night([[item]], options, history), repairs=False)
        return night.start[0][0].looks

    def _night(self, seeds: Outfits, options: Options, history: History) -> Night:
        budget = {"simulations": options.simulations} if options.simulations else {}
        stored = self.data.manifest
        run = self.run.manifest.model_dump_json(), array_digest(self._bonus)
        return Night(
            search=self._search(options.rules, options.prompt.strip()),
            standard=self.standard,
            seeds=seeds,
            config=with_settings(self.run.recipe.search, {**options.search, **budget}, "search."),
            options=options,
            rejected=[look.items for look in history.verdicts.rejected],
            history=history,
            inputs=fingerprint(self.index.signature, run, stored.items, stored.variants),
        )

    @_with_options
    def complete(self, seeds: Outfits, **options: Any) -> Results[Look]:
        """Grows each seed into a look, and returns them all. The options are `generate`'s."""
        return Results(self.generate(seeds, **options), self.catalog)

    def explore(self, seed: Sequence[str], **options: Any) -> Results[Branch]:
        """The tree of the search for the first item to add. The options are those of `generate`."""
        return Results([first_tree(self.generate([seed], **options))], self.catalog)

    def score(self, outfits: Outfits, *, where: Where = "outfit {}".format) -> list[float]:
        """How well each outfit's items go together, as a logit: higher is better."""
        return self.index.scores(self.rows(outfits, where))

    def approval(
        self, outfits: Outfits, *, where: Where = "outfit {}".format
    ) -> list[float | None]:
        """The chance that a reviewer would publish each, or None if the features have no critic."""
        return [rating.approval for rating in self.standard.ratings(self.rows(outfits, where))]

    def faults(self, outfits: Outfits, *, where: Where = "outfit {}".format) -> list[str | None]:
        """Why each outfit cannot be worn, as a gown with trousers cannot, or None."""
        return list(map(self.standard.fault, self.rows(outfits, where)))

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
        rows = self.rows(outfits, where, MAX_ITEMS - 1)
        nothing = [None] * len(outfits)
        questions = [
            Question(
                items,
                EMPTY if category is None else category_code(category, where(at)),
                None if ids is None else self.catalog.rows_of(ids, where(at)),
            )
            for at, (items, ids, category) in enumerate(
                zip(rows, choices or nothing, categories or nothing, strict=True)
            )
        ]
        found = self.suggester.within_rules(questions, self.rulebook(rules), top)
        return [self.ids(ranking.items[:top]) for ranking in found]

    def diagnose(
        self, outfits: Outfits, *, method: Method | None = None, where: Where = "outfit {}".format
    ) -> Results[Diagnosis]:
        """Which items and pairs hold each outfit's score down, by a method of `Attributor`."""
        if method not in (None, *self.attributor.methods):
            remedy = f"use {' or '.join(self.attributor.methods)}"
            raise InputError("method", f"this model does not allow {method!r}", remedy)
        found = Results[Diagnosis]([], self.catalog)
        for rows, ids in zip(
            _batches(self._diagnosable(outfits, where)), _batches(outfits), strict=True
        ):
            blame = self.attributor.blame(padded(rows), method)
            stages = len(self.index.model.stages) == 4 and blame.pairs.shape[-1] == 4
            found += diagnoses(ids, blame, self.standard, stages)
        return found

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
        """Swaps each outfit's worst items within their categories until it is fit to publish.

        Items that break the rules, such as sold-out ones, go first, and beyond `max_swaps`. With a
        `threshold`, the aim is that score. An outfit's `locked` ids stay.
        """
        checked("max_swaps", max_swaps, within(0, 32))
        rules.refuse_cap()
        standard = self.standard
        if threshold is not None:
            standard = Standard(self.index, self.catalog, threshold)
        before = evenly_padded(self._diagnosable(outfits, where))
        stays = np.zeros(before.shape, bool)
        for at, (outfit, ids) in enumerate(
            zip(before, locked or [None] * len(before), strict=True)
        ):
            kept = self.catalog.rows_of(ids or [], where(at))
            if not np.isin(kept, outfit).all():
                raise InputError(where(at), "a locked id is not among the items", "add it to them")
            stays[at] = np.isin(outfit, kept)
        found = Results[Revision]([], self.catalog)
        book = self.rulebook(rules)
        for batch in zip(_batches(outfits), _batches(before), _batches(stays), strict=True):
            found += self._reviser.revisions(*batch, book, standard, max_swaps)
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
