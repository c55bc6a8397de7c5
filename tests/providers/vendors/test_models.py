"""What is known of today's models, as the vendors' SDKs and pydantic-ai's profiles have it."""

import re
from pathlib import Path

import pytest

from streamrace.providers.http.adapting.adaptation import Adaptation
from streamrace.providers.http.adapting.encode import encode_request
from streamrace.providers.protocols.registry import load_protocol
from streamrace.providers.request import Request, Settings, asking
from streamrace.providers.resolve.lanes import resolve_lanes
from streamrace.providers.spec import LaneEntry
from streamrace.providers.vendors.endpoint import Endpoint, find_endpoint
from streamrace.providers.vendors.lookup import load_vendor
from streamrace.providers.vendors.table import PRESETS
from streamrace.providers.vendors.thinking import is_known_to_think

ROOT = Path(__file__).resolve().parents[3]
RETIRED = re.compile(
    r"llama-3\.3-70b-versatile|llama-3\.1-8b-instant|gpt-(3\.5|4[\w.-]*|5(-mini|-nano)?)(?![\w.-]*\w)"
    r"|gemini-(1\.5|2\.\d)-|claude-(3-|sonnet-4-5)|moonshot-v1|step-1-|deepseek-(chat|reasoner)|internlm2-latest"
)
# These recognise a model by its name, and so go on knowing the old ones.
RECOGNISERS = ("providers/protocols", "providers/vendors")


@pytest.fixture(autouse=True)
def accounts(monkeypatch):
    for vendor in PRESETS.values():
        for name in (*vendor.key_env, *vendor.token_env, *(names[0] for names in vendor.blanks.values())):
            monkeypatch.setenv(name, "test")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "http://127.0.0.1:1")


def spec_of(lane, rows=None):
    return resolve_lanes([LaneEntry(lane)], rows or {})[0]


def encoded(lane, rows=None, **settings):
    spec = spec_of(lane, rows)
    vendor = load_vendor(spec.provider, spec.vendor_row)
    protocol = load_protocol(vendor.protocol, spec.api)
    request = Request(asking("Hi"), Settings(**settings))
    return encode_request(request, spec, Endpoint(vendor, vendor.base_url), protocol, Adaptation())


@pytest.mark.parametrize(
    ("lane", "unasked", "at_none", "at_high"),
    [
        ("gpt-6.2-sol", True, True, True),
        ("gpt-6-luna", True, False, True),
        ("gpt-5.4-mini", False, False, True),
        ("gpt-4o", False, False, False),
        ("claude-opus-5-5", True, True, True),
        ("claude-haiku-5-5", True, False, True),
        ("claude-haiku-4-5-20251001", False, False, True),
        ("bedrock:us.anthropic.claude-sonnet-5-v1:0", True, False, True),
        ("openrouter:anthropic/claude-sonnet-4.6", False, False, True),
        ("gemini-3.8-flash", True, True, True),
        ("groq:openai/gpt-oss-20b", True, True, True),
        ("cloudflare:@cf/qwen/qwen3-30b-a3b", True, True, True),
        ("ollama:qwen3:8b", True, False, True),
        ("ollama:deepseek-r1:8b", True, True, True),
        ("ollama:llama3:8b", False, False, False),
        ("together:Qwen/Qwen3-235B-A22B-Instruct-2507", False, False, False),
        ("local:Qwen/Qwen3-0.6B", True, False, True),
        ("local:HuggingFaceTB/SmolLM2-135M-Instruct", False, False, False),
        ("deepseek-flash", True, False, True),
        ("zhipu:glm-5.3", True, True, True),
        ("kimi:auto", True, False, True),
        ("grok-4.20-non-reasoning", False, False, False),
        ("grok-4.7", True, True, True),
        ("vllm:acme/rocket-thinking", True, True, True),
        ("vllm:acme/rocket", False, False, True),
        ("fake:thinking", False, False, False),
        ("ollama/embeddings:qwen3", False, False, False),
        ("gemini/live:gemini-4-live", False, False, False),
    ],
)
def test_which_models_think(lane, unasked, at_none, at_high):
    found = [is_known_to_think(spec_of(lane), effort) for effort in (None, "none", "high")]
    assert found == [unasked, at_none, at_high]


@pytest.mark.parametrize(
    ("lane", "asked", "sent"),
    [
        ("gpt-6.2-sol", "none", "low"),
        ("gpt-6-luna", "none", "none"),
        ("gpt-6-luna", "minimal", "low"),
        ("gpt-5.5", "max", "xhigh"),
        ("gpt-5.5-pro", "low", "medium"),
        ("azure:gpt-5-prod", "low", "low"),
        ("claude-opus-5-5", "none", "low"),
        ("claude-fable-5-2", "none", "low"),
        ("claude-haiku-5-5", "none", "none"),
        ("claude-sonnet-5-6", "none", "low"),
        ("claude-sonnet-5-20260630", "none", "none"),
        ("gemini-helium", "none", "none"),
        ("gemini-helium", "max", "xhigh"),
        ("claude-sonnet-4-6", "xhigh", "high"),
        ("gemini-3.5-flash", "none", "minimal"),
        ("gemini-3.8-flash", "none", "low"),
        ("gemini-4-carbon", "max", "high"),
        ("gemini-4-neon", "max", "xhigh"),
        ("groq:openai/gpt-oss-120b", "none", "low"),
        ("grok-4.7", "none", "low"),
        ("kimi-k3", "none", "low"),
        ("mistral-small-latest", "low", "high"),
        ("ollama:deepseek-r1", "none", "none"),
        ("vllm:rocket", "max", "max"),
    ],
)
def test_an_effort_becomes_the_nearest_that_the_model_takes(lane, asked, sent):
    request = encoded(lane, reasoning_effort=asked)
    assert (request.settings.reasoning_effort, request.dropped) == (sent, ())
    note = f"It does not take reasoning_effort={asked}, so was asked for {sent} instead."
    assert request.notes == (() if sent == asked else (note,))


@pytest.mark.parametrize("lane", ["kimi-k2.6", "deepseek-flash", "zhipu:glm-4.7"])
def test_some_vendors_have_their_own_switch_for_thinking(lane):
    body = encoded(lane, reasoning_effort="none").shown_body
    assert (body["thinking"], body.get("reasoning_effort")) == ({"type": "disabled"}, None)


@pytest.mark.parametrize(
    ("lane", "settings", "dropped"),
    [
        ("claude-haiku-4-5", {"temperature": 0, "top_p": 0.9}, ("top_p",)),
        ("bedrock:anthropic.claude-sonnet-4-6", {"temperature": 0, "top_p": 0.9}, ("top_p",)),
        ("claude-sonnet-4-6", {"top_p": 0.9}, ()),
        ("gemini-3.5-flash", {"presence_penalty": 1, "seed": 1}, ("presence_penalty",)),
        ("gemini-3.5-flash", {"temperature": 0}, ("temperature",)),
        ("gemini-3.1-pro-preview", {"temperature": 0}, ()),
        ("vertex:gemini-3.5-flash", {"temperature": 0, "frequency_penalty": 1}, ()),
        ("vertex:gemini-3.8-flash", {"top_p": 0.9}, ("top_p",)),
        ("vertex:gemini-helium", {"frequency_penalty": 1}, ("frequency_penalty",)),
        ("vertex:gemini-4-neon", {"frequency_penalty": 1}, ("frequency_penalty",)),
        ("gpt-6.2-sol", {"temperature": 0, "reasoning_effort": "none"}, ("temperature",)),
        ("gpt-6-luna", {"temperature": 0, "reasoning_effort": "none"}, ()),
        ("gpt-5.4-pro", {"temperature": 0}, ("temperature",)),
        ("grok-4.7", {"stop": ("x",), "presence_penalty": 1}, ("stop", "presence_penalty")),
        ("grok-4.20-non-reasoning", {"stop": ("x",), "reasoning_effort": "none"}, ("reasoning_effort",)),
    ],
)
def test_what_models_refuse_is_left_out(lane, settings, dropped):
    assert encoded(lane, **settings).dropped == dropped


def test_a_user_s_rule_prevails_over_the_nearest_effort():
    rows = {"groq": {"refusals": [{"models": "oss", "settings": ["reasoning_effort"]}]}}
    request = encoded("groq:openai/gpt-oss-20b", rows, reasoning_effort="none")
    assert (request.dropped, request.notes) == (("reasoning_effort",), ())


@pytest.mark.parametrize(
    ("location", "host"),
    [
        ("us", "aiplatform.us.rep.googleapis.com"),
        ("eu", "aiplatform.eu.rep.googleapis.com"),
        ("us-east4", "us-east4-aiplatform.googleapis.com"),
    ],
)
def test_vertex_s_multi_regions_have_their_own_hosts_which_get_the_token(monkeypatch, location, host):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", location)
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", "token")
    endpoint = find_endpoint(PRESETS["vertex"], None, LaneEntry("").options)
    assert endpoint.base_url == f"https://{host}/v1/projects/p/locations/{location}/publishers/google"
    assert endpoint.key_headers == {"Authorization": "Bearer token"}


def test_nothing_that_users_read_names_a_retired_model():
    packages = ("cli", "export", "local", "providers", "race", "render", "serve", "tui")
    files = [ROOT / "README.md", ROOT / "Makefile", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.toml")]
    files += [file for package in packages for file in (ROOT / package).rglob("*.py")]
    texts = {file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in files}
    texts = {name: text for name, text in texts.items() if not name.startswith(RECOGNISERS)}
    texts["tiers"] = " ".join(model for vendor in PRESETS.values() for model in vendor.tiers)
    assert {name: found[0] for name, text in texts.items() if (found := RETIRED.search(text))} == {}
