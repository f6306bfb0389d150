"""Generated looks, which show themselves as pictures in a notebook."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from data_pipeline.catalog import Catalog

OK = "ok"


@dataclass(frozen=True)
class Look:
    items: list[str]  # starts with the seed
    seed: list[str]
    score: float  # the model's logit; higher is better
    status: str = OK  # or why no further look that meets the rules exists

    def to_json(self) -> dict[str, Any]:
        return {
            "items": self.items,
            "seed": self.seed,
            "score": round(self.score, 4),
            "status": self.status,
        }


class Looks(list[Look]):
    """A list of looks that knows their photos."""

    def __init__(self, looks: Iterable[Look], catalog: Catalog) -> None:
        super().__init__(looks)
        self.catalog = catalog

    def _repr_html_(self) -> str:
        from uscm_jax.lookbook import inline

        return inline("look", self, self.catalog)
