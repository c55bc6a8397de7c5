"""What one request is priced by, and what is reserved for it."""

import asyncio

import pytest
from phone_server import phone_server
from voice_server import recording, tone

import streamrace
from streamrace.providers.events import Sent, ServedBy, Text, Usage
from streamrace.providers.request import BargeIn, CallTurn, Message, Request, Settings
from streamrace.providers.spec import LaneEntry, LaneOptions, LaneSpec, Price
from streamrace.race.engine.budget import Budget, RequestCost

# The phone server's replies all have 22 tokens.
CAP, A_DOLLAR_A_TURN = 22, {"input": 0, "output": 1e6 / 22}


def priced(*events):
    url = "https://shop.openai.azure.com"
    spec = LaneSpec(entry=LaneEntry(""), name="", provider="azure", model="shop", url=url)
    cost = RequestCost(spec, Request())
    for event in events:
        cost.observe(event)
    return cost.priced()


def test_a_deployment_is_priced_by_the_model_that_it_serves():
    assert priced(Usage(10, 5)) is None
    assert priced(ServedBy("gpt-4o"), Usage(10, 5)).usd > 0


def test_a_count_from_before_the_text_prices_nothing():
    early = ServedBy("gpt-4o"), Usage(10, 1), Text("a"), Text("b")
    assert priced(*early) is None
    assert priced(*early, Usage(10, 2)).usd > 0


def turn(call, cut_ins):
    entry = LaneEntry("", LaneOptions(price=Price(**A_DOLLAR_A_TURN)))
    later = (BargeIn(Message("user", "Wait."), 100),) * cut_ins
    request = Request(settings=Settings(max_tokens=CAP), call=CallTurn(call, barge_ins=later))
    return RequestCost(LaneSpec(entry=entry, name="a", provider="openai", model="m"), request)


@pytest.mark.parametrize(("sent", "spent"), [(True, 3), (False, 0)])
def test_turns_that_may_have_cut_in_count_as_spent_if_their_rounds_never_come(sent, spent):
    budget, first = Budget(3), turn("1", 2)
    assert not budget.reserve(turn("1", 3))
    assert budget.reserve(first)
    assert not budget.reserve(turn("2", 0))
    if sent:
        first.observe(Sent())
    budget.settle(first)
    assert budget.spent_usd == pytest.approx(spent)


def test_a_turn_that_cuts_in_is_counted_once():
    budget = Budget(3)
    for cost in (turn("1", 2), turn("1", 1), turn("1", 0)):
        assert budget.reserve(cost)
        cost.observe(Sent())
        budget.settle(cost)
    assert budget.spent_usd == pytest.approx(3)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("command", "keys", "turns_heard"),
    [
        (streamrace.run, {"budget": 1.5}, 0),
        (streamrace.load, {"budget": 3, "concurrency": 2, "requests": 4}, 2),
    ],
    ids=["race", "load"],
)
async def test_no_turn_cuts_in_beyond_the_budget(tmp_path, command, keys, turns_heard):
    (speech := tmp_path / "ask.wav").write_bytes(recording(tone(0.2)).data)
    cases = [{"turns": [{"audio": str(speech)}, {"audio": str(speech), "barge_in_ms": 0}]}]
    async with phone_server(reply_s=3) as server:
        lanes = [server.lane("realtime", price=A_DOLLAR_A_TURN)]
        report = await asyncio.to_thread(command, lanes, cases=cases, max_tokens=CAP, **keys)
    assert sum(len(call.speeches) for call in server.calls) == turns_heard
    assert [each.status for each in report.results].count("ok") == turns_heard
    assert "could exceed the budget" in " ".join([report.summary, *report.caveats])
