"""Estimates what a run may cost, before it starts."""

from dataclasses import dataclass

from ...common.text import counted, dollars, listed
from ...providers.events import Usage
from ...providers.vendors.prices import cost_usd
from .plan import Plan

ASK_FROM_USD = 1.0
# Below this, even the most expensive models cost too little to be worth loading the price table for.
_LARGE_TOKENS = 20_000
_SAMPLED = 20


@dataclass(frozen=True)
class Estimate:
    usd: float
    sentence: str


def worst_cost(plan: Plan, lane: int, number: int) -> float | None:
    """What one request costs if its reply runs to the token cap."""
    return cost_usd(plan.lanes[lane], _worst_usage(plan, lane, number))


def _worst_usage(plan: Plan, lane: int, number: int) -> Usage:
    request = plan.request(lane, number)
    texts = [request.prompt, request.settings.system or "", *(t.user + t.assistant for t in request.history)]
    return Usage(sum(len(text.encode()) for text in texts) // 4 + 1, request.max_tokens)


def estimate(plan: Plan, requests: int | None) -> Estimate | None:
    """The worst-case cost, or None for a small or free run. `requests` is per lane, or None if unknown."""
    paid = [
        index
        for index, lane in enumerate(plan.lanes)
        if lane.entry.options.price or not (lane.local or lane.simulated)
    ]
    numbers = range(1, min(requests or _SAMPLED, _SAMPLED) + 1)
    scale = (requests or 1000) / len(numbers)
    usages = [_worst_usage(plan, lane, number) for lane in paid for number in numbers]
    tokens = scale * sum((usage.input_tokens or 0) + (usage.output_tokens or 0) for usage in usages)
    if tokens < _LARGE_TOKENS and not (paid and plan.workload.budget):
        return None
    costs = {lane: [worst_cost(plan, lane, number) for number in numbers] for lane in paid}
    usd = scale * sum(cost or 0 for each in costs.values() for cost in each)
    unknown = listed([plan.lanes[lane].name for lane in paid if None in costs[lane]] or [""])
    basis = f"{counted(requests, 'request')} a lane" if requests else "every 1,000 requests a lane"
    worst = f"This may cost up to about {dollars(usd)} for {basis}, if replies run to their cap."
    sentences = [worst] if usd else []
    if unknown and (usd or plan.workload.budget):
        sentences.append(f"No price is known for {unknown}, so no estimate or budget counts it.")
    return Estimate(usd, " ".join(sentences)) if sentences else None
