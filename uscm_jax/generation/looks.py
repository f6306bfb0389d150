"""Generated looks."""

from dataclasses import dataclass
from typing import TypedDict

from uscm_jax.rules.status import Status


class LookLine(TypedDict):
    items: list[str]
    seed: list[str]
    score: float
    status: str


@dataclass(frozen=True)
class Look:
    items: list[str]  # starts with the seed
    seed: list[str]
    score: float  # the model's logit; higher is better
    code: Status = Status.OK
    status: str = Status.OK.value  # the code's message: `ok`, or why no further look exists

    @property
    def is_ok(self) -> bool:
        return self.code is Status.OK

    def to_json(self) -> LookLine:
        return LookLine(
            items=self.items, seed=self.seed, score=round(self.score, 4), status=self.status
        )
