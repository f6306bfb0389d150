"""The average photo of each category in a catalogue, so that what is left is an item's own look.

A shop may photograph in two ways, as in two seasons. Each way then has its own centres.
Axes: N items, F features, C categories, 2 photo styles.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from data_pipeline.catalog.categories import CATEGORIES

MOST_SAMPLES = 20_000
BORROWED = 2.0  # items' worth of a wider mean, so that a category of three keeps its variety
STEADY = 0.03  # a centre stays until it is off by this share of the variance
# Two photo styles show as one axis far longer than the next, with two clusters on it.
FEWEST_FOR_STYLES, LEAD, SEPARATION = 200, 2.5, 0.72


class Centres(NamedTuple):
    categories: Float[np.ndarray, "C F"]
    styles: Float[np.ndarray, "2 C F"]  # the same twice, where there is one style
    axis: Float[np.ndarray, "F"]  # zero where there is one style
    threshold: Float[np.ndarray, "1"]

    @classmethod
    def fit(
        cls,
        features: Float[np.ndarray, "N F"],
        categories: Int[np.ndarray, "N"],
        earlier: "Centres | None" = None,
    ) -> Self:
        """Keeps what is still about right of the `earlier`, so that scores hold between nights."""
        rows = np.random.default_rng(0).permutation(len(features))[:MOST_SAMPLES]
        x = unit_rows(features[np.sort(rows)])
        categories = categories[np.sort(rows)]
        x, categories = x[x.any(1)], categories[x.any(1)]
        means = _means(x, categories, x.mean(0))
        rest = x - means[categories]
        tolerance = STEADY * np.square(rest).sum(1).mean()

        def steadied(new: np.ndarray, old: np.ndarray) -> np.ndarray:
            return np.where(np.square(new - old).sum(-1, keepdims=True) <= tolerance, old, new)

        axis, threshold = _style_axis(rest, lenient=bool(earlier and earlier.axis.any()))
        if earlier is not None and abs(axis @ earlier.axis) > 0.9:
            axis, threshold = earlier.axis, earlier.threshold
        means = means if earlier is None else steadied(means, earlier.categories)
        style = (x - means[categories]) @ axis > threshold
        styles = np.stack([means, means])
        for number, own in enumerate(
            [~style, style] if axis.any() and 0 < style.mean() < 1 else []
        ):
            shift = (x[own] - means[categories[own]]).mean(0)
            styles[number] = _means(x[own], categories[own], means + shift)
        styles = styles if earlier is None else steadied(styles, earlier.styles)
        return cls(*(np.asarray(each, np.float32) for each in (means, styles, axis, threshold)))

    @classmethod
    def from_array(cls, rows: Float[np.ndarray, "_ F"]) -> Self:
        means = np.array(rows[:-2]).reshape(3, len(CATEGORIES), -1)
        return cls(means[0], means[1:], np.array(rows[-2]), np.array(rows[-1, :1]))

    def as_array(self) -> Float[np.ndarray, "_ F"]:
        return np.vstack(
            [self.categories, *self.styles, self.axis, np.full_like(self.axis, self.threshold[0])]
        )

    def subtract(
        self, features: Float[np.ndarray, "N F"], categories: Int[np.ndarray, "N"]
    ) -> Float[np.ndarray, "N F"]:
        x = unit_rows(features)
        style = (x - self.categories[categories]) @ self.axis > self.threshold
        return x - self.styles[style.astype(int), categories]


@dataclass(frozen=True)
class Centred:
    """Features less their centres, as a float32 array [N, F] that is computed when indexed."""

    values: Float[np.ndarray, "N F"]
    categories: Int[np.ndarray, "N"]
    centres: Centres

    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Float[np.ndarray, "R F"]:
        return self.centres.subtract(self.values[rows], self.categories[rows])

    def take(self, rows: Int[np.ndarray, "R"], axis: int = 0) -> Float[np.ndarray, "R F"]:
        return self[rows]


def unit_rows(features: Float[np.ndarray, "N F"]) -> Float[np.ndarray, "N F"]:
    """In float32. A row of zeros, which a product without a photo has, stays so."""
    x = np.asarray(features, np.float32)
    return x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-12)


def _means(
    x: Float[np.ndarray, "N F"], categories: Int[np.ndarray, "N"], wider: np.ndarray
) -> Float[np.ndarray, "C F"]:
    members = np.equal.outer(np.arange(len(CATEGORIES)), categories).astype(np.float32)
    return (members @ x + BORROWED * wider) / (members.sum(1, keepdims=True) + BORROWED)


def _style_axis(rest: Float[np.ndarray, "N F"], lenient: bool) -> tuple[np.ndarray, np.ndarray]:
    """The axis that parts two photo styles and the point on it between them, or zeros.

    Styles that were found before are given up only when they have clearly gone.
    """
    from scipy.sparse.linalg import svds

    nothing = (np.zeros(rest.shape[1]), np.zeros(1))
    slack = 0.9 if lenient else 1
    if len(rest) < FEWEST_FOR_STYLES or rest.shape[1] < 8 or rest.std() < 1e-3:
        return nothing
    _, (second, first), (_, axis) = svds(rest, 2, rng=0)
    along = np.sort(rest @ axis)
    below = np.arange(1, len(along))
    between = np.cumsum(along - along.mean())[:-1] ** 2 / (below * below[::-1])  # Otsu's criterion
    if first**2 < slack * LEAD * second**2 or between.max() < slack * SEPARATION * along.var():
        return nothing
    return axis, along[between.argmax(), None]
