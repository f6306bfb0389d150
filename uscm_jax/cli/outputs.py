"""Where a command's results go, and where they must not."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from data_pipeline.io.errors import InputError

if TYPE_CHECKING:
    from uscm_jax import Stylist

RESULT_SUFFIXES = (".jsonl", ".html", ".csv", ".parquet")


def check_outputs(command: Any, photos: Iterable[str] = ()) -> None:
    """No result may replace an input, a photo, another result, or a part of the run or the data."""
    from data_pipeline.sources.photo_folder import SUFFIXES
    from data_pipeline.store.manifest import DATA

    given = vars(command) | (vars(command.options) if hasattr(command, "options") else {})
    paths = [(name, x.resolve()) for name, x in given.items() if isinstance(x, Path)]
    outputs = [(name, path) for name, path in paths if name in ("out", "html")]
    prepared = DATA.read(command.data).remembered.inputs if outputs else []
    inputs = [("a photo", Path(x).resolve()) for x in photos] + [
        ("input to prepare", Path(x)) for x in prepared
    ]
    for name, output in outputs:
        if (suffix := output.suffix.casefold()) in (".tsv", ".xlsx", ".xls", ".gz", *SUFFIXES):
            raise InputError(
                output, "this format is not written", "use .jsonl, .csv, .parquet or .html"
            )
        for other, path in paths + inputs:
            is_source = other == "input to prepare"
            is_part = (
                path in output.parents
                and output.exists()
                and (
                    suffix not in RESULT_SUFFIXES
                    or (is_source and output.name in ("catalog.csv", "outfits.csv"))
                )
            )
            if (
                other != name
                and (name, other) != ("out", "previous")
                and (path == output or is_part)
            ):
                problem = f"--{name} would overwrite what is given as {other}"
                raise InputError(getattr(command, name), problem, "choose another name")


def publish(
    results: Iterable[Any],
    line: type,
    out: Path | None,
    html: Path | None,
    title: str,
    stylist: "Stylist",
) -> None:
    """Writes each result's line, and a page of the first ones if that is asked for."""
    from data_pipeline.io.files import replacing
    from data_pipeline.io.results import write_results
    from uscm_jax.pages import cards

    shown: list[Any] = []
    total = 0

    def records() -> Iterator[Any]:
        nonlocal total
        for result in results:
            total += 1
            if html and total <= cards.MOST_CARDS:
                shown.append(result)
            yield result.to_json()

    with replacing(html) if html else contextlib.nullcontext() as page:
        write_results(records(), line, out)
        if page:
            cards.write(page, title, shown, total, stylist.standard)
