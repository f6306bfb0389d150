"""Several different looks for one seed, from a bounded number of attempts."""

from collections.abc import Sequence
from dataclasses import dataclass

from uscm_jax.generation.attempts import Attempt
from uscm_jax.generation.looks import Look
from uscm_jax.generation.resemblance import Resemblance
from uscm_jax.rules.status import Status

ATTEMPTS_PER_LOOK = 5
SPARE_ATTEMPTS = 10  # for a seed whose look is like a rejected one


@dataclass
class Variations:
    """One seed's looks so far."""

    seed: Sequence[str]
    wanted: int
    looks: tuple[Look, ...] = ()
    repairs: tuple[Attempt, ...] = ()
    failure: Look | None = None  # why there are no more
    tried: int = 0
    spare: int = 0

    @property
    def is_open(self) -> bool:
        return len(self.looks) < self.wanted and self.failure is None

    def next_attempts(self) -> Sequence[Attempt]:
        missing = self.wanted - len(self.looks)
        if repairs := self.repairs[:missing]:
            self.repairs = self.repairs[missing:]
            return repairs
        numbers = range(self.tried, ATTEMPTS_PER_LOOK * self.wanted + self.spare)[:missing]
        self.tried += len(numbers)
        return [Attempt(self.seed, number) for number in numbers]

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
            self.looks += (look,)
            self.failure = None if look.is_ok else look
            return True
        return False

    def lines(self) -> list[Look]:
        if not self.looks:
            return [self.failure or Look.none(self.seed, *Status.ALL_REJECTED.told())]
        if len(self.looks) == self.wanted or not self.looks[0].is_ok:
            return list(self.looks)
        status = Status.TOO_FEW_LOOKS.told(found=len(self.looks), wanted=self.wanted)
        return [*self.looks, Look.none(self.seed, *status)]
