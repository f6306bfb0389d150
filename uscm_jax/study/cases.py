"""The cases of a study: one seed each, with a look from every side in a shuffled order."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pydantic

from data_pipeline.catalog import roles
from data_pipeline.io.errors import InputError
from data_pipeline.io.files import replacing
from data_pipeline.io.results import read_results
from data_pipeline.outfits.sets import EMPTY, SPLITS
from data_pipeline.outfits.verdicts import StoredLook
from data_pipeline.store.prepared import PreparedData

LETTERS = "ABCD"

Rows = tuple[int, ...]


class Case(NamedTuple):
    seed: list[str]
    looks: list[list[str]]  # as shown, each from the outside in, so that no order gives a side away
    sides: list[int]  # whose each is


class Study(pydantic.BaseModel):
    """Stored beside the votes, so that they keep their meaning when the data changes."""

    sides: tuple[str, ...]
    count: int
    random_seed: int
    cases: list[Case]

    @classmethod
    def beside(
        cls, votes: Path, sides: Sequence[str], data: PreparedData, count: int, random_seed: int
    ) -> Self:
        """The one that these votes belong to. It is drawn if there is none yet, and no vote."""
        path = votes.with_suffix(".cases.json")
        if not path.exists() and not votes.exists():
            cases = draw_cases(sides, data, count, random_seed)
            with replacing(path) as file:
                file.write(
                    cls(
                        sides=tuple(sides), count=count, random_seed=random_seed, cases=cases
                    ).model_dump_json()
                )
        try:
            study = cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, pydantic.ValidationError):
            remedy = "put it back; a study gets its --votes when it is first served or drawn"
            raise InputError(
                path, "the cases of these votes are missing or damaged", remedy
            ) from None
        if (study.sides, study.count, study.random_seed) != (tuple(sides), count, random_seed):
            problem = f"its study is {' '.join(study.sides)} --cases {study.count}"
            problem += f" --random-seed {study.random_seed}"
            raise InputError(votes, problem, "give those, or other --votes")
        return study


def draw_cases(
    sides: Sequence[str], data: PreparedData, count: int, random_seed: int = 0
) -> list[Case]:
    """A side is a file of looks, or the name of a split for its stylists' outfits.

    No seed and no stylist's outfit comes twice. Seeds with a main garment or shoes come first.
    """
    files = {side: _first_looks(Path(side), data) for side in sides if side not in SPLITS}
    if not files or not 2 <= len(set(sides)) == len(sides) <= min(len(LETTERS), len(files) + 1):
        remedy = f"give 2 to {len(LETTERS)} different files, of which one may be valid or test"
        raise InputError("study", "these sides cannot be compared", remedy)
    places = roles.of_each(roles.place_of, data.catalog.garments)
    rng = np.random.default_rng(random_seed)
    shared = sorted(set.intersection(*map(set, files.values())))
    seeds = [shared[at] for at in rng.permutation(len(shared))]
    seeds.sort(key=lambda seed: roles.MAIN.isdisjoint(places[list(seed)]))
    split = next((side for side in sides if side in SPLITS), None)
    cases, ids = [], data.catalog.ids_of
    for seed, outfit in (
        _with_outfits(seeds, data, split, rng) if split else ((x, ()) for x in seeds)
    ):
        looks = [files[side][seed] if side in files else outfit for side in sides]
        looks = [tuple(sorted(look, key=lambda row: (places[row], row))) for look in looks]
        if len(set(looks)) == len(looks):
            order = rng.permutation(len(sides)).tolist()
            cases.append(Case(ids(seed), [ids(looks[side]) for side in order], order))
    if not cases:
        raise InputError(
            "study", "no seed has a different look on every side", "use the same seeds"
        )
    return cases[:count]


def _first_looks(path: Path, data: PreparedData) -> dict[Rows, Rows]:
    """Weak looks count too: leaving them out would flatter their side."""
    looks: dict[Rows, Rows] = {}
    for where, line in read_results(path):
        if (look := StoredLook.of(line, where)).added:
            seed, items = (
                tuple(sorted(data.catalog.rows_of(x, where))) for x in (look.seed, look.items)
            )
            looks.setdefault(seed, items)
    return looks


def _with_outfits(
    seeds: Sequence[Rows], data: PreparedData, split: str, rng: np.random.Generator
) -> Iterator[tuple[Rows, Rows]]:
    """Each outfit, in a random order, with the first unused seed that it holds."""
    starting: dict[int, list[tuple[int, Rows]]] = {}
    for turn, seed in enumerate(seeds):
        starting.setdefault(seed[0], []).append((turn, seed))
    for outfit in rng.permutation(data.outfit_rows(split)):
        rows = tuple(outfit[outfit != EMPTY].tolist())
        if held := [x for row in rows for x in starting.get(row, ()) if set(x[1]) < set(rows)]:
            turn, seed = min(held)
            starting[seed[0]].remove((turn, seed))
            yield seed, rows
