"""Tracks what requests cost, so that nothing is sent that could pass the budget."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from ...providers.events import Cost, Event, Reasoning, Responded, Sent, ServedBy, Text, ToolCall, Usage
from ...providers.request import Message, Request
from ...providers.spec import LaneSpec
from ...providers.vendors.prices import cost_usd
from ..metrics.trace import updated
from ..plan.cost_estimate import exceeds, worst_cost


class RequestCost:
    """One request's cost: the provider's own figure, or else its token counts at the lane's price."""

    def __init__(self, spec: LaneSpec, request: Request) -> None:
        self.spec = spec
        self.begin(request)

    def begin(self, request: Request) -> None:
        self.request, self.call = request, (self.spec.name, request.call and request.call.id)
        self.reserved_usd = self.cut_ins_usd = 0.0
        """Its own worst case, and that of the turns that will cut into its reply."""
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


def _with_cut_ins(request: Request) -> Iterator[Request]:
    """The request, and each turn that a voice lane sends over its reply, before that turn's round."""
    yield request
    for barge in request.call.barge_ins if request.call else ():
        longest_reply = Message("assistant", "ab " * request.max_tokens)
        yield (request := replace(request, messages=(*request.messages, longest_reply, barge.message)))


class Budget:
    """What a command has spent in all its runs. An open request counts at its worst case."""

    def __init__(self, limit_usd: float | None = None) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = self._reserved_usd = 0.0
        # A server may ignore the cap, add a prompt of its own, or name a price that we did not know.
        self._overruns: defaultdict[str, float] = defaultdict(float)
        self._advances: dict[object, float] = {}
        """By call, the worst case of turns that may have cut in. It counts as spent until their round."""

    def begin_run(self, limit_usd: float | None, spent_usd: float) -> None:
        self.limit_usd, self.spent_usd, self._advances = limit_usd, max(self.spent_usd, spent_usd), {}

    def reserve(self, *costs: RequestCost) -> bool:
        """Reserves each request's worst case, or nothing if together they could pass the limit."""
        if self.limit_usd is None:
            return True
        worst = list(map(self._worst_cases, costs))
        more_usd = sum(map(sum, worst)) - sum(self._advances.get(cost.call, 0) for cost in costs)
        if exceeds(self.spent_usd + self._reserved_usd + more_usd, self.limit_usd):
            return False
        for cost, (own_usd, *cut_ins) in zip(costs, worst, strict=True):
            cost.reserved_usd, cost.cut_ins_usd = own_usd, sum(cut_ins)
            self._reserved_usd += own_usd + cost.cut_ins_usd
            self.spent_usd -= self._advances.pop(cost.call, 0)
        return True

    def _worst_cases(self, cost: RequestCost) -> list[float]:
        overrun = self._overruns[cost.spec.name]
        return [(worst_cost(cost.spec, each) or 0) + overrun for each in _with_cut_ins(cost.request)]

    def settle(self, cost: RequestCost) -> None:
        """A request that broke off or gave no counts is still billed, so it is taken at its worst."""
        usd = cost.usd if cost.usd is not None else cost.reserved_usd if cost.accepted else 0
        self._reserved_usd -= cost.reserved_usd + cost.cut_ins_usd
        self.spent_usd += usd
        if cost.accepted and cost.cut_ins_usd:
            self._advances[cost.call] = cost.cut_ins_usd
            self.spent_usd += cost.cut_ins_usd
        if self.limit_usd is not None:
            self._overruns[cost.spec.name] += max(usd - cost.reserved_usd, 0)
