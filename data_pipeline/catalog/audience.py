"""Whom a product is for: its gender and its age group."""

import functools
import re
from collections.abc import Iterable, Mapping

from data_pipeline.catalog.garments import data_table
from data_pipeline.catalog.vocabulary import words_of

ADULT = "adult"
WORDS = data_table("cell_words.toml")
GENDERS = WORDS["genders"]
AGE_GROUPS = WORDS["age_groups"]
UNSURE = set(WORDS["unsure"].split())
SHORT_GENDERS = {"f": "women", "w": "women", "m": "men"}
SHORT_GENDERS |= dict.fromkeys(["u", "all", "any", "both", "n a", "na", "none"], "unisex")


@functools.lru_cache(2**14)
def audience(gender: str, age_group: str, *clues: str) -> tuple[str, str]:
    """From their own cells, or else from the first of the `clues` that names one.

    Raises ValueError for an age group that is not known.
    """
    if age_group and not is_age_group(age_group):
        raise ValueError(f"{age_group!r:.40} is not an age group")
    ages = _named(_words(age_group), AGE_GROUPS) or _named(_words(gender), AGE_GROUPS)
    stated = read_gender(gender)
    named = _named(_words(gender), GENDERS)
    for words in map(_words, clues):
        own = _named(words, GENDERS)
        # As in "Women > Baby Tees", or a hoodie that is filed under both.
        is_grown = not {"women", "men"}.isdisjoint(own)
        ages = ages or (
            [ADULT] if is_grown and _named(words, AGE_GROUPS) else _named(words, AGE_GROUPS)
        )
        named = named or ([] if stated else own)
    is_child = bool(named) and set(named) <= {"girls", "boys", "unisex"} and named != ["unisex"]
    age = ADULT if ADULT in ages else next(iter(ages), "kids" if is_child else ADULT)
    found = stated or _one_gender(named)
    return {"women": "girls", "men": "boys"}.get(found, found) if age != ADULT else found, age


def is_age_group(cell: str) -> bool:
    return bool(_named(_words(cell), AGE_GROUPS))


def sure_words(title: str) -> str:
    """A title or tags as a clue: without the words that often mean something else there."""
    text = re.sub(
        r"\b(boy|girl)(?:s?['\u2019]s?)(?!\w)|(?:^|\bfor )(boy|girl)s\b",
        r"\1\2swear",
        title.casefold(),
    )
    words = _words(
        re.sub("['\u2019]s", "s", text).replace("niña", "ninas").replace("niño", "ninos")
    )
    return " ".join(word for word in words if word in _KNOWN and word not in UNSURE)


def _words(text: str) -> list[str]:
    """With the first part of a German compound, and a size in months, as words of their own."""
    words = words_of(re.sub(r"(?i)\b\d\d?\s?-\s?\d\d?[ -]?(m|mo|months)\b", " infant ", text))
    return [
        *words,
        *(start for word in words for start in WORDS["starts"] if word.startswith(start)),
    ]


def read_gender(cell: str) -> str:
    """A word that is not known stands as a gender of its own."""
    words = _words(cell)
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
