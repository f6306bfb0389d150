"""Mending outfits by same-category swaps, worst item first."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

import mcts
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES
from data_pipeline.compute.compiling import compiled
from data_pipeline.outfits.questions import with_each, without
from data_pipeline.outfits.sets import EMPTY
from uscm_jax.editing.attribution import Attributor
from uscm_jax.editing.suggestion import retrieve
from uscm_jax.models.base import OutfitModel
from uscm_jax.rules import masks
from uscm_jax.rules.rulebook import Rulebook
from uscm_jax.rules.violations import Violation, violations
from uscm_jax.scoring.index import Index, by_size, evaluate_sets
from uscm_jax.scoring.standard import Standard, rounded
from uscm_jax.taste import critic

SHORTLIST = 32
LEAST_GAIN = 1e-3  # above rounding, so that the merit never falls


Swap = TypedDict("Swap", {"out": str, "in": str})


class RevisionLine(TypedDict):
    items: list[str]
    score: float
    score_before: float
    passes: bool
    swaps: list[Swap]
    approval: float | None
    approval_before: float | None


@dataclass(frozen=True)
class Revision:
    items: list[str]  # each newcomer stands where the item that it replaces stood
    before: list[str]
    score: float
    score_before: float
    passes: bool
    swaps: list[tuple[str, str]]  # what went out and what came in, in order
    all_locked: bool = False
    unwearable: str | None = None  # why nobody could wear it
    approval: float | None = None
    approval_before: float | None = None

    def to_json(self) -> RevisionLine:
        return {
            "items": self.items,
            "score": round(self.score, 4),
            "score_before": round(self.score_before, 4),
            "passes": self.passes,
            "swaps": [{"out": out, "in": new} for out, new in self.swaps],
            "approval": rounded(self.approval),
            "approval_before": rounded(self.approval_before),
        }


@dataclass(frozen=True)
class Reviser:
    attributor: Attributor
    catalog: Catalog
    critic_weight: float

    def revisions(
        self,
        outfits: Sequence[Sequence[str]],
        sets: Int[np.ndarray, "R S"],
        locked: Bool[np.ndarray, "R S"],
        book: Rulebook,
        standard: Standard,
        max_swaps: int,
    ) -> Iterator[Revision]:
        """Under a shop's rules. `outfits` are the sets by their given ids, which are kept."""
        catalog = self.catalog
        barred = violations(book, sets, np.zeros(len(sets), int), ~Violation.OF_PIECES) != 0
        mask = functools.partial(masks.replacements, book)
        after, swap = self.revise(sets, locked, barred, mask, standard, max_swaps)
        is_left_barred = (barred & ~locked & (swap == 0)).any(1)
        rated = (standard.ratings([x[x != EMPTY] for x in each]) for each in (after, sets))
        for at, (rows, old, now, first) in enumerate(zip(after, outfits, *rated, strict=True)):
            new = catalog.ids_of(rows, old)
            swaps = [(old[x], new[x]) for x in np.argsort(swap[at]) if swap[at, x]]
            now = now if swaps else first
            fault = standard.fault(rows)
            yield Revision(
                items=new,
                before=list(old),
                score=now.score,
                score_before=first.score,
                passes=now.passes and not fault and not is_left_barred[at],
                swaps=swaps,
                all_locked=bool(locked[at, : len(old)].all()),
                unwearable=fault,
                approval=now.approval,
                approval_before=first.approval,
            )

    def revise(
        self,
        sets: Int[np.ndarray, "R S"],
        locked: Bool[np.ndarray, "R S"],
        barred: Bool[np.ndarray, "R S"],
        mask: Callable[[np.ndarray, np.ndarray], mcts.Mask],
        standard: Standard,
        max_swaps: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The revised sets [R, S], and for each place the number of its swap, or 0.

        Args:
            sets: [R, S].
            locked: places that must stay.
            barred: places whose items must go, whatever that does to the score.
            mask: what may join some sets [R', S] in place of the items [R'] taken from them.
            standard: says what to raise, and which sets are left alone.
            max_swaps: for each set. A newcomer stays.
        """
        sets, swap = sets.copy(), np.zeros(sets.shape, int)
        for at in range(sets.shape[1]):
            if len(due := np.flatnonzero(barred[:, at] & ~locked[:, at])):
                newcomer, _ = self._best_swap(sets[due], sets[due, at], mask, standard)
                due, newcomer = due[newcomer != EMPTY], newcomer[newcomer != EMPTY]
                sets[due, at] = newcomer
                swap[due, at] = swap[due].max(1, initial=0) + 1
        merit, suspicion = self._suspicion(sets, standard)
        movable = (sets != EMPTY) & ~locked & (swap == 0)
        untried = movable.copy()
        while len(
            due := np.flatnonzero(
                (merit < standard.mark) & (swap.max(1) < max_swaps) & untried.any(1)
            )
        ):
            place = np.where(untried[due], suspicion[due], -np.inf).argmax(1)
            untried[due, place] = False
            newcomer, value = self._best_swap(sets[due], sets[due, place], mask, standard)
            gains = value > merit[due] + LEAST_GAIN
            if gains.any():
                due, place = due[gains], place[gains]
                sets[due, place] = newcomer[gains]
                swap[due, place] = swap[due].max(1) + 1
                untried[due] = movable[due] & (swap[due] == 0)
                merit[due], suspicion[due] = self._suspicion(sets[due], standard)
        return sets, swap

    def _suspicion(
        self, sets: Int[np.ndarray, "R S"], standard: Standard
    ) -> tuple[Float[np.ndarray, "R"], Float[np.ndarray, "R S"]]:
        if standard.by_critic:
            return standard.merits(sets), standard.blame(sets)
        return self.attributor.blame(sets, pairs=False)[:2]

    def _best_swap(
        self,
        sets: Int[np.ndarray, "R S"],
        leaving: Int[np.ndarray, "R"],
        mask: Callable[..., mcts.Mask],
        standard: Standard,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best replacement [R] for each item `leaving` [R], and the merit with it."""
        rest = without(sets, leaving[:, None])[:, :-1]
        index, queries = standard.index, self._queries(rest, leaving)
        is_joint = standard.by_critic and index.model.has_policy
        if is_joint:
            wanted = critic.intent(index.embedding.pieces, rest)
            queries = np.hstack([queries, self.critic_weight * index.model.temperature * wanted])
        retriever = index.joint_library if is_joint else self._retriever
        found = retrieve(retriever, queries, SHORTLIST, sets, mask(rest, leaving))
        values = standard.merits(with_each(rest, found)).reshape(found.shape)
        values = np.where(found != EMPTY, values, -np.inf)
        return found[np.arange(len(found)), values.argmax(1)], values.max(1)

    def _queries(self, rest: Int[np.ndarray, "R S"], leaving: Int[np.ndarray, "R"]) -> np.ndarray:
        """The policy's intent; without one, the score's gradient at an average replacement."""
        index = self.attributor.index
        if index.model.has_policy:
            return index.evaluate(rest).intent
        filled = np.column_stack([index.size + self.catalog.categories[leaving], rest])
        program = functools.partial(_slopes, index.model, self._with_averages.weights)
        places, slopes = zip(*by_size(program, filled), strict=True)
        return np.concatenate(slopes)[np.argsort(np.concatenate(places))]

    @functools.cached_property
    def _with_averages(self) -> Index:
        """The index, followed by an average item of each category."""
        members = self.catalog.categories == np.arange(len(CATEGORIES))[:, None]
        shares = np.float32(members / np.maximum(members.sum(1, keepdims=True), 1))

        def average(column: np.ndarray) -> np.ndarray:
            return shares @ column if column.dtype.kind == "f" else column[members.argmax(1)]

        return self.attributor.index.extended(
            jax.tree.map(average, self.attributor.index.embedding)
        )

    @functools.cached_property
    def _retriever(self) -> mcts.Retriever:
        index = self.attributor.index
        if index.model.has_policy:
            return index.library
        return mcts.Library.build(_vectors(index.embedding.embedded))


def _vectors(embedded: PyTree) -> jax.Array:
    leaves = [leaf for leaf in jax.tree.leaves(embedded) if leaf.ndim == 2]
    return jnp.concatenate(leaves, axis=1)


@functools.partial(compiled, static_argnums=0)
def _slopes(model: OutfitModel, weights: PyTree, sets: Int[Array, "*R S"]) -> jax.Array:
    """[R, W] the derivative of each set's score by its first member's vector."""
    variables, embedded = weights
    own_rows = jnp.where(sets != EMPTY, jnp.arange(sets.size).reshape(sets.shape), EMPTY)

    def total(members: Any) -> jax.Array:
        return evaluate_sets(
            model, sets.size + len(sets), (variables, members), own_rows
        ).value.sum()

    members = jax.tree.map(lambda column: column[sets.ravel()], embedded)
    return _vectors(jax.grad(total, allow_int=True)(members))[:: sets.shape[1]]
