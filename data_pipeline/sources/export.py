"""A shop's own export, of any platform, as a table in our columns with a row for each variant."""

import dataclasses
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from data_pipeline.catalog.cells import read_stock
from data_pipeline.catalog.columns import HIDDEN
from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.tables import Missing, plain, read_columns
from data_pipeline.sources import parents
from data_pipeline.sources.base import SALE, Source
from data_pipeline.sources.platforms import Platform

FIELD = re.compile(r"\{([^{}]+)\}")
STOCK_HEADER = re.compile(r"stock(?!ist|ing)|invent|availab|qty|quantit|on_?hand|lager|disponib")
NOT_STOCK_HEADER = re.compile(
    r"date|from|size|colou?r|photo|order|min|max|pack|unit(?!s)|polic|track|locat|code"
)
CATEGORY_HEADER = re.compile(r"categor|(product|article)_?type|family")
WORKING_COLUMNS = ("parent_image", "children", "attributes", "translation", "stock", "sold_out")

log = logging.getLogger(__name__)


def read(path: Path, renames: Mapping[str, str], bad: BadRows) -> Source:
    """`renames` maps our columns to headers, to templates such as {id}.jpg, or to nothing."""
    table = read_columns(path, lambda header: _missing(header, renames), bad)
    theirs, rows = table.columns, len(table.lines)
    platform = Platform.of(theirs)
    sources = _sources(platform, theirs, renames)
    ours = {name: _first_filled([theirs[x] for x in names]) for name, names in sources.items()}
    if platform.no_photo and "image" in sources:
        cells = ([x * (x != platform.no_photo) for x in theirs[name]] for name in sources["image"])
        ours["image"] = _first_filled(list(cells))
    for name in ("gender", "age_group") if "attributes" in ours else ():
        pattern = re.compile(rf'(?:^|,){name}="?([^,"]*)|$')
        ours.setdefault(name, [pattern.findall(cell)[0] for cell in ours["attributes"]])
    if "stock" in sources:
        ours["stock"] = list(
            map(_agreed_stock, zip(*(theirs[x] for x in sources["stock"]), strict=True))
        )
    for name, given in renames.items():
        if given:
            ours["stock" if name == "in_stock" else name] = _filled_in(given, ours | theirs)
    if platform.name != "plain":
        log.info("Reading %s as a %s export", path, platform.name)

    def marked(what: str) -> list[bool]:
        return platform.rows_that_are(what, theirs, rows).tolist()

    if stock := _stock(ours, marked("untracked")):
        ours["in_stock"] = stock
    elif "in_stock" not in renames:
        _ask_about_stock(path, platform, theirs)
    for name in ("image", "parent_image"):
        if name in ours:
            ours[name] = [_first_photo(cell, platform) for cell in ours[name]]
    ours[HIDDEN] = ["yes" * hidden for hidden in marked("hidden")]
    unmapped = {name for name, given in renames.items() if not given}
    columns = {name: cells for name, cells in theirs.items() if name not in unmapped} | ours
    lines = (
        parents.resolve(platform, columns, table.lines, marked)
        if platform.parent_rows
        else table.lines
    )
    columns |= {f"our {name}": columns[name] for name in SALE if name in ours}
    columns = {
        name: x
        for name, x in columns.items()
        if name in theirs or name not in (*WORKING_COLUMNS, *SALE)
    }
    used = {*sources.get("category", [])[:1], plain(renames.get("category", ""))}
    clues = [
        name for name in theirs if CATEGORY_HEADER.search(name) and name not in {*used, "category"}
    ]
    return Source(
        dataclasses.replace(table, columns=columns, lines=lines),
        path.parent,
        category_columns=sorted(clues, key=lambda name: -len(set(columns[name]))),
        is_table=True,
        has_parents=bool(platform.parent_rows),
    )


def _sources(
    platform: Platform, header: Sequence[str] | Mapping[str, object], renames: Mapping[str, str]
) -> dict[str, list[str]]:
    replaced = {*renames, *(["stock", "sold_out"] if "in_stock" in renames else [])}
    replaced |= {"parent_image"} if "image" in renames else set()
    return {ours: names for ours, names in platform.sources(header).items() if ours not in replaced}


def _missing(header: Sequence[str], renames: Mapping[str, str]) -> Missing:
    platform = Platform.of(header)
    known = {*header, *platform.sources(header)}
    missing = [
        (ours, name)
        for ours, given in renames.items()
        for name in map(plain, FIELD.findall(given) or [given] * bool(given))
        if name not in (known if FIELD.search(given) else header)
    ]
    given = {*_sources(platform, header, renames), *(name for name in renames if renames[name])}
    needed = [] if platform.parent_rows else ["id", "image"]
    return missing + [(ours, ours) for ours in needed if ours not in given]


def _filled_in(given: str, columns: Mapping[str, list[str]]) -> list[str]:
    """A column, or a template. That gives nothing in a row that lacks one of its cells."""
    if not (names := FIELD.findall(given)):
        return columns[plain(given)]
    form = FIELD.sub("%s", given.replace("%", "%%"))
    rows = zip(*(columns[plain(name)] for name in names), strict=True)
    return [form % cells if all(cells) else "" for cells in rows]


def _first_filled(columns: Sequence[list[str]]) -> list[str]:
    if len(columns) == 1:
        return list(columns[0])
    return [next(filter(None, cells), "") for cells in zip(*columns, strict=True)]


def _first_photo(cell: str, platform: Platform) -> str:
    """Addresses and file names may hold commas too, so a list parts only after a whole one."""
    first = re.split(
        r"(?i)(?<=\.(?:jpg|png|gif|bmp|tif))\s*[,;|\n]|(?<=\.(?:jpeg|webp|avif|tiff))\s*[,;|\n]|\s*[,;|\s]\s*(?=https?://)",
        cell,
        maxsplit=1,
    )[0]
    if platform.bare_photos and re.fullmatch(platform.bare_photos[0], first):
        return platform.bare_photos[1] + first.partition(";")[0]
    return f"https:{first}" if re.match(r"//[\w-]+\.[\w.-]+/", first) else first


def _says_yes(cell: str) -> bool | None:
    try:
        return read_stock(cell) == "true"
    except ValueError:
        return None


def _agreed_stock(cells: Sequence[str]) -> str:
    """The first filled cell that does not say yes, if there is one."""
    filled = [cell for cell in cells if cell]
    return next((cell for cell in filled[:-1] if not _says_yes(cell)), filled[-1] if filled else "")


def _stock(ours: Mapping[str, list[str]], untracked: Sequence[bool]) -> list[str] | None:
    if "stock" in ours:
        return [
            "true" if free else cell for cell, free in zip(ours["stock"], untracked, strict=True)
        ]
    opposite = {True: "false", False: "true", None: ""}
    return [opposite[_says_yes(cell)] for cell in ours.get("sold_out", [])] or None


def _ask_about_stock(path: Path, platform: Platform, header: Mapping[str, object]) -> None:
    """Ignoring such a column would put sold-out products into looks."""
    if platform.parent_rows:
        log.warning("The export has no stock column, so every product counts as in stock")
    elif alike := [x for x in header if STOCK_HEADER.search(x) and not NOT_STOCK_HEADER.search(x)]:
        remedy = f"give --column in_stock={alike[0]}, or in_stock= if it does not"
        raise InputError(path, f"the column {alike[0]!r} may tell the stock", remedy)
