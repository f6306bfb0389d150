"""Several different looks for one seed, from a bounded number of attempts."""

from collections.abc import Callable, Iterable, Sequence

from uscm_jax.generation.looks import Look

ATTEMPTS_PER_LOOK = 4
TEMPERATURE = 0.25  # of the softmax over visits, as a share of the simulations

Attempt = tuple[int, int]  # a seed, and which of its attempts this is


def different_looks(
    attempt: Callable[[Sequence[Attempt]], Iterable[Look]],
    seeds: range,
    wanted: int,
    keep: Callable[[Look], None],
) -> list[list[Look]]:
    """Up to `wanted` different looks for each seed, or its one failed look.

    A seed gets the first different ones among its numbered attempts, whatever its neighbours do.
    `keep` hears of each before the next attempt is taken.
    """
    found: dict[int, dict[frozenset[str], Look]] = {seed: {} for seed in seeds}
    tried, most = dict.fromkeys(seeds, 0), ATTEMPTS_PER_LOOK * wanted
    failed: dict[int, Look] = {}
    while due := [
        (seed, number)
        for seed in seeds
        if seed not in failed
        for number in range(tried[seed], min(most, tried[seed] + wanted - len(found[seed])))
    ]:
        for (seed, _), look in zip(due, attempt(due), strict=True):
            tried[seed] += 1
            if not look.is_ok:
                failed[seed] = look
            elif found[seed].setdefault(frozenset(look.items), look) is look:
                keep(look)
    return [list(found[seed].values()) or [failed[seed]] for seed in seeds]
