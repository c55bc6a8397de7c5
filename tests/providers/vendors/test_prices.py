import genai_prices
import pytest
from genai_prices.data import providers

from streamrace.providers.events import Usage
from streamrace.providers.spec import LaneEntry, LaneOptions, LaneSpec, Price
from streamrace.providers.vendors.prices import cost_usd
from streamrace.providers.vendors.table import PRESETS

USAGE = Usage(1000, 500, cached_tokens=400)


def spec(provider, model, price=None, **fields):
    return LaneSpec(
        entry=LaneEntry("", LaneOptions(price=price)), name="", provider=provider, model=model, **fields
    )


def test_a_known_model_is_priced_by_the_library_with_its_cached_tokens():
    counted = genai_prices.Usage(input_tokens=1000, output_tokens=500, cache_read_tokens=400)
    expected = float(genai_prices.calc_price(counted, "gpt-4o", provider_id="openai").total_price)
    assert (
        0
        < cost_usd(spec("openai", "gpt-4o"), USAGE)
        == expected
        < cost_usd(spec("openai", "gpt-4o"), Usage(1000, 500))
    )


def test_an_embedding_is_priced_by_its_input_alone():
    assert cost_usd(spec("openai", "text-embedding-3-small", api="embeddings"), Usage(1000)) > 0


def test_the_lanes_own_price_wins():
    assert cost_usd(spec("openai", "gpt-4o", Price(2, 10, 1)), USAGE) == pytest.approx(0.0066)
    assert cost_usd(spec("local", "m", Price(2, 10)), USAGE) == pytest.approx(0.007)


def test_an_unknown_price_is_none(monkeypatch):
    assert cost_usd(spec("openai", "no-such-model"), USAGE) is None
    assert cost_usd(spec("openai", "gpt-4o"), Usage()) is None
    assert cost_usd(spec("fake", "fast"), USAGE) is None
    assert cost_usd(spec("openai", "gpt-4o", url="http://127.0.0.1:1/v1"), USAGE) is None
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    assert cost_usd(spec("openai", "gpt-4o"), USAGE) is None


def test_the_library_knows_every_price_id_in_the_table():
    assert {vendor.price_id for vendor in PRESETS.values()} <= {
        None,
        *(provider.id for provider in providers),
    }


def test_a_spoken_turn_with_cached_audio_costs_less_than_one_without():
    lane, heard = spec("openai", "gpt-realtime"), {"input_audio_tokens": 60, "output_audio_tokens": 40}
    cached = cost_usd(lane, Usage(100, 50, cached_tokens=50, cached_audio_tokens=30, **heard))
    assert 0 < cached < cost_usd(lane, Usage(100, 50, **heard))


def test_billed_units_are_priced_and_not_the_tokens_that_were_read():
    usage = Usage(502, 5, cached_tokens=448, billed_input_tokens=7, billed_output_tokens=2)
    assert cost_usd(spec("cohere", "m", Price(1, 10, 0)), usage) == pytest.approx(27e-6)
    listed = spec("cohere", "command-a-03-2025")
    assert 0 < cost_usd(listed, usage) == cost_usd(listed, Usage(7, 2))


def test_cache_writes_have_a_price_of_their_own_or_that_of_input():
    usage = Usage(1000, 0, cached_tokens=400, cache_write_tokens=500)
    assert cost_usd(spec("anthropic", "m", Price(2, 10, 1, 4)), usage) == pytest.approx(0.0026)
    assert cost_usd(spec("anthropic", "m", Price(2, 10, 1)), usage) == pytest.approx(0.0016)


@pytest.mark.parametrize(
    ("provider", "model", "cheaper", "dearer"),
    [
        ("anthropic", "claude-sonnet-4-5", {}, {"cache_write_tokens": 500}),
        (
            "anthropic",
            "claude-sonnet-4-5",
            {"cache_write_tokens": 500},
            {"cache_write_tokens": 500, "cache_write_1h_tokens": 500},
        ),
        ("anthropic", "claude-sonnet-4-5", {}, {"web_searches": 1}),
        ("anthropic", "claude-opus-5", {}, {"service_tier": "fast"}),
        ("openai", "gpt-5.4", {"service_tier": "flex"}, {}),
        ("openai", "gpt-5.4", {}, {"service_tier": "priority"}),
        ("gemini", "gemini-2.0-flash", {}, {"input_audio_tokens": 500}),
        ("gemini", "gemini-2.5-flash-image", {}, {"output_image_tokens": 400}),
        ("mistral", "voxtral-small-2507", {}, {"input_audio_seconds": 30}),
    ],
)
def test_what_is_billed_apart_changes_the_cost(provider, model, cheaper, dearer):
    lane = spec(provider, model)
    assert cost_usd(lane, Usage(1000, 500, **cheaper)) < cost_usd(lane, Usage(1000, 500, **dearer))


def test_a_detail_that_the_price_list_lacks_leaves_the_usual_cost():
    lane = spec("groq", "openai/gpt-oss-20b")
    usage = Usage(1000, 500, service_tier="ultrafast", web_searches=0, input_audio_tokens=0)
    assert 0 < cost_usd(lane, usage) == cost_usd(lane, Usage(1000, 500))


def test_audio_is_priced_when_the_cache_is_not_broken_down():
    assert cost_usd(
        spec("gemini", "gemini-2.5-flash"), Usage(1000, 5, cached_tokens=900, input_audio_tokens=800)
    )


def listed(model, provider_id):
    counted = genai_prices.Usage(input_tokens=1000, output_tokens=500)
    return pytest.approx(float(genai_prices.calc_price(counted, model, provider_id=provider_id).total_price))


def test_each_of_zhipus_hosts_has_its_own_prices():
    abroad = cost_usd(spec("zhipu", "glm-5.2", url="https://api.z.ai/api/paas/v4"), Usage(1000, 500))
    assert abroad == listed("glm-5.2", "zai")
    assert abroad != cost_usd(spec("zhipu", "glm-5.2"), Usage(1000, 500)) == listed("glm-5.2", "zhipuai")


@pytest.mark.parametrize(
    ("provider", "model", "served", "priced_as"),
    [
        ("moonshot", "auto", "kimi-k3", "kimi-k3"),
        ("moonshot", "auto", None, "kimi-k2.6"),
        ("azure", "shop", "gpt-4o-2024-11-20", "gpt-4o"),
        ("azure", "gpt-4o", "gpt-4o-mini", "gpt-4o-mini"),
        ("openai", "gpt-4o", "an-internal-name", "gpt-4o"),
    ],
)
def test_the_served_model_is_priced_and_else_the_one_asked_for(provider, model, served, priced_as):
    lane = spec(provider, model, url="https://shop.openai.azure.com" if provider == "azure" else None)
    assert cost_usd(lane, Usage(1000, 500), served) == listed(priced_as, PRESETS[provider].price_id)


@pytest.mark.parametrize("model", ["gemini-3.5-flash", "gemini-4-neon"])
@pytest.mark.parametrize(("tier", "factor"), [("flex", 0.5), ("priority", 1.8)])
def test_geminis_tiers_are_priced_once_whether_or_not_the_library_has_them(model, tier, factor):
    lane = spec("gemini", model)
    standard = cost_usd(lane, Usage(1000, 500))
    assert cost_usd(lane, Usage(1000, 500, service_tier=tier)) == pytest.approx(standard * factor)
