"""What a search is given, and the count of its work.

Axes: B seeds, S places in a set.
"""

import dataclasses
import math
from typing import Any, NamedTuple

from jaxtyping import Array, Float, Int, PyTree, Shaped

EMPTY = -1
"""An unused place in a set or a candidate pool. Members come first."""
MOST_CANDIDATES = 1000


class Seeds(NamedTuple):
    """The sets to grow, each with its own traced context: new values never recompile."""

    items: Int[Any, "B S"]  # a row with no member is padding and costs nothing
    limit: Int[Any, "B"] = None  # the largest size; S when absent
    rules: PyTree = None  # of [B, ...], handed to the constraint
    context: PyTree = (
        None  # of [B, ...], handed to the model: say, features of ids beyond the library
    )
    bias: PyTree = None  # of [B, ...], handed to the retriever; `Library` adds it to every intent
    temperature: Float[Any, "B"] = None  # of the softmax over visits; 0 takes the most visited
    key: Shaped[Any, "B ..."] = None  # random keys; needed with a temperature


@dataclasses.dataclass(frozen=True)
class Config:
    """Constants of LE-MCTS. The defaults are those of the paper's Appendix B."""

    simulations: int = 100
    candidates: int = 10
    c_puct: float = 40.0
    c_widening: float = 1.0
    alpha_widening: float = 0.5
    prior_temperature: float = 1.0
    min_gain: float = 0.1  # -inf grows every set to its limit

    def __post_init__(self) -> None:
        for name in ("simulations", "candidates", "c_widening", "prior_temperature"):
            if not getattr(self, name) > 0:
                raise ValueError(f"{name} must be positive, not {getattr(self, name)}")
        if self.candidates > MOST_CANDIDATES:
            raise ValueError(f"candidates must be at most {MOST_CANDIDATES}, not {self.candidates}")

    def most_children(self, visits: int) -> int:
        """Progressive widening: `children < C * max(n, 1) ** alpha`, as a whole number."""
        return math.ceil(self.c_widening * max(visits, 1) ** self.alpha_widening)


@dataclasses.dataclass(frozen=True)
class Chunks:
    """How many requests the model and the library get at once. Changes speed, never results."""

    sets: int
    tokens: int  # bounds the sum of (size + 1) over a chunk, so that a model can pack it
    queries: int

    @classmethod
    def for_batch(cls, seeds: int, places: int) -> "Chunks":
        """Chunks that `seeds` searches can keep full, both queues at once."""
        sets = math.ceil(seeds / 2)
        # Most requests are for nearly full sets; the spare rows serve the early, small ones.
        tokens = max(places + 1, sets * (places + 2) // 2)
        return cls(sets=sets, tokens=tokens, queries=math.ceil(seeds / 2))


class Work(NamedTuple):
    """What each seed asked of the model and the library."""

    evaluations: Int[Array, "B"]
    tokens: Int[Array, "B"]  # sum of (size + 1) over the evaluated sets
    retrievals: Int[Array, "B"]
