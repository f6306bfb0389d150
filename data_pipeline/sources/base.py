"""What every layout is read into."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from data_pipeline.io.errors import InputError
from data_pipeline.io.files import read_text
from data_pipeline.io.tables import Table
from data_pipeline.outfits.questions import Records, file_name

OUTFIT_COLUMNS = ("outfit_id", "item_id", "split")
SALE = (
    "sale_price",
    "sale_starts",
    "sale_ends",
    "sale_dates",
    "surcharge",
    "discount",
    "discount_mode",
)


@dataclass(frozen=True)
class Source:
    """Tables of text, not yet checked."""

    items: Table  # id, image and any other columns
    photo_root: Path
    outfits: Table | None = None  # OUTFIT_COLUMNS; without `split`, they are split for us
    questions: Records = field(default_factory=dict)
    embedded_photos: Callable[[], Iterable[tuple[str, bytes]]] = tuple  # by their `image` cells
    words_are_types: bool = False  # items of one unknown category word are of one category
    category_columns: Sequence[str] = ()  # further ones that may tell it, the most exact first
    has_parents: bool = (
        False  # a platform's export: groups have real ids, and photos may be missing
    )
    is_table: bool = False  # so its photos may start above `photo_root`


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except ValueError:
        raise InputError(path, "this is not whole JSON", "download it again") from None


def polyvore_questions(split: str, judged: Path, asked: Path, items: Mapping[str, str]) -> Records:
    """Questions in Polyvore's two files. `items` maps their SET_INDEX tokens to item ids."""
    if not (judged.exists() and asked.exists()):
        return {}

    def ids(tokens: Sequence[str]) -> list[str]:
        return [items.get(token, token) for token in tokens]

    def blank(question: Any) -> dict[str, Any]:
        sets = [token.split("_")[0] for token in question["answers"]]
        answer = sets.index(question["question"][0].split("_")[0])  # wherever it stands
        return {
            "items": ids(question["question"]),
            "choices": ids(question["answers"]),
            "answer": answer,
        }

    lines = filter(None, map(str.split, read_text(judged).splitlines()))
    return {
        file_name(split, "compatibility"): [
            {"items": ids(rest), "label": int(label)} for label, *rest in lines
        ],
        file_name(split, "fitb"): list(map(blank, read_json(asked))),
    }
