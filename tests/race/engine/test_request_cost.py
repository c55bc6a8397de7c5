"""What one request is priced by."""

from streamrace.providers.events import ServedBy, Text, Usage
from streamrace.providers.spec import LaneEntry, LaneSpec
from streamrace.race.engine.budget import RequestCost


def priced(*events):
    url = "https://shop.openai.azure.com"
    cost = RequestCost(LaneSpec(entry=LaneEntry(""), name="", provider="azure", model="shop", url=url))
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
