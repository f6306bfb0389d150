"""All that the search knows of a problem: a model, a retriever and a constraint.

Each is a pytree, so its arrays are traced, and new values never compile anew.
Axes: R requests in a chunk, S places in a set, C ids, K candidates. In a mask, true means allowed.
"""

from typing import NamedTuple, Protocol, runtime_checkable

from jaxtyping import Array, Bool, Float, Int, PyTree


@runtime_checkable
class Model(Protocol):
    """Values sets and says what each wants next. Must ignore the order of members."""

    def __call__(
        self, sets: Int[Array, "R S"], context: PyTree, /
    ) -> tuple[Float[Array, "R"], PyTree]:
        """The value of each set, and its intent: a pytree of [R, ...] for the retriever.

        `context` holds the rows of `Seeds.context` that the sets grew from. Sets that hold no
        request are all EMPTY, and their outputs are ignored.
        """
        ...


@runtime_checkable
class Constraint(Protocol):
    """Limits what a set may hold. Its methods are written for one set; the search vmaps them."""

    def state(self, items: Int[Array, "S"], room: Int[Array, ""], rules: PyTree, /) -> PyTree:
        """All that `allows` needs to know of a set that may gain `room` more members."""
        ...

    def allows(self, state: PyTree, ids: Int[Array, "C"], /) -> Bool[Array, "C"]:
        """Which ids may be added next."""
        ...

    def satisfied(self, items: Int[Array, "S"], rules: PyTree, /) -> Bool[Array, ""]:
        """Whether the set may stop growing."""
        ...


class Mask(NamedTuple):
    """Which items each of R queries may get, without a row for every item."""

    allows: PyTree  # a `jax.tree_util.Partial` from one query's state and ids [C] to a mask [C]
    states: PyTree  # of [R, ...]


@runtime_checkable
class Retriever(Protocol):
    """Turns intents into candidates."""

    @property
    def size(self) -> Int[Array, ""]:
        """Ids run from 0 to this."""
        ...

    def top_k(
        self,
        intent: PyTree,
        k: int,
        held: Int[Array, "R S"],
        mask: Mask | None = None,
        bias: PyTree = None,
    ) -> tuple[Float[Array, "R K"], Int[Array, "R K"]]:
        """The scores and ids of the k best items for each intent, best first.

        No query gets an id that it has `held`, or that the mask bars. Where too few are left, the
        rest are -inf and EMPTY. `bias` holds the rows of `Seeds.bias` that the queries grew from.
        """
        ...
