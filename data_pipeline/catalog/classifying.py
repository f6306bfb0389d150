"""What a product is, from all the words that its shop gives it."""

import enum
import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from data_pipeline.catalog import vocabulary
from data_pipeline.catalog.garments import (
    CLOTHES,
    NOT_WORN,
    OF_CATEGORY,
    PHOTO_WORDS,
    UNDRESSED,
    Garment,
)
from data_pipeline.catalog.vocabulary import Named


class Doubt(enum.StrEnum):
    """Why a product's category may be wrong, the gravest first."""

    UNKNOWN = "nothing tells the category"
    PHOTO = "only the photo tells the category"
    CONFLICT = "the title names another category"
    SEVERAL = "the words allow several categories"
    TITLE = "only the title tells the category"
    NONE = ""


class Classified(NamedTuple):
    garments: tuple[Garment, ...]  # the likeliest first; the photo settles what is left open
    doubt: Doubt = Doubt.NONE

    @property
    def is_settled(self) -> bool:
        return len({garment.category for garment in self.garments}) == 1


def classify(paths: Sequence[str], title: str, category: str | None = None) -> Classified:
    """From category paths, the most trusted first, and then the title.

    A `category` that the shop states in our own word is kept, and the rest only says more.
    """
    titled = vocabulary.of_title(title)
    if not category and vocabulary.is_for_a_garment(title):
        return Classified((Garment(NOT_WORN),), Doubt.TITLE)
    return _weigh((*map(vocabulary.of_paths, paths), titled), category)


def garment_of(words: str) -> Garment | None:
    """The one kind that a mapping's own words name, such as `tops`, `cardigan` or `nightwear`."""
    found = classify([words], "", words.casefold() if words.casefold() in OF_CATEGORY else None)
    return found.garments[0] if found.is_settled else None


def photo_choices(found: Classified) -> list[str]:
    """The words of PHOTO_WORDS between which the photo must choose."""
    categories = {garment.category for garment in found.garments}
    return [
        x for x, garment in PHOTO_WORDS.items() if not categories or garment.category in categories
    ]


def settled_by_photo(found: Classified, word: str) -> Classified:
    seen = PHOTO_WORDS[word]
    named = (garment for garment in found.garments if garment.category == seen.category)
    return Classified((next(named, seen),), Doubt.SEVERAL if found.garments else Doubt.PHOTO)


@functools.lru_cache(2**14)
def _weigh(evidence: tuple[Named, ...], category: str | None) -> Classified:
    garments: Sequence[Garment] = [OF_CATEGORY[category]] if category else []
    doubt = Doubt.NONE
    wear = vocabulary.deciding_wear(named.wear for named in evidence)
    if category and (category == "other") != (wear in UNDRESSED):
        wear = None
    for named in evidence:
        own = [garment.worn_as(wear) for garment in named.garments]
        if category:
            own = [garment for garment in own if garment.category == category]
        if not own:
            continue
        agreeing = _within(own, garments)
        is_vague = all(x.is_general or (category and x.name == NOT_WORN) for x in garments)
        # Shops file dungarees under jumpsuits.
        is_misfiled = own[0].name == "dungarees" and all(x.slot == "one-piece" for x in garments)
        if agreeing:
            is_open = len(garments) > 1 and not all(x.is_general for x in agreeing)
            garments = agreeing if is_vague or is_open else _within(garments, own)
        elif not garments or is_misfiled or (is_vague and _may_replace(garments[0], own[0])):
            doubt = Doubt.TITLE if named is evidence[-1] and not garments else doubt
            garments = own
        elif _within(own, (x for each in evidence for x in each.overruled if not x.is_general)):
            garments = own
        elif named is evidence[-1]:
            doubt = Doubt.CONFLICT
    if wear in UNDRESSED and all(x.name == NOT_WORN and category for x in garments):
        garments = [Garment("set", wear)]
    found = Classified(tuple(garments), doubt)
    return found if found.is_settled or not garments else found._replace(doubt=Doubt.SEVERAL)


def _within(garments: Iterable[Garment], others: Iterable[Garment]) -> list[Garment]:
    categories = {other.category for other in others}
    return [garment for garment in garments if garment.category in categories]


def _may_replace(general: Garment, exact: Garment) -> bool:
    """Shops file hats under accessories, jackets under tops, and tights under bottoms."""
    if general.category == "accessories":
        return exact.slot not in CLOTHES
    if general.slot == "knit":
        return exact.slot != NOT_WORN
    is_near = exact.category in ("outerwear", "scarves", "all-body") or exact.wear in UNDRESSED
    return general.category in ("tops", "bottoms") and is_near
