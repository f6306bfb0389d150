"""Measures and their intervals. In each ranking, a tie earns its fair share."""

from collections.abc import Callable

import numpy as np

RESAMPLES = 1000

Estimate = dict[str, float]  # value, and the low and high ends of its interval
Row = dict[str, Estimate | None]  # by measure; None where there is nothing to measure


def auc(scores: np.ndarray, labels: np.ndarray) -> float:
    """The chance that a real outfit outscores a spoiled one."""
    spoiled, real = np.sort(scores[labels == 0]), scores[labels == 1]
    if not len(spoiled) or not len(real):
        return np.nan
    beaten = np.searchsorted(spoiled, real, "left") + np.searchsorted(spoiled, real, "right")
    return float(beaten.mean() / 2 / len(spoiled))


def hits(scores: np.ndarray, answers: np.ndarray, top: int = 1) -> np.ndarray:
    """[Q] the chance that each answer [Q] is among the `top` of its row of scores [Q, C]."""
    right = np.take_along_axis(scores, answers[:, None], axis=1)
    return np.clip((top - (scores > right).sum(1)) / (scores == right).sum(1), 0, 1)


def jsd(counts: np.ndarray, others: np.ndarray) -> float:
    """The Jensen-Shannon divergence of two histograms, in bits: the square of SciPy's distance."""
    both = np.stack([counts / counts.sum(), others / others.sum()])
    ratios = np.divide(both, both.mean(0), out=np.ones_like(both), where=both > 0)
    return float((both * np.log2(ratios)).sum() / 2)


def estimate(measure: Callable[[np.ndarray], float], count: int) -> Estimate:
    """A measure of `count` independent things, given their indices, with its 95% interval.

    The bootstrap's percentiles are centred on the measure, since repeats in a resample bias
    measures such as coverage.
    """
    rng, value = np.random.default_rng(0), measure(np.arange(count))
    resampled = [measure(rng.integers(count, size=count)) for _ in range(RESAMPLES)]
    low, middle, high = np.nanquantile(resampled, [0.025, 0.5, 0.975])
    ends = {"value": value, "low": value + low - middle, "high": value + high - middle}
    return {name: round(float(number), 5) for name, number in ends.items()}


def mean(values: np.ndarray, clusters: np.ndarray | None = None) -> Estimate | None:
    """The mean of values [Q]. Those of one cluster [Q], such as an outfit, are resampled as one."""
    if not len(values):
        return None
    cluster = np.unique(np.arange(len(values)) if clusters is None else clusters, False, True)[1]
    sums, counts = np.bincount(cluster, values), np.bincount(cluster)
    return estimate(lambda drawn: sums[drawn].sum() / counts[drawn].sum(), len(sums))
