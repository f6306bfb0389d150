"""Where catalogues and outfits come from: one module for each layout."""

from collections.abc import Mapping
from pathlib import Path

from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.tables import plain
from data_pipeline.sources import (
    export,
    ifashion,
    maryland,
    outfit_table,
    photo_folder,
    polyvore_outfits,
    polyvore_t,
    polyvore_u,
)
from data_pipeline.sources.base import Source

__all__ = ["Source", "read_source"]

LAYOUTS = (polyvore_outfits, polyvore_t, maryland, ifashion, polyvore_u, photo_folder)


def read_source(
    path: Path,
    outfits: Path | None,
    renames: Mapping[str, str],
    bad: BadRows,
) -> Source:
    """Reads a catalogue table, or a folder of any known layout, and perhaps an outfit table."""
    renames = {plain(ours): theirs for ours, theirs in renames.items()}
    if path.is_dir() and (path / "catalog.csv").exists():
        own = path / "outfits.csv"
        path = path / "catalog.csv"
        outfits = outfits or (own if own.exists() else None)
    if path.is_dir():
        layout = next(layout for layout in LAYOUTS if layout.is_here(path))
        try:
            source = layout.read(path.absolute(), bad)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            problem = f"this is not laid out as {layout.NAME} is ({error!r:.80})"
            raise InputError(path, problem, "check the download") from error
    else:
        source = export.read(
            path,
            {x: y for x, y in renames.items() if x not in (*outfit_table.COLUMNS, "order_id")},
            bad,
        )
    if outfits:
        source = outfit_table.with_outfits(source, outfits, renames, bad)
    return source
