"""Who may win: a lane that is right about as often as the best, and that fails no requirement."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..metrics.definitions import PASS_RATE
from ..metrics.metric import Metric
from ..metrics.requirements import Requirement, parse_requirement, status_of
from ..metrics.sample import Sample

_WITHIN = 0.02 + 1e-9


class Faults(NamedTuple):
    """What keeps a lane from winning."""

    too_often_wrong: bool = False
    missed: tuple[Requirement, ...] = ()
    """The requirements that it failed, apart from those on its pass rate."""

    @property
    def total(self) -> int:
        return self.too_often_wrong + len(self.missed)

    def in_words(self, score: str) -> str:
        """To follow a lane's name. `score` is how often it was right, such as "6 of 15 right"."""
        missed = (f"misses a limit ({limit.in_words})" for limit in self.missed[:2])
        return " and ".join([*[f"has {score}"] * self.too_often_wrong, *missed])


def faults_of(lanes: Sequence[Callable[[Metric], Sample]], require: Sequence[str]) -> list[Faults]:
    """Each lane is given as its samples. A limit on the pass rate replaces the comparison with the best."""
    limits = list(map(parse_requirement, require))
    floors = [limit for limit in limits if limit.metric is PASS_RATE]
    rates = [sample_of(PASS_RATE).mean for sample_of in lanes]
    best = max(filter(None, rates), default=0)

    def is_too_low(rate: float | None) -> bool:
        if rate is None:
            return False
        return not all(each.met_by(rate) for each in floors) if floors else not rate or best - rate > _WITHIN

    others = [limit for limit in limits if limit not in floors]
    return [
        Faults(is_too_low(rate), tuple(each for each in others if status_of(each, of(each.metric)) == "fail"))
        for rate, of in zip(rates, lanes, strict=True)
    ]
