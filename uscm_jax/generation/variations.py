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
    retries: int = 0  # that a weak look may have
    looks: tuple[Look, ...] = ()
    repairs: tuple[Attempt, ...] = ()
    failure: Look | None = None  # why there are no more
    weak: Look | None = None  # the best so far, while it is tried again
    retried: int = 0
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

    def takes(self, attempt: Attempt, look: Look, resemblance: Resemblance) -> Look | None:
        """The look that it has gained, if any. A weak one is kept only for a seed with no other."""
        if self.failure or (attempt.size and not look.is_ok):
            return None
        if look.is_whole and resemblance.is_rejected(look):
            self.spare = SPARE_ATTEMPTS
            if not self.weak:
                return None
            look = self.weak  # a retry that fails still counts
        if look.is_ok:
            if all(resemblance.differ(look, other) for other in self.looks):
                self.looks += (look,)
                return look
        elif not (look.is_whole or self.weak):
            self.failure = look
        elif not self.looks and (self.weak or not attempt.number):
            self.retried += bool(self.weak)
            self.weak = max(self.weak or look, look, key=lambda x: x.approval or 0)
            if self.retried >= self.retries:
                self.looks, self.failure = (self.weak,), self.weak
                return self.weak
        return None

    def lines(self) -> list[Look]:
        if not self.looks:
            return [self.failure or Look.none(self.seed, *Status.ALL_REJECTED.told())]
        if len(self.looks) == self.wanted or not self.looks[0].is_ok:
            return list(self.looks)
        status = Status.TOO_FEW_LOOKS.told(found=len(self.looks), wanted=self.wanted)
        return [*self.looks, Look.none(self.seed, *status)]
