"""Measures and their intervals. In each ranking, a tie earns its fair share."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import NotRequired, TypedDict

import numpy as np
from jaxtyping import Float, Shaped
from scipy import stats
from scipy.spatial.distance import jensenshannon

RESAMPLES = 1000


class Estimate(TypedDict):
    value: float
    low: NotRequired[float]  # the ends of its 95% interval
    high: NotRequired[float]
    seeds: NotRequired[list["Estimate"]]  # of each training seed, where it is their mean


Row = dict[str, Estimate | None]  # by measure; None where there is nothing to measure


def auc(scores: Float[np.ndarray, "C"], labels: Shaped[np.ndarray, "C"]) -> float:
    """The chance that a real outfit outscores a negative."""
    real, negative = np.float64(scores[labels == 1]), np.float64(scores[labels == 0])
    if not real.size or not negative.size:
        return np.nan
    wins = stats.mannwhitneyu(real, negative, method="asymptotic").statistic
    return float(wins / real.size / negative.size)


def hits(scores: np.ndarray, answers: np.ndarray, top: int = 1) -> np.ndarray:
    """[Q] the chance that each answer [Q] is among the `top` of its row of scores [Q, C]."""
    right = np.take_along_axis(scores, answers[:, None], axis=1)
    return np.clip((top - (scores > right).sum(1)) / (scores == right).sum(1), 0, 1)


def jsd(counts: Shaped[np.ndarray, "C"], others: Shaped[np.ndarray, "C"]) -> float:
    """The Jensen-Shannon divergence of two histograms, in bits."""
    return float(jensenshannon(counts, others, base=2) ** 2)


def estimate(measure: Callable[[np.ndarray], float], count: int) -> Estimate:
    """A measure of `count` independent things, given their indices, with its 95% interval.

    The bootstrap's percentiles are centred on the measure, since repeats in a resample bias
    measures such as coverage.
    """
    value = measure(np.arange(count))
    options = {"method": "percentile", "vectorized": False}
    resampled = [value]
    if count > 1:
        with warnings.catch_warnings(action="ignore"):  # a resample may lack one of two labels
            found = stats.bootstrap(
                [np.arange(count)], measure, n_resamples=RESAMPLES, rng=0, **options
            )
        resampled = found.bootstrap_distribution
    low, middle, high = np.nanquantile(resampled, [0.025, 0.5, 0.975])
    value, least, most = (round(float(value + end - middle), 5) for end in (middle, low, high))
    return Estimate(value=value, low=least, high=most)


def over_seeds(rows: Sequence[Row]) -> Row:
    """The mean of one row for each training seed, all measured on the same questions."""
    found = {name: [figure for row in rows if (figure := row[name])] for name in rows[0]}
    return {name: _joined(figures) if figures else None for name, figures in found.items()}


def lead(one: Estimate, other: Estimate) -> Estimate:
    """Their difference, seed by seed, so that the luck of a run that both share cancels."""
    seeds = one.get("seeds", [one]), other.get("seeds", [other])
    pairs = zip(*seeds, strict=True) if len(seeds[0]) == len(seeds[1]) else [(one, other)]
    return _joined(
        [_around(x["value"] - y["value"], math.hypot(margin(x), margin(y))) for x, y in pairs]
    )


def margin(figure: Estimate) -> float:
    """Half the width of its interval."""
    return (figure.get("high", 0) - figure.get("low", 0)) / 2


def mean(values: np.ndarray, clusters: np.ndarray | None = None) -> Estimate | None:
    """The mean of values [Q]. Those of one cluster [Q], such as an outfit, are resampled as one."""
    if not len(values):
        return None
    cluster = np.unique(np.arange(len(values)) if clusters is None else clusters, False, True)[1]
    sums, counts = np.bincount(cluster, values), np.bincount(cluster)
    return estimate(lambda drawn: sums[drawn].sum() / counts[drawn].sum(), len(sums))


def _joined(figures: list[Estimate]) -> Estimate:
    """Their mean. Its interval joins the luck of the questions with Student's over the seeds."""
    values = [figure["value"] for figure in figures]
    luck = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else 0
    reach = math.hypot(luck, np.mean([margin(figure) for figure in figures]))
    return _around(float(np.mean(values)), reach) | {"seeds": figures}


def _around(value: float, reach: float) -> Estimate:
    return Estimate(value=value, low=value - reach, high=value + reach)
