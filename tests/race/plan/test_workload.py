import re
import statistics

import pytest

from streamrace import InputError
from streamrace.race.config.keys import with_keys
from streamrace.race.config.load_plan import load_plan
from streamrace.race.config.setup import Setup
from streamrace.race.plan.cost_estimate import estimate
from streamrace.race.plan.load_shape import LoadShape


def plan_of(prompt="Go", lanes=("fake:fast", "fake:slow"), **keys):
    return with_keys(Setup(), {"lanes": lanes, **keys}).asking(prompt).plan()


def tokens_in(text):
    return len(re.findall(r"\w+|[.,]", text))


def test_a_single_round_sends_the_prompt_as_it_is():
    assert plan_of().request(0).messages[-1].text == "Go"


def test_repeated_rounds_differ_from_their_start_and_lanes_do_not():
    plan = plan_of(rounds=50)
    assert len({plan.request(0, number).messages[-1].text[:14] for number in range(1, 51)}) == 50
    assert plan.request(0, 7) == plan.request(1, 7)
    assert plan.request(0, 7).messages[-1].text.endswith("\nGo")
    assert plan.request(0, 1) != plan_of(rounds=50).request(0, 1)


def test_the_prefix_goes_before_a_system_prompt():
    request = plan_of(rounds=2, system="Be brief.").request(0, 2)
    assert request.messages[-1].text == "Go"
    assert request.settings.system.startswith("[ref ")
    assert request.settings.system.endswith("Be brief.")


def test_a_cache_can_be_allowed():
    plan = plan_of(rounds=3, allow_cache=True, input_tokens="100")
    assert plan.request(0, 1) == plan.request(0, 3)


@pytest.mark.parametrize(
    ("length", "words"), [("100", 100), ("1k", 1000), ("10,000", 10_000), ("100K", 100_000)]
)
def test_generated_prompts_have_their_length(length, words):
    assert tokens_in(plan_of(input_tokens=length).request(0).messages[-1].text) == pytest.approx(words, abs=1)


def test_lengths_vary_around_their_mean():
    plan = plan_of(input_tokens="1000:100", output_tokens="200:20", allow_cache=True)
    requests = [plan.request(0, number) for number in range(1, 1001)]
    for lengths, mean in (
        ([tokens_in(r.messages[-1].text) for r in requests], 1000),
        ([r.max_tokens for r in requests], 200),
    ):
        assert statistics.fmean(lengths) == pytest.approx(mean, rel=0.03)
        assert statistics.stdev(lengths) == pytest.approx(mean / 10, rel=0.2)


@pytest.mark.parametrize("length", ["0", "-5", "1.5k", "many", "9999k", "100:"])
def test_a_bad_length_is_refused(length):
    with pytest.raises(InputError, match="is not a length"):
        plan_of(input_tokens=length)


def test_only_a_large_paid_run_gets_an_estimate():
    priced = [{"lane": "openai:m@http://127.0.0.1:9/v1", "price": {"input": 0, "output": 10}}]
    assert estimate(plan_of(rounds=1000), 1000) is None
    assert estimate(plan_of(lanes=priced), 1) is None
    cost = estimate(plan_of(lanes=priced, rounds=200, max_tokens=1000), 200)
    assert cost.usd == pytest.approx(2)
    assert "$2.00 for 200 requests per lane" in cost.sentence


def test_drawn_caps_stop_at_max_tokens_and_a_lanes_own_cap_overrides_both():
    lanes = ["fake:fast", {"lane": "fake:slow", "max_tokens": 500}]
    plan = plan_of(lanes=lanes, output_tokens="200:20", max_tokens=210)
    drawn = {plan.request(0, number).max_tokens for number in range(1, 200)}
    assert min(drawn) < 190
    assert max(drawn) == 210
    assert plan.request(1).max_tokens == 500


def test_a_model_that_thinks_gets_room_to_in_a_race_with_no_cap(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    setup = with_keys(Setup(), {"lanes": ["openai:o3", "fake:fast"], "prompt": "Go"})

    def caps(plan):
        return [plan.request(lane).max_tokens for lane in (0, 1)]

    assert caps(setup.plan()) == [5120, 1024]
    assert caps(with_keys(setup, {"max_tokens": 50}).plan()) == [50, 50]
    assert caps(load_plan(setup, LoadShape(by="concurrency", steps=(1,)))) == [1024, 1024]


@pytest.mark.downloads
def test_generated_prose_lands_near_its_length_in_a_real_tokenizer():
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    plan = plan_of(lengths="100,1k,16k")
    counts = [len(tokenizer.encode(plan.request(0, number).messages[-1].text)) for number in (1, 2, 3)]
    assert counts == pytest.approx([100, 1000, 16_000], rel=0.1)
