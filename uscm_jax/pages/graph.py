"""The layout of a diagnosis: photos on a circle, joined by edges, as in the MCN paper."""

import math
from typing import Any, NamedTuple

MARKED = 3
SIZE = 100  # of the drawing's side
STAGE_NAMES = ["1: colour, texture", "2: colour, texture", "3: shape, style", "4: shape, style"]

Point = tuple[float, float]


class Edge(NamedTuple):
    start: Point
    end: Point
    blame: float
    marked: bool


class Panel(NamedTuple):
    title: str
    places: dict[str, Point]
    photo: float  # the side of a photo
    edges: list[Edge]


def panels(diagnosis: Any) -> list[Panel]:
    """The whole first, then each layer if there are several. Each scores its three worst edges."""
    count = len(diagnosis.items)
    photo = min(26.0, 190 / (count + 1.5))
    radius, places = (SIZE - photo) / 2, {}
    for number, item in enumerate(diagnosis.items):
        angle = 2 * math.pi * number / count
        x, y = SIZE / 2 + radius * math.sin(angle), SIZE / 2 - radius * math.cos(angle)
        places[item] = round(x, 1), round(y, 1)

    def panel(title: str, blames: list[float]) -> Panel:
        worst = sorted(range(len(blames)), key=lambda at: -blames[at])[: min(MARKED, count - 1)]
        edges = [
            Edge(places[pair.items[0]], places[pair.items[1]], blames[at], at in worst)
            for at, pair in enumerate(diagnosis.pairs)
        ]
        return Panel(title, places, round(photo, 1), sorted(edges, key=lambda edge: edge.marked))

    layers = [list(layer) for layer in zip(*(pair.layers for pair in diagnosis.pairs), strict=True)]
    parts = zip(STAGE_NAMES[-len(layers) :], layers, strict=True) if len(layers) > 1 else ()
    whole = panel("", [pair.blame for pair in diagnosis.pairs])
    return [whole, *(panel(title, blames) for title, blames in parts)]
