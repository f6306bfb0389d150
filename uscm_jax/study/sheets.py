"""A study's cases as pictures, for a judge who sees nothing else."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.photos import open_photo
from data_pipeline.io.files import replacing
from uscm_jax.study.cases import LETTERS, Case

WIDTH, HEIGHT, MARGIN, GAP = 104, 140, 64, 18
CASES_ON_A_SHEET, COLUMNS = 8, 2


def write_sheets(cases: Sequence[Case], catalog: Catalog, folder: Path) -> None:
    font = ImageFont.load_default(22)
    for first in range(0, len(cases), CASES_ON_A_SHEET):
        some = cases[first : first + CASES_ON_A_SHEET]
        across = MARGIN + WIDTH * max(len(look) for case in some for look in case.looks) + GAP
        down = HEIGHT * len(some[0].looks) + GAP
        sheet = Image.new("RGB", (COLUMNS * across, -(-len(some) // COLUMNS) * down), "white")
        pen = ImageDraw.Draw(sheet)
        for at, case in enumerate(some):
            left, top = at % COLUMNS * across, at // COLUMNS * down + GAP // 2
            pen.rectangle(
                (left, top - 5, left + across - GAP // 2, top + down - GAP + 5),
                outline="black",
                width=2,
            )
            for place, look in enumerate(case.looks):
                pen.text(
                    (left + 6, top + HEIGHT * place + 55),
                    f"{first + at + 1}{LETTERS[place]}",
                    "black",
                    font,
                )
                for column, row in enumerate(catalog.rows_of(look, "study")):
                    photo = open_photo(catalog.photo(row), 2 * HEIGHT)
                    photo.thumbnail((WIDTH - 2, HEIGHT - 2))
                    sheet.paste(photo, (left + MARGIN + WIDTH * column, top + HEIGHT * place))
        with replacing(folder / f"sheet-{first // CASES_ON_A_SHEET + 1:03d}.png", "wb") as file:
            sheet.save(file, "PNG")
