"""Generated looks, and lists of results that show themselves as pictures in a notebook."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from data_pipeline.catalog import Catalog

OK = "ok"

Result = TypeVar("Result")


@dataclass(frozen=True)
class Look:
    items: list[str]  # starts with the seed
    seed: list[str]
    score: float  # the model's logit; higher is better
    status: str = OK  # or why no further look that meets the rules exists

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"score": round(self.score, 4)}


class Results(list[Result]):
    """Looks, diagnoses or revisions, with the catalogue that has their photos."""

    def __init__(self, results: Iterable[Result], catalog: Catalog) -> None:
        super().__init__(results)
        self.catalog = catalog

    def __getitem__(self, where: Any) -> Any:
        found = super().__getitem__(where)
        return Results(found, self.catalog) if isinstance(where, slice) else found

    def _repr_html_(self) -> str:
        from uscm_jax.lookbook import inline

        return inline(self, self.catalog)
