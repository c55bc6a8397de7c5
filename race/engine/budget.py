"""Tracks what requests cost, so that nothing is sent that could pass the budget."""

from collections import defaultdict

from ...providers.events import Cost, Event, Reasoning, Responded, Sent, ServedBy, Text, ToolCall, Usage
from ...providers.request import Request
from ...providers.spec import LaneSpec
from ...providers.vendors.prices import cost_usd
from ..metrics.trace import updated
from ..plan.cost_estimate import exceeds, worst_cost


class RequestCost:
    """One request's cost: the provider's own figure, or else its token counts at the lane's price."""

    def __init__(self, spec: LaneSpec, reserved_usd: float = 0) -> None:
        self.spec = spec
        self.begin(reserved_usd)

    def begin(self, reserved_usd: float = 0) -> None:
        self.reserved_usd = reserved_usd
        self.usd: float | None = None
        self.accepted = False
        """It was sent, and the provider did not answer with an error."""
        self._usage = Usage()
        self._served_model: str | None = None
        self._uncounted_chunks = 0

    def observe(self, event: Event) -> None:
        if type(event) is Text or type(event) is Reasoning or type(event) is ToolCall:
            self._uncounted_chunks += not event.joined
        elif type(event) is Usage:
            self._usage = updated(self._usage, event)
            if event.output_tokens is not None or event.session_seconds is not None:
                self._uncounted_chunks = 0
        elif type(event) is ServedBy:
            self._served_model = event.model
        elif type(event) is Cost:
            self.usd = event.usd
        elif type(event) is Sent:
            self.accepted = True
        elif type(event) is Responded:
            self.accepted = event.http_status < 300

    def priced(self) -> Cost | None:
        """The cost by the price list. None if the provider gave its own figure, or no price is known."""
        # A last event may give its usage ahead of its own content. Any earlier count is only of a part.
        if self.usd is not None or self._uncounted_chunks > 1:
            return None
        usd = cost_usd(self.spec, self._usage, self._served_model)
        return None if usd is None else Cost(usd)


class Budget:
    """What a command has spent in all its runs. An open request counts at its worst case."""

    def __init__(self, limit_usd: float | None = None) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = self._reserved_usd = 0.0
        # A server may ignore the cap, add a prompt of its own, or name a price that we did not know.
        self._overruns: defaultdict[str, float] = defaultdict(float)

    def reserve(self, requests: list[tuple[LaneSpec, Request]]) -> list[RequestCost] | None:
        """Reserves each request's worst case, or nothing if together they could pass the limit."""
        if self.limit_usd is None:
            return [RequestCost(spec) for spec, _ in requests]
        costs = [
            RequestCost(spec, (worst_cost(spec, request) or 0) + self._overruns[spec.name])
            for spec, request in requests
        ]
        worst = sum(cost.reserved_usd for cost in costs)
        if exceeds(self.spent_usd + self._reserved_usd + worst, self.limit_usd):
            return None
        self._reserved_usd += worst
        return costs

    def renew(self, cost: RequestCost, request: Request) -> bool:
        """Settles one step of a task and reserves the next. False if that could pass the limit."""
        self.settle(cost)
        costs = self.reserve([(cost.spec, request)])
        cost.begin(costs[0].reserved_usd if costs else 0)
        return costs is not None

    def settle(self, cost: RequestCost) -> None:
        """A request that broke off or gave no counts is still billed, so it is taken at its worst."""
        usd = cost.usd if cost.usd is not None else cost.reserved_usd if cost.accepted else 0
        self._reserved_usd -= cost.reserved_usd
        self.spent_usd += usd
        if self.limit_usd is not None:
            self._overruns[cost.spec.name] += max(usd - cost.reserved_usd, 0)
