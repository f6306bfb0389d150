"""The kinds of product, as garments.toml lists them."""

import functools
import tomllib
from importlib import resources
from typing import Any, NamedTuple, Self


def data_table(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath(name).read_text("utf-8"))


TABLE = data_table("garments.toml")
SLOTS: dict[str, str] = TABLE["slots"]
EVERYDAY, NOT_WORN = "everyday", "not worn"
WEARS = (EVERYDAY, *TABLE["wear"])
UNDRESSED = ("swimwear", "nightwear", "underwear")  # of the category `other`
CLOTHES = ("top", "knit", "cardigan", "jacket", "bottom", "one-piece", "set")


class Garment(NamedTuple):
    """What a product is."""

    name: str
    wear: str = EVERYDAY

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(name, TABLE["garments"][name].get("wear", EVERYDAY))

    @property
    def slot(self) -> str:
        return TABLE["garments"][self.name]["slot"]

    @property
    def is_general(self) -> bool:
        return TABLE["garments"][self.name].get("general", False)

    @property
    def category(self) -> str:
        return "other" if self.wear in UNDRESSED else SLOTS[self.slot]

    @property
    def role(self) -> str:
        """What it is for: its kind of wear, or else its place in an everyday look."""
        return self.slot if self.wear == EVERYDAY else self.wear

    def worn_as(self, wear: str | None) -> Self:
        """A swim cap is still a hat, and a sports sock still underwear."""
        applies = self.slot in CLOTHES or (
            self.slot in ("shoes", "scarf") and wear not in UNDRESSED
        )
        is_weaker = self.wear in UNDRESSED and wear not in UNDRESSED
        return self._replace(wear=wear) if wear and applies and not is_weaker else self


def listed(text: str, separator: str = ",") -> list[str]:
    return [word for part in text.split(separator) if (word := part.strip())]


@functools.cache
def google_categories() -> dict[int, tuple[Garment, ...]]:
    """What each of Google's category numbers may mean."""
    found: dict[int, tuple[Garment, ...]] = {}
    for names, spans in data_table("google_categories.toml").items():
        garments = tuple(
            Garment(*name.split(" as ")) if " as " in name else Garment.named(name)
            for name in listed(names)
        )
        for first, _, last in (span.partition("-") for span in spans.split()):
            found |= dict.fromkeys(range(int(first), int(last or first) + 1), garments)
    return found


PHOTO_WORDS = {
    word: Garment.named(name)
    for name, entry in TABLE["garments"].items()
    for word in listed(entry.get("photo", ""))
}
OF_CATEGORY = {  # for a product of which no more is known
    category: Garment(name)
    for category, name in {
        "outerwear": "outerwear",
        "tops": "top",
        "all-body": "one-piece",
        "bottoms": "bottom",
        "shoes": "shoes",
        "bags": "bag",
        "hats": "hat",
        "scarves": "scarf",
        "sunglasses": "sunglasses",
        "jewellery": "jewellery",
        "accessories": "accessory",
        "other": NOT_WORN,
    }.items()
}
