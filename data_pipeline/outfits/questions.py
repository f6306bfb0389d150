"""Compatibility and fill-in-the-blank questions, and seeds to grow, over catalogue rows."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CODE
from data_pipeline.io.errors import InputError
from data_pipeline.io.lines import Lines
from data_pipeline.outfits import negatives
from data_pipeline.outfits.sets import EMPTY, MAX_ITEMS, Outfit, padded, sizes

CHOICES = 4
TASKS = ("compatibility", "fitb")
SEED_CATEGORIES = ("tops", "bottoms", "shoes", "all-body", "outerwear")

Records = dict[str, list[dict[str, Any]]]  # the lines of each file, by its name

log = logging.getLogger(__name__)


class Questions(NamedTuple):
    outfits: Int[np.ndarray, "C S"]
    labels: Int[np.ndarray, "C"]  # 1 for a stylist's outfit, 0 for a negative
    blanks: Int[np.ndarray, "Q S"]  # outfits that lack an item
    choices: Int[np.ndarray, "Q K"]
    answers: Int[np.ndarray, "Q"]  # places in `choices`

    def choice(self, after: int = 0) -> np.ndarray:
        """[Q] the right item, or the choice that stands `after` it, cyclically."""
        places = (self.answers + after) % self.choices.shape[1]
        return self.choices[np.arange(len(places)), places]

    def filled(self, after: int = 0) -> np.ndarray:
        """[Q, S + 1] each blank with its `choice` in front."""
        return np.column_stack([self.choice(after), self.blanks])

    def sources(self) -> np.ndarray:
        """[Q] equal for blanks that were cut from the same outfit."""
        return np.unique(np.sort(self.filled()), axis=0, return_inverse=True)[1]

    def only(self, outfits: Int[np.ndarray, "O S"], blanks: np.ndarray) -> "Questions":
        """Those that the masks or indices [C] and [Q] pick."""
        return Questions(*(x[outfits] for x in self[:2]), *(x[blanks] for x in self[2:]))


def file_name(split: str, task: str) -> str:
    return f"{split}.{task}.jsonl"


def read_questions(
    folder: Path, split: str, catalog: Catalog, known_only: bool = False
) -> Questions | None:
    """Reads SPLIT.compatibility.jsonl and SPLIT.fitb.jsonl.

    `known_only` drops the questions about items that the catalogue lacks, which may leave none.
    """
    files = [Lines.read(folder / file_name(split, task)) for task in TASKS]
    if known_only:
        files = [Lines.of(each.path, _about(each.records, catalog)) for each in files]
    return _checked(files[0], files[1], catalog) if all(each.records for each in files) else None


def questions_about(
    records: Records, splits: Mapping[str, list[Outfit]], catalog: Catalog
) -> Records:
    """Those of a source's questions that belong to these outfits and this catalogue."""
    kept: Records = {}
    for split, outfits in splits.items():
        names = [file_name(split, task) for task in TASKS]
        judged, asked = (_about(records.get(name, []), catalog) for name in names)
        held = {frozenset(outfit.items) for outfit in outfits}
        real = [frozenset(line["items"]) in held for line in judged if line.get("label") == 1]
        if asked and real and all(real):
            _checked(Lines.of(Path(names[0]), judged), Lines.of(Path(names[1]), asked), catalog)
            kept |= {names[0]: judged, names[1]: asked}
        elif any(name in records for name in names):
            log.warning("The %s questions are not about these outfits, and are left out", split)
    return kept


def _about(records: list[dict[str, Any]], catalog: Catalog) -> list[dict[str, Any]]:
    """Leaves out the records that name an unknown item, but not those that are malformed."""

    def is_known(ids: Any) -> bool:
        return not isinstance(ids, list) or all(str(item) in catalog.rows for item in ids)

    return [each for each in records if is_known(each["items"]) and is_known(each.get("choices"))]


def _checked(judged: Lines, asked: Lines, catalog: Catalog) -> Questions:
    def rows(lines: Lines, field: str, most: int) -> list[list[int]]:
        found = [catalog.rows_of(ids, lines.where(at)) for at, ids in enumerate(lines.field(field))]
        for at, items in enumerate(found):
            if not 0 < len(items) <= most:
                raise InputError(lines.where(at), f"{len(items)} {field}", f"give 1 to {most}")
        return found

    def sets(lines: Lines, most: int) -> np.ndarray:
        return padded([list(dict.fromkeys(items)) for items in rows(lines, "items", most)])

    def numbers(lines: Lines, field: str, below: int) -> np.ndarray:
        for at, number in enumerate(lines.field(field)):
            if number not in range(below):
                problem = f"the {field} is {number!r}"
                raise InputError(lines.where(at), problem, f"give a number from 0 to {below - 1}")
        return np.array(lines.field(field), int)

    choices = padded(rows(asked, "choices", 1000))
    if (short := sizes(choices) < choices.shape[1]).any():
        remedy = f"give every question {choices.shape[1]}"
        raise InputError(asked.where(short.argmax()), "there are too few choices", remedy)
    return Questions(
        outfits=sets(judged, MAX_ITEMS),
        labels=numbers(judged, "label", 2),
        blanks=sets(asked, MAX_ITEMS - 1),
        choices=choices,
        answers=numbers(asked, "answer", choices.shape[1]),
    )


def draw_questions(outfits: Int[np.ndarray, "O S"], groups: np.ndarray) -> Questions:
    """One negative for each outfit [O, S], and one blank for each of its members.

    Wrong items share the right one's group [N] and are drawn as often as these outfits use
    them, so that popularity gives nothing away. A blank without enough wrong items is left out.
    """
    rng = np.random.default_rng(0)
    pool = negatives.ReplacementPool(outfits[outfits != EMPTY], groups)
    swapped = negatives.swapped(outfits, sizes(outfits), pool, rng)

    outfit, place = np.nonzero(outfits != EMPTY)
    whole, right = outfits[outfit], outfits[outfit, place][:, None]
    wrong = pool.replacements(np.repeat(right, CHOICES - 1, axis=1), whole, rng)
    choices = np.concatenate([right, wrong], axis=1)
    fair = np.diff(np.sort(choices)).all(1) & (wrong[:, :, None] != whole[:, None]).all((1, 2))
    return Questions(
        outfits=np.concatenate([outfits, swapped]),
        labels=np.repeat([1, 0], len(outfits)),
        blanks=without(whole, right)[fair, :-1],
        choices=choices[fair],
        answers=np.zeros(fair.sum(), int),
    )


def draw_seeds(outfits: Int[np.ndarray, "O S"], categories: np.ndarray) -> np.ndarray:
    """[O, 2] one or two core items of each outfit [O, S], never all of it; EMPTY if it has none."""
    rng = np.random.default_rng(0)
    is_core = np.isin(categories[outfits], [CODE[name] for name in SEED_CATEGORIES])
    core = negatives.shuffled(np.where(is_core, outfits, EMPTY), rng)[:, :2]
    return negatives.first(core, np.minimum(rng.integers(1, 3, len(core)), sizes(outfits) - 1))


def without(sets: Int[np.ndarray, "R S"], items: np.ndarray) -> np.ndarray:
    """The sets [..., S] less their items [..., K]."""
    gone = (sets[..., None] == items[..., None, :]).any(-1)
    return -np.sort(-np.where(gone, EMPTY, sets))


def with_each(sets: Int[np.ndarray, "R S"], items: np.ndarray) -> np.ndarray:
    """[Q * K, S + 1]: each of the sets [Q, S] with each of its items [Q, K] in turn."""
    return np.concatenate([items.reshape(-1, 1), np.repeat(sets, items.shape[1], axis=0)], axis=1)
