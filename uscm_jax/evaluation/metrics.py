"""Measures of ranking. In each, a tie earns its fair share."""

import numpy as np


def auc(scores: np.ndarray, labels: np.ndarray) -> float:
    """The chance that a real outfit outscores a spoiled one."""
    spoiled, real = np.sort(scores[labels == 0]), scores[labels == 1]
    beaten = np.searchsorted(spoiled, real, "left") + np.searchsorted(spoiled, real, "right")
    return float(beaten.mean() / 2 / len(spoiled))


def hits(scores: np.ndarray, answers: np.ndarray, top: int = 1) -> np.ndarray:
    """[Q] the chance that each answer [Q] is among the `top` of its row of scores [Q, C]."""
    right = np.take_along_axis(scores, answers[:, None], axis=1)
    return np.clip((top - (scores > right).sum(1)) / (scores == right).sum(1), 0, 1)
