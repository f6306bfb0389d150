"""Flat drawings of garments, as product photos for the synthetic wardrobe.

Shapes live on a 100 x 100 canvas, as strings of `x,y` points.
"""

from typing import NamedTuple

from PIL import Image, ImageDraw

CANVAS = 320  # drawn at twice the saved size, for smooth edges
Colour = tuple[int, int, int]


class Shape(NamedTuple):
    outline: str
    seams: tuple[str, ...] = ()
    mirrored: bool = True  # points give the left half, from the centre line and back to it


_JACKET = "50,22 42,12 27,17 13,72 22,74 30,38 29,"
_SLEEVES = "50,22 42,16 27,21 10,70 19,73 31,42 31,82 50,82"
SHAPES = {
    "t-shirt": Shape("50,27 40,20 26,24 12,42 23,49 30,40 30,82 50,82", ("38,21 50,30",)),
    "sweater": Shape(_SLEEVES, ("31,77 50,77", "12,65 21,68", "40,17 50,26")),
    "shirt": Shape(_SLEEVES, ("50,22 50,82", "42,16 39,28 50,23", "35,38 44,38 44,46 35,46 35,38")),
    "blouse": Shape("50,36 41,18 28,22 16,52 27,55 33,42 35,62 28,82 50,84", ("35,62 50,63",)),
    "jeans": Shape("50,10 35,10 31,40 33,92 45,92 50,40", ("34,16 50,16", "42,16 40,24 33,26")),
    "shorts": Shape("50,28 31,28 22,68 45,72 50,50", ("30,34 50,34", "23,63 46,67")),
    "trousers": Shape("50,8 37,8 32,34 25,93 47,93 50,36", ("36,14 50,14", "42,14 36,93")),
    "skirt": Shape("50,18 37,18 20,82 50,86", ("36,24 50,24", "41,24 31,83", "47,24 44,85")),
    "sundress": Shape("50,26 42,22 41,10 38,10 36,28 39,42 22,80 50,84", ("39,42 50,43",)),
    "gown": Shape("50,20 42,6 35,8 37,24 41,36 35,54 28,95 50,96", ("41,36 50,38", "45,38 41,95")),
    "parka": Shape(
        "50,4 42,6 38,17 27,20 12,70 22,73 30,42 28,84 50,84",
        ("50,24 50,84", "38,17 50,24", "33,60 45,60 45,72 33,72 33,60"),
    ),
    "blazer": Shape(
        _JACKET + "80 50,82", ("42,12 36,30 50,56 50,82", "42,12 50,46", "33,64 43,64")
    ),
    "coat": Shape(
        _JACKET + "56 25,95 50,95", ("42,12 35,26 50,42 50,95", "29,52 50,52", "29,57 50,57")
    ),
    "trainers": Shape(
        "10,40 22,44 34,36 58,52 84,57 91,64 90,72 9,72",
        ("9,65 91,65", "36,46 42,41", "43,51 49,46", "50,55 55,50"),
        False,
    ),
    "boots": Shape(
        "24,16 52,16 53,54 82,66 86,82 42,82 40,78 38,82 22,82",
        ("23,75 85,75", "24,24 52,24"),
        False,
    ),
    "heels": Shape("18,24 36,42 58,64 72,62 92,76 56,78 28,50 22,50 21,78 17,78 12,38", (), False),
    "loafers": Shape(
        "10,48 36,53 48,44 72,55 92,62 91,68 36,68 30,66 30,71 10,71", ("44,48 50,59 60,50",), False
    ),
    "tote": Shape("50,38 20,38 26,86 50,86", ("36,46 37,24 43,15 50,13",)),
    "backpack": Shape(
        "50,18 36,20 27,34 24,82 30,88 50,88", ("50,58 34,58 34,80 50,80", "43,19 44,10 50,9")
    ),
    "clutch": Shape("50,34 14,34 14,70 50,70", ("14,35 50,57", "50,54 47,57 50,61")),
    "cap": Shape("14,62 17,44 30,32 48,32 60,44 63,56 92,66 62,66", ("40,32 44,62 63,57",), False),
    "fedora": Shape("50,34 36,28 29,56 6,60 16,69 50,72", ("30,50 50,53", "29,58 50,61")),
    "scarf": Shape("50,10 36,14 31,28 40,40 33,90 47,90 50,42", ("50,32 41,26 43,19 50,17",)),
    "sunglasses": Shape("50,44 44,39 10,38 13,56 22,63 38,61 46,48 50,48", ("10,39 5,32",)),
    "necklace": Shape("50,58 39,72 50,90", ("50,58 33,46 24,28 26,10",)),
    "earrings": Shape("30,38 18,62 22,74 30,78 38,74 42,62 30,38", ("30,38 30,26 25,22 22,28",)),
}


def draw_garment(kind: str, colour: Colour, pattern: str, stretch: float) -> Image.Image:
    """A garment on white. `pattern` is plain, striped or dotted; `stretch` scales its width."""
    shape = SHAPES[kind]

    def sides(points: str) -> list[list[tuple[float, float]]]:
        pairs = [tuple(map(int, point.split(","))) for point in points.split()]
        return [
            [((50 + side * (x - 50) * stretch) * CANVAS / 100, y * CANVAS / 100) for x, y in pairs]
            for side in ((1, -1) if shape.mirrored else (1,))
        ]

    photo, mask = Image.new("RGB", (CANVAS, CANVAS), "white"), Image.new("L", (CANVAS, CANVAS))
    for side in sides(shape.outline):
        ImageDraw.Draw(mask).polygon(side, fill=255)
    photo.paste(_fabric(colour, pattern), mask=mask)
    ink = (95, 95, 100) if sum(colour) < 200 else tuple(int(0.55 * level) for level in colour)
    edge = shape.outline if shape.mirrored else f"{shape.outline} {shape.outline.split()[0]}"
    for line in (edge, *shape.seams):
        for side in sides(line):
            ImageDraw.Draw(photo).line(side, fill=ink, width=3, joint="curve")
    return photo.reduce(2)


def _fabric(colour: Colour, pattern: str) -> Image.Image:
    fabric = Image.new("RGB", (CANVAS, CANVAS), colour)
    pen = ImageDraw.Draw(fabric)
    contrast = (70, 70, 75) if sum(colour) > 600 else (250, 248, 242)
    for y in range(0, CANVAS, 24):
        if pattern == "striped":
            pen.rectangle((0, y, CANVAS, y + 6), fill=contrast)
        elif pattern == "dotted":
            for x in range(y % 48 // 2, CANVAS, 24):
                pen.circle((x, y), 4, fill=contrast)
    return fabric
