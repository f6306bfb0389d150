"""Finding products by the starts of their words, whatever the case, accents and plural."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Int

from data_pipeline.catalog.catalog import Catalog

COLUMNS = ("id", "title", "category", "subcategory")
PLURAL = re.compile(r"(?<=ss|sh|ch)es$|(?<=..[^s])s$")


def folded(text: str) -> str:
    """Its words, each after a space."""
    letters = (
        x for x in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(x)
    )
    return "".join(f" {word}" for word in re.findall(r"[^\W_]+", "".join(letters)))


def search_text(catalog: Catalog, row: int) -> str:
    return folded(" ".join(catalog.cell(name, row) for name in COLUMNS))


class Finder:
    def __init__(self, catalog: Catalog) -> None:
        self._known = catalog.rows
        rows = zip(*map(catalog.column, COLUMNS), strict=True)
        self._words = pa.array([folded(" ".join(cells)) for cells in rows], pa.string())

    def rows(self, query: str) -> Int[np.ndarray, "_"]:
        found = np.ones(len(self._words), bool)
        for word in folded(query).split():
            start = " " * word.isascii() + PLURAL.sub("", word)  # some scripts have no spaces
            found &= np.asarray(pc.match_substring(self._words, start))
        if query.strip() in self._known:  # which may be a size's id
            found[self._known[query.strip()]] = True
        return np.flatnonzero(found)
