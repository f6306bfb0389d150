"""One attempt at a look, and the chance in it."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

SHAKE = 0.5  # the length of the noise on a first retry's intents, which have length 1


class Attempt(NamedTuple):
    seed: Sequence[str]
    number: int = 0  # 0 is the search's best, and the others are sampled
    kept: tuple[int, ...] = ()  # in a repair: the added pieces that stay,
    size: int = 0  # how large the look was,
    emptied: tuple[int, ...] = ()  # and the places of those that left
    retry: int = 0  # of a look that was weak


def seed_keys(
    random_seed: int, seeds: Sequence[Sequence[str]], numbers: Sequence[int]
) -> Int[np.ndarray, "B 2"]:
    """Key data made from each seed's ids, so that a look ignores its place in the job.

    A first attempt ignores the `random_seed` too.
    """
    each = zip(seeds, numbers, strict=True)
    texts = (json.dumps([number and random_seed, sorted(ids), number]) for ids, number in each)
    digests = b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts)
    return np.frombuffer(digests, "<u4").reshape(-1, 2)


def intent_noise(
    whim: float, retries: Int[np.ndarray, "B"], keys: Int[np.ndarray, "B 2"], width: int
) -> Float[np.ndarray, "B D"]:
    """Sampling only chooses among a few candidates. Later attempts are offered other ones."""
    spreads = np.sqrt((whim**2 + SHAKE**2 * retries) / width)
    noise = np.zeros((len(keys), width), np.float32)
    for row in np.flatnonzero(spreads):
        noise[row] = np.random.default_rng(keys[row]).normal(0, spreads[row], width)
    return noise
