"""The layouts of shop platforms' exports, as platforms.toml lists them."""

import tomllib
from collections.abc import Collection, Container, Mapping
from importlib import resources
from typing import Literal

import numpy as np
import pydantic
from jaxtyping import Bool

Case = dict[str, list[str]]  # headers, and the values that each may have


class Platform(pydantic.BaseModel, frozen=True, extra="forbid"):
    """The head of platforms.toml describes each field."""

    name: str
    signs: list[str | list[str]]
    columns: dict[str, list[str]]
    when: dict[str, list[Case]] = {}
    parent_rows: Literal["first", "named"] | None = None
    option_names: list[str] = []
    no_photo: str = ""  # what stands in a cell for none
    bare_photos: tuple[str, str] | None = None  # a pattern of photo ids, and their address

    @classmethod
    def of(cls, header: Container[str]) -> "Platform":
        def has(sign: str | list[str]) -> bool:
            return any(name in header for name in ([sign] if isinstance(sign, str) else sign))

        return next(platform for platform in (*PLATFORMS, PLAIN) if all(map(has, platform.signs)))

    def sources(self, header: Collection[str]) -> dict[str, list[str]]:
        """For each of our columns, those of this header that fill it."""
        found = {
            ours: [
                x
                for name in names
                for x in header
                if x == name or (name[0] == "*" and x.endswith(name[1:]))
            ]
            for ours, names in (PLAIN.columns | self.columns).items()
        }
        for ours in ("gender", "age_group"):
            found[ours] = found[ours] or [name for name in PLAIN.columns[ours] if name in header]
        for ours, names in found.items():  # our own name needs no other
            own = "in_stock" if ours == "stock" else ours
            found[ours] = [own] if own in names and not self.parent_rows else names
        return {ours: names for ours, names in found.items() if names}

    def rows_that_are(
        self, what: str, columns: Mapping[str, list[str]], rows: int
    ) -> Bool[np.ndarray, "N"]:
        """Which rows meet a condition of `when`. A case whose headers are missing is never met."""
        met = np.zeros(rows, bool)
        for case in self.when.get(what, []):
            if all(name in columns for name in case):
                cells = (
                    [x.casefold() in values for x in columns[name]] for name, values in case.items()
                )
                met |= np.all(list(cells), axis=0)
        return met


_TABLE = tomllib.loads(resources.files(__package__).joinpath("platforms.toml").read_text("utf-8"))
PLATFORMS = [Platform(**entry) for entry in _TABLE["platforms"]]
PLAIN = Platform(**_TABLE["plain"])
