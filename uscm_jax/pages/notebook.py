"""Lists of results that show themselves as pictures in a notebook."""

from collections.abc import Iterable
from typing import Any

from data_pipeline.catalog.catalog import Catalog


class Results[Result](list[Result]):
    """Looks, diagnoses or revisions, with the catalogue that has their photos."""

    def __init__(self, results: Iterable[Result], catalog: Catalog) -> None:
        super().__init__(results)
        self.catalog = catalog

    def __getitem__(self, where: Any) -> Any:
        found = super().__getitem__(where)
        return Results(found, self.catalog) if isinstance(where, slice) else found

    def _repr_html_(self) -> str:
        from uscm_jax.pages.cards import inline

        return inline(self, self.catalog)
