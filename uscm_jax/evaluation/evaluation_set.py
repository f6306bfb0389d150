"""The held-out outfits and questions that a run is measured on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Bool, Int

from data_pipeline.io.errors import InputError
from data_pipeline.outfits.questions import Questions, draw_questions, read_questions
from data_pipeline.outfits.sets import EMPTY, SPLITS
from data_pipeline.store.prepared import PreparedData
from uscm_jax.runs.seen import Seen

POOL_SIZE = 3000


@dataclass(frozen=True)
class EvaluationSet:
    outfits: Int[np.ndarray, "O S"]
    questions: Questions
    pools: Int[
        np.ndarray, "N"
    ]  # an answer is retrieved from among the items of its pool; EMPTY if none
    uses: Int[np.ndarray, "N"]  # in the data's training outfits
    unseen: Bool[np.ndarray, "N"]  # whether the run's training lacked the item
    notes: dict[str, str | int]  # the protocol, for the report

    @classmethod
    def of(
        cls,
        data: PreparedData,
        seen: Seen,
        split: str = "test",
        questions: Path | str | None = None,
        within: str | None = None,
    ) -> Self:
        """Leaves out every outfit and question whose real outfit is among those `seen`."""
        catalog = data.catalog
        if split not in SPLITS:
            raise InputError("--split", f"{split!r} is unknown", f"use {', '.join(SPLITS)}")
        if questions and within:
            raise InputError("--within", "this is for drawn questions", "leave out --questions")
        outfits, training = data.outfit_rows(split), data.outfit_rows("train")
        trained = seen.has_outfits(outfits, catalog)
        outfits = outfits[~trained]
        if questions and (given := read_questions(Path(questions), split, catalog)):
            source, asked = str(questions), given
        elif not within and (own := data.questions(split)):
            source, asked = "the data set's own", own
        elif len(outfits):
            groups = catalog.labels("category", *filter(None, [within]))
            source = f"drawn within {' and '.join(filter(None, ['category', within]))}"
            asked = draw_questions(outfits, groups)
        else:
            problem = f"there are no {split} outfits that the run was not trained on"
            raise InputError(data.folder, problem, "prepare it with more --outfits")
        kept = ~seen.has_outfits(asked.outfits, catalog), ~seen.has_outfits(asked.filled(), catalog)
        asked = asked.only(*kept)
        if len(np.unique(asked.labels)) < 2:
            problem = (
                "the questions lack real outfits that the run was not trained on, or negatives"
            )
            raise InputError(questions or data.folder, problem, "use another --split")

        pools, protocol = _pools(data, asked.choice(), outfits, training)
        notes: dict[str, str | int] = {
            "split": split,
            "questions": source,
            "recall_pool": protocol,
            "outfits": len(outfits),
            "compatibility_questions": len(asked.outfits),
            "blank_questions": len(asked.blanks),
            "trained_outfits_left_out": int(trained.sum()),
            "trained_questions_left_out": int(sum((~mask).sum() for mask in kept)),
        }
        uses = np.bincount(training[training != EMPTY], minlength=len(catalog))
        return cls(outfits, asked, pools, uses, ~seen.has_items(catalog), notes)


def _pools(
    data: PreparedData, answers: np.ndarray, held_out: Int[np.ndarray, "R S"], training: np.ndarray
) -> tuple[np.ndarray, str]:
    """Full pools of one subcategory where most answers have one, or else whole categories."""
    kinds, rng = data.catalog.kinds, np.random.default_rng(0)
    rank = np.full(len(kinds), np.inf)
    for place, rows in (2, training), (1, held_out), (0, answers):
        rank[rows[rows != EMPTY]] = place
    order = np.lexsort((rng.random(len(kinds)), rank, kinds))
    order = order[np.isfinite(rank[order])]
    start, end = (np.searchsorted(kinds[order], kinds[order], side) for side in ("left", "right"))
    pooled = order[(end - start >= POOL_SIZE) & (np.arange(len(order)) - start < POOL_SIZE)]
    if 2 * np.isin(answers, pooled).sum() <= len(answers):
        return data.catalog.categories, "the answer's whole category"
    pools = np.full(len(kinds), EMPTY, np.int32)
    pools[pooled] = kinds[pooled]
    return pools, f"{POOL_SIZE} items of the answer's subcategory"
