"""Whom a product is for: its gender and its age group."""

import functools
from collections.abc import Iterable, Mapping

from data_pipeline.catalog.garments import data_table
from data_pipeline.catalog.vocabulary import words_of

ADULT = "adult"
WORDS = data_table("cell_words.toml")
GENDERS, AGE_GROUPS, UNSURE = WORDS["genders"], WORDS["age_groups"], WORDS["unsure"].split()
SHORT_GENDERS = {"f": "women", "w": "women", "m": "men"}
SHORT_GENDERS |= dict.fromkeys(["u", "all", "any", "both", "n a", "na", "none"], "unisex")


@functools.lru_cache(2**14)
def audience(gender: str, age_group: str, *clues: str) -> tuple[str, str]:
    """From their own cells, or else from the first of the `clues` that names one.

    Raises ValueError for an age group that is not known.
    """
    ages = _named(words_of(age_group), AGE_GROUPS)
    if age_group and not ages:
        raise ValueError(f"{age_group!r:.40} is not an age group")
    stated, ages = read_gender(gender), ages or _named(words_of(gender), AGE_GROUPS)
    named = _named(words_of(gender), GENDERS)
    for words in map(words_of, clues):
        ages = ages or _named(words, AGE_GROUPS)
        named = named or ([] if stated else _named(words, GENDERS))
    is_child = bool(named) and set(named) <= {"girls", "boys", "unisex"} and named != ["unisex"]
    age = next(iter(ages), "kids" if is_child else ADULT)
    found = stated or _one_gender(named)
    return {"women": "girls", "men": "boys"}.get(found, found) if age != ADULT else found, age


def is_age_group(cell: str) -> bool:
    return bool(_named(words_of(cell), AGE_GROUPS))


def sure_words(title: str) -> str:
    """A title or tags as a clue: without the words that often mean something else there."""
    words = words_of(title.replace("'s", "s").replace("\u2019s", "s"))
    return " ".join(word for word in words if word in _KNOWN and word not in UNSURE)


def read_gender(cell: str) -> str:
    """A word that is not known stands as a gender of its own."""
    words = words_of(cell)
    if named := _named(words, GENDERS) or [
        SHORT_GENDERS[x] for x in words if x in SHORT_GENDERS and max(map(len, words)) == 1
    ]:
        return _one_gender(named)
    return SHORT_GENDERS.get(
        " ".join(words), "unisex" if _named(words, AGE_GROUPS) else cell.casefold()
    )


def _one_gender(named: list[str]) -> str:
    female, male = (bool({*named} & both) for both in ({"women", "girls"}, {"men", "boys"}))
    return "unisex" if (female and male) or "unisex" in named else next(iter(named), "")


def _named(words: Iterable[str], table: Mapping[str, str]) -> list[str]:
    held = set(words)
    return [name for name, spellings in table.items() if not held.isdisjoint(spellings.split())]


_KNOWN = frozenset(" ".join([*GENDERS.values(), *AGE_GROUPS.values()]).split())
