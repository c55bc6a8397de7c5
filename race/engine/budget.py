"""Tracks what requests cost, so that a run can stop at its budget."""

from ...common.text import dollars
from ...providers.events import Cost, LaneEvent, Usage
from ...providers.spec import LaneSpec
from ...providers.vendors.prices import cost_usd
from ..metrics.trace import updated
from ..records import Stopped


class CostTracker:
    """One request's cost: the provider's own figure, or else its token counts at the lane's price."""

    def __init__(self, spec: LaneSpec) -> None:
        self._spec, self._usage = spec, Usage()
        self.usd: float | None = None

    def observe(self, event: LaneEvent) -> None:
        if type(event) is Usage:
            self._usage = updated(self._usage, event)
        elif type(event) is Cost:
            self.usd = event.usd

    def priced(self) -> Cost | None:
        """The cost by the price list. None if the provider gave its own figure, or no price is known."""
        usd = cost_usd(self._spec, self._usage) if self.usd is None else None
        return None if usd is None else Cost(usd)


def budget_reached(spent: float, budget: float) -> Stopped:
    return Stopped(
        f"Stopped early at {dollars(spent)}, since more would exceed the budget of {dollars(budget)}."
    )
