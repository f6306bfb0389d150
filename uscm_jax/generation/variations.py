"""Several different looks for one seed, from a bounded number of attempts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from uscm_jax.generation.growing import Attempt
from uscm_jax.generation.looks import Look
from uscm_jax.generation.resemblance import Resemblance
from uscm_jax.rules.status import Status

ATTEMPTS_PER_LOOK = 5
SPARE_ATTEMPTS = 10  # for a seed whose look is like a rejected one


@dataclass
class Slate:
    """One seed's looks so far."""

    seed: Sequence[str]
    looks: list[Look] = field(default_factory=list)
    repairs: list[Attempt] = field(default_factory=list)
    failure: Look | None = None  # why there are no more
    tried: int = 0
    spare: int = 0

    def is_open(self, wanted: int) -> bool:
        return len(self.looks) < wanted and self.failure is None

    def next_attempts(self, wanted: int) -> Iterator[Attempt]:
        missing = wanted - len(self.looks)
        if self.repairs:
            yield from self.repairs[:missing]
            del self.repairs[:missing]
            return
        numbers = range(self.tried, ATTEMPTS_PER_LOOK * wanted + self.spare)[:missing]
        self.tried += len(numbers)
        yield from (Attempt(self.seed, number) for number in numbers)

    def takes(self, attempt: Attempt, look: Look, resemblance: Resemblance) -> bool:
        """A weak look is kept only as the search's best for a seed that has no other."""
        if self.failure or (attempt.size and not look.is_ok):
            return False
        if not look.is_whole:
            self.failure = look
        elif resemblance.is_rejected(look):
            self.spare = SPARE_ATTEMPTS
        elif (look.is_ok or not (self.looks or attempt.number)) and all(
            resemblance.differ(look, other) for other in self.looks
        ):
            self.looks.append(look)
            self.failure = None if look.is_ok else look
            return True
        return False

    def lines(self, wanted: int) -> list[Look]:
        if not self.looks:
            return [self.failure or Look.none(self.seed, *Status.ALL_REJECTED.told())]
        if len(self.looks) == wanted or not self.looks[0].is_ok:
            return self.looks
        status = Status.TOO_FEW_LOOKS.told(found=len(self.looks), wanted=wanted)
        return [*self.looks, Look.none(self.seed, *status)]


def fill(
    slates: Sequence[Slate],
    wanted: int,
    attempt: Callable[[Sequence[Attempt]], Iterable[Look]],
    resemblance: Resemblance,
    keep: Callable[[Look], None],
) -> None:
    """A seed gets the first different looks among its attempts, whatever its neighbours do.

    `keep` hears of each before the next attempt is taken.
    """
    while due := [
        (x, each) for x in slates if x.is_open(wanted) for each in x.next_attempts(wanted)
    ]:
        for (slate, each), look in zip(due, attempt([each for _, each in due]), strict=True):
            if slate.takes(each, look, resemblance):
                keep(look)
