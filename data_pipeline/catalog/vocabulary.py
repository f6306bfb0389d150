"""Which garments a shop's words name: a phrase, a path of categories, or a title."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from data_pipeline.catalog.garments import (
    CLOTHES,
    NOT_WORN,
    TABLE,
    Garment,
    google_categories,
    listed,
)

Words = tuple[str, ...]

LONGEST_PHRASE = 4
ENDINGS = {"en": ("s", "es"), "romance": ("s", "es"), "de": ("s", "e", "n", "en", "er")}
GOOGLE = "google:"  # before one of Google's category numbers
POUCHES = r"(wallet|(coin )?purse|card ?holder|cosmetic bag|case|pouch)(e?s)?"


class Named(NamedTuple):
    """What some words say."""

    garments: tuple[Garment, ...] = ()  # all that they may mean, the likeliest first
    wear: str | None = None
    overruled: tuple[Garment, ...] = ()  # by a deeper part; "Dresses/Skirts" may be a list


def words_of(text: str) -> Words:
    """In lower case, without accents or punctuation."""
    return tuple(
        re.findall(
            "[a-z0-9]+",
            re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold())),
        )
    )


def kind_of(subcategory: str) -> str:
    """Pouches come in matching sets, which score well together, but a look needs only one."""
    name = subcategory.casefold()
    return "wallet" if re.fullmatch(POUCHES, name) else name


def category_of(path: str) -> str | None:
    """The category that a path names, or None if it names none or several."""
    categories = {garment.category for garment in of_paths(path).garments}
    return categories.pop() if len(categories) == 1 else None


@functools.lru_cache(2**16)
def of_paths(cell: str) -> Named:
    """Of one or several paths, such as "Sale; Women > Shoes > Boots". The most exact one counts."""
    if cell.startswith(GOOGLE):
        return Named(google_categories()[int(cell.removeprefix(GOOGLE))])
    cell = re.sub(r"^\d+ - ", "", cell)
    whole = " > ".join(part.strip() for part in cell.casefold().split(">")) + " >"
    if whole.startswith(_DEPARTMENTS):
        return Named((Garment(NOT_WORN),))
    if whole.startswith(_MIXED_DEPARTMENTS):
        last = _of_part(cell.rpartition(">")[2]).garments
        return Named(tuple(dict.fromkeys([Garment(NOT_WORN), *last])))
    paths = [_of_path(path) for path in re.split(r";|(?<=\S),(?=\S)|,(?=[^>/,&]*[>/])", cell)]
    wear = next((path.wear for path in paths if path.wear and path.garments), None)
    named = [path.garments for path in paths if path.garments]
    worn = [some for some in named if any(x.slot != NOT_WORN for x in some)] or named
    exact = [
        x for some in [y for y in worn if not all(x.is_general for x in y)] or worn for x in some
    ]
    wear = wear or next((path.wear for path in paths if path.wear), None)
    return Named(
        tuple(dict.fromkeys(exact)), wear, tuple(x for path in paths for x in path.overruled)
    )


@functools.lru_cache(2**16)
def of_title(title: str) -> Named:
    """The first part that names a garment decides, as in "Linen shirt - Stone"."""
    parts = map(_of_phrase, map(words_of, re.split(r"\s[-\u2013\u2014/]\s|[,(|]", title)))
    return next((named for named in parts if named.garments or named.wear), Named())


def is_for_a_garment(title: str) -> bool:
    """Whether it names such a thing as shoe polish or a jewellery box."""
    words = words_of(title)
    ends = [start for start, end, _ in _matches(words, _CARE) if end == len(words) and start]
    return any((words[at - 1],) in _NOUNS["en"] for at in ends)


def deciding_wear(wears: Iterable[str | None]) -> str | None:
    """The first, but swim shorts are no sportswear, nor pyjamas underwear."""
    ranks = {"nightwear": 0, "swimwear": 1, "underwear": 1}
    return min(filter(None, wears), key=lambda wear: ranks.get(wear, 2), default=None)


def _of_path(path: str) -> Named:
    """The deepest part that names garments decides, and its parents settle any doubt."""
    garments: Sequence[Garment] = ()
    wear, overruled = None, list[Garment]()
    for part in re.split(r">|/|\|", path):
        own = _of_part(part)
        wear = deciding_wear([wear, own.wear])
        categories = {garment.category for garment in garments}
        agreeing = [garment for garment in own.garments if garment.category in categories]
        # As in "Shoes > Dress". A plural, as in "Tops > Jackets", is a kind of its own.
        is_adjective = (
            len(categories) == 1
            and categories != {"accessories"}
            and not re.search(r"(?i)([^s]s|wear|ry)\s*$", part)
        )
        if agreeing or (own.garments and not is_adjective):
            overruled += [] if agreeing else garments
            garments = agreeing or own.garments
    return Named(tuple(garment.worn_as(wear) for garment in garments), wear, tuple(overruled))


def _of_part(part: str) -> Named:
    """Of a list, such as "Hats, scarves and gloves"."""
    phrases = [words_of(x) for x in re.split(r"(?i),|&|\b(?:and|et|und|y|e)\b", part)]
    if ("accessories",) in phrases[1:] and not _of_phrase(phrases[0]).garments:
        return Named()  # "Apparel & Accessories" is everything
    named = [_of_phrase(phrase) for phrase in phrases if phrase]
    wears = {
        each.wear or next((x.wear for x in each.garments), None) for each in named if any(each)
    }
    wear = wears.pop() if len(wears) == 1 and any(each.wear for each in named) else None
    return Named(tuple(dict.fromkeys(x for each in named for x in each.garments)), wear)


def _of_phrase(words: Words) -> Named:
    joint = next((at for at, word in enumerate(words) if at and (word,) in _JOINTS), len(words))
    ignored = {at for start, end, _ in _matches(words, _IGNORED) for at in range(start, end)}
    words = tuple(word for at, word in enumerate(words[:joint]) if at not in ignored)
    wear = next((wears[0] for _, _, wears in _matches(words, _WEARS)), None)
    garments = [Garment.named(name) for name in _head_noun(words)]
    is_clothing = all(x.slot in CLOTHES for x in garments) if garments else wear or len(words) == 1
    if is_clothing and words[-1:] in (("set",), ("sets",)):  # and no chess set
        garments = [Garment("set").worn_as(garments[0].wear if garments else None)]
    return Named(tuple(garment.worn_as(wear) for garment in garments), wear)


def _head_noun(words: Words) -> Sequence[str]:
    """The garments that the deciding noun may mean."""
    english, romance, german = (list(_matches(words, _NOUNS[tongue])) for tongue in ENDINGS)
    if [x[2] for x in english] == [["jeans"]] and (romance or german):  # a fabric, or in a brand
        english = [] if (romance or german)[-1][0] > english[0][0] else english
    is_phrase = bool(english and romance and english[0][0] == 0 and english[0][1] > romance[0][1])
    if romance and romance[0][0] == 0 and not is_phrase:
        return romance[0][2]
    if english or romance or german:
        return (english[-1:] or romance[:1] or german[-1:])[0][2]
    compounds = (word[at:] for word in reversed(words) for at in range(3, len(word) - 3))
    return next((_COMPOUNDS[end,] for end in compounds if (end,) in _COMPOUNDS), ())


def _matches[T](words: Words, phrases: Mapping[Words, T]) -> Iterator[tuple[int, int, T]]:
    """The start, end and meaning of each longest phrase, from the left."""
    start = 0
    while start < len(words):
        ends = range(min(len(words), start + LONGEST_PHRASE), start, -1)
        end = next((end for end in ends if words[start:end] in phrases), None)
        if end:
            yield start, end, phrases[words[start:end]]
        start = end or start + 1


def _index(
    entries: Iterable[tuple[str, str]], tongue: str = "en", marks: str = ""
) -> dict[Words, list[str]]:
    """Each form of the entries' words, and what it means.

    `marks` keeps only the words so marked.
    """
    index: dict[Words, list[str]] = {}
    for meaning, text in entries:
        for word in (word for word in listed(text) if word.startswith(marks)):
            *first, last = words_of(word)
            for ending in ("", *ENDINGS[tongue] * (word[0] != "=")):
                index.setdefault((*first, last + ending), []).append(meaning)
    return index


def _nouns(tongue: str, marks: str = "") -> dict[Words, list[str]]:
    entries = ((name, entry.get(tongue, "")) for name, entry in TABLE["garments"].items())
    return _index(entries, tongue, marks)


_NOUNS = {tongue: _nouns(tongue) for tongue in ENDINGS}
_COMPOUNDS = _nouns("de", "-")
_WEARS = _index(TABLE["wear"].items())
_IGNORED, _JOINTS, _CARE = (
    _index([(x, TABLE["phrases"][x])]) for x in ("ignored", "joints", "care")
)
_DEPARTMENTS, _MIXED_DEPARTMENTS = (
    tuple(f"{name.casefold()} >" for name in listed(TABLE["phrases"][x], ";"))
    for x in ("departments", "mixed_departments")
)
