import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrace.common.errors import InputError
from streamrace.providers.request import Settings
from streamrace.providers.resolve.lanes import assign_key_envs, redact_spec, resolve_lanes
from streamrace.providers.spec import LaneEntry, LaneOptions
from streamrace.providers.vendors.lookup import provider_statuses
from streamrace.providers.vendors.table import PRESETS

HERE, THERE = "http://127.0.0.1:8000/v1", "http://127.0.0.2:8000/v1"


@pytest.fixture
def every_key(monkeypatch):
    for vendor in PRESETS.values():
        for names in (vendor.key_env, vendor.token_env, *vendor.blanks.values()):
            for name in names[:1]:
                monkeypatch.setenv(name, "us-east-1")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://paddock.openai.azure.com")


def resolve(lane, rows=None, **options):
    return resolve_lanes([LaneEntry(lane, LaneOptions(**options))], rows or {})[0]


def names(*lanes):
    return [spec.name for spec in resolve_lanes([LaneEntry(x) if isinstance(x, str) else x for x in lanes])]


@pytest.mark.parametrize(
    ("lane", "provider", "api", "model", "name"),
    [
        ("groq:llama-3.3-70b-versatile", "groq", "chat", "llama-3.3-70b-versatile", "groq/llama-3.3-70b"),
        ("ollama:llama3:8b", "ollama", "chat", "llama3:8b", "ollama/llama3:8b"),
        ("OpenAI:gpt-5", "openai", "responses", "gpt-5", "openai/gpt-5"),
        ("gpt/chat:gpt-5", "openai", "chat", "gpt-5", "openai/gpt-5"),
        (f"openai:a/b:c@d@{HERE}", "openai", "chat", "a/b:c@d", "127.0.0.1:8000/b:c@d"),
        (f"qwen3@{HERE}", "openai", "chat", "qwen3", "127.0.0.1:8000/qwen3"),
        (f"perplexity:sonar@{HERE}", "perplexity", "chat", "sonar", "127.0.0.1:8000/sonar"),
        ("perplexity:perplexity/sonar", "perplexity", "responses", "perplexity/sonar", "perplexity/sonar"),
        ("azure:gpt-4.1", "azure", "chat", "gpt-4.1", "paddock/gpt-4.1"),
        ("vertex:gemini-3@001", "vertex", "chat", "gemini-3@001", "vertex/gemini-3@001"),
        ("claude-haiku-4-5-20251001", "anthropic", "chat", "claude-haiku-4-5-20251001", "claude-haiku-4-5"),
        ("ft:gpt-4o:me::1", "openai", "responses", "ft:gpt-4o:me::1", "ft:gpt-4o:me::1"),
        ("gpt-audio", "openai", "chat", "gpt-audio", "gpt-audio"),
        ("text-embedding-3", "openai", "embeddings", "text-embedding-3", "text-embedding-3"),
        ("embed-v4.0", "cohere", "embeddings", "embed-v4.0", "embed-v4.0"),
        ("command-a", "cohere", "chat", "command-a", "command-a"),
        ("gemini-3-pro", "gemini", "chat", "gemini-3-pro", "gemini-3-pro"),
        ("@cf/meta/llama-3-instruct", "cloudflare", "chat", "@cf/meta/llama-3-instruct", "llama-3"),
        ("cloudflare:@cf/x/y", "cloudflare", "chat", "@cf/x/y", "cloudflare/y"),
        ("kimi:auto", "moonshot", "chat", "auto", "moonshot/auto"),
        ("step:auto", "stepfun", "chat", "auto", "stepfun/auto"),
        ("zhipuai:glm", "zhipu", "chat", "glm", "zhipu/glm"),
        ("siliconcloud:m", "siliconflow", "chat", "m", "siliconflow/m"),
        ("fake:fast", "fake", None, "fast", "simulated/fast"),
        ("local:Org/SmolLM2-135M-Instruct", "local", None, "Org/SmolLM2-135M-Instruct", "SmolLM2-135M"),
        ("local/embeddings:./my models/e5/", "local", "embeddings", "./my models/e5/", "e5"),
    ],
)
def test_lanes_resolve(every_key, lane, provider, api, model, name):
    spec = resolve(lane)
    assert spec.provider == provider
    assert spec.api == api
    assert spec.model == model
    assert spec.name == name


@pytest.mark.parametrize(
    ("lane", "cause"),
    [
        ("grok:llama", "Did you mean 'groq'"),
        ("groq/llama", "Did you mean 'groq:llama'"),
        ("qwen3", "does not say which provider"),
        ("antropic", "Did you mean 'anthropic'"),
        ("groq:", "model is missing"),
        ("", "needs a model"),
        (HERE, "address alone"),
        ("fake:fsat", "Did you mean 'fast'"),
        ("openai/respones:m", "Did you mean 'responses'"),
        ("anthropic/embeddings:m", "has no API 'embeddings'"),
        ("openai:m@localhost:8000/v1", "must start with http"),
        ("openai:m@http://", "must be an http"),
        ("openai:m@http://host:99999", "port that is not valid"),
        ("openai:m@http://a\\b/v1", "must be an http"),
        ("openai:m@http://[::1", "not valid"),
        ("groq:m\x1b[2J", "control character"),
        (f"local:m@{HERE}", "takes no @URL"),
        ("openai/chat:m@ws://127.0.0.1:1", "only for realtime and live"),
        ("anthropic/realtime:m", "has no API"),
        ("voice:", "needs one text lane"),
        ("voice:voice:fake:fast", "needs one text lane"),
        ("voice:openai:m@ws://127.0.0.1:1", "answers in text"),
        ("groq:m", "set GROQ_API_KEY"),
        ("azure:m", "AZURE_OPENAI_ENDPOINT"),
        ("@cf/a/b", "CLOUDFLARE_ACCOUNT_ID"),
        ("bedrock:m", "AWS_REGION"),
        ("vertex:m", "GOOGLE_CLOUD_PROJECT"),
    ],
)
def test_an_invalid_lane_gets_a_specific_error(lane, cause):
    with pytest.raises(InputError, match=cause) as caught:
        resolve(lane)
    assert str(caught.value).isprintable()


@given(
    st.lists(
        st.sampled_from(
            ["openai", "local", "azure", "gpt-5", "http://", "http", "[", "é", "..", "1", *":/@?#= \0"]
        )
    )
)
def test_any_text_is_a_lane_or_an_input_error(pieces):
    try:
        name = resolve("".join(pieces)).name
    except InputError as error:
        name = str(error)
    assert name
    assert name.isprintable()


@pytest.mark.parametrize(
    ("lane", "options", "cause"),
    [
        (f"openai:m@{HERE}", {"device": "cpu"}, "device is only for local lanes"),
        ("local:m", {"rpm": 5}, "rpm is only for hosted lanes"),
        (f"openai:m@{HERE}", {"headers": {"X-A": "b\r\nHost: c"}}, "line break"),
        (f"openai:m@{HERE}", {"headers": {"Content-Length": "1"}}, "cannot be set"),
        (f"openai:m@{HERE}", {"key_env": "NOT_THERE"}, "NOT_THERE is not set"),
    ],
)
def test_bad_options(lane, options, cause):
    with pytest.raises(InputError, match=cause):
        resolve(lane, **options)


def test_names_show_what_tells_lanes_apart(every_key):
    efforts = [LaneEntry("openai:gpt-5", settings=Settings(reasoning_effort=e)) for e in ("low", "high")]
    assert names(*efforts) == ["openai/gpt-5 effort=low", "openai/gpt-5 effort=high"]
    assert names("openai:gpt-5", "openai/chat:gpt-5") == ["openai/gpt-5 responses", "openai/gpt-5 chat"]
    assert names(f"openai:m@{HERE}", f"vllm:m@{HERE}") == ["127.0.0.1:8000/m openai", "127.0.0.1:8000/m vllm"]
    assert names("local:a/m", "local:b/m") == ["a/m", "b/m"]
    precisions = [LaneEntry("local:m", LaneOptions(precision=p, device="cpu")) for p in ("int8", "fp32")]
    assert names(*precisions) == ["m int8", "m fp32"]
    assert names(precisions[0]) == ["m"]
    named = LaneEntry("fake:slow", LaneOptions(name="m\n#2\x1b"))
    assert names("local:m", "local:m", named) == ["m", "m #3", "m #2"]


@pytest.mark.parametrize(
    "key", ["sk-proj-abc123", "gsk_Abc123Def456", "A1B2C3D4E5F6G7H8I9J0K1L2", "YWJj123=="]
)
def test_a_pasted_key_is_never_shown_in_an_error(key):
    entry = LaneEntry(f"openai:m@{HERE}")
    for attempt in (
        lambda: assign_key_envs([entry], [key]),
        lambda: assign_key_envs([entry], [f"{key}=NAME"]),
        lambda: resolve(entry.lane, key_env=key),
        lambda: resolve(f"openai:m@http://me:{key}@host/v1"),
        lambda: resolve(f"nobody:m@http://host/v1?key={key}"),
        lambda: resolve("mine:m", {"mine": {"base_url": HERE, "key_env": key}}),
        lambda: resolve("mine:m", {"mine": {"base_url": HERE, "api_key": key}}),
    ):
        with pytest.raises(InputError) as caught:
            attempt()
        assert key.rstrip("=") not in str(caught.value)


def test_key_env_goes_to_one_host_only():
    def assigned(lanes, *key_envs):
        return [entry.options.key_env for entry in assign_key_envs([*map(LaneEntry, lanes)], key_envs)]

    a, b, c = f"openai:a@{HERE}", f"openai:b@{HERE}", f"openai:c@{THERE}?v=1"
    assert assigned([a, b, "groq:m", "fake:fast"], "K") == ["K", "K", None, None]
    assert assigned([a, c], "K", f"{c}=L") == ["K", "L"]
    assert assigned([a, b, c], "127.0.0.1:8000=K") == ["K", "K", None]
    assert assigned([a, b], "127.0.0.1:8000/b=K") == [None, "K"]
    assert assigned(["groq:m"], "K") == ["K"]
    for lanes, key_env in [([a, c], "K"), ([a, c], "openai=K"), (["groq:m", "xai:m"], "K")]:
        with pytest.raises(InputError, match="several hosts"):
            assigned(lanes, key_env)
    with pytest.raises(InputError, match="fits no hosted lane"):
        assigned([a], "other=K")


def test_the_public_spec_holds_no_secret_and_keeps_the_rest():
    row = {"base_url": f"{HERE}?sig=SECRET", "headers": {"x": "SECRET"}, "extra_body": {"apiKey": "SECRET"}}
    extra = {
        "peft": "mine",
        "eos_token": "</s>",
        "user": {"access_token": "SECRET"},
        "x": "sk-SECRET12345678",
    }
    lane = f"mine:m@{HERE}?api-version=1&code=SECRET"
    public = redact_spec(resolve(lane, {"mine": row}, headers={"X-Team": "SECRET"}, extra_body=extra))
    saved = msgspec.json.encode(public).decode()
    assert "SECRET" not in saved
    assert all(kept in saved for kept in ("api-version=1", '"peft":"mine"', "</s>", "X-Team"))


def test_a_row_adds_a_vendor_or_changes_one(monkeypatch):
    monkeypatch.setenv("ACME_KEY", "k")
    rows = {"Acme": {"base_url": HERE, "key_env": "ACME_KEY", "aliases": ["ac"]}, "kimi": {"base_url": THERE}}
    assert resolve("ac:m", rows).name == "acme/m"
    assert resolve("ac:m", rows).vendor_row == rows["Acme"]
    assert resolve("moonshot:m", rows).vendor_row == rows["kimi"]


@pytest.mark.parametrize(
    ("lane", "provider"),
    [
        ("gpt-realtime", "openai"),
        ("acme-realtime", "openai"),
        ("grok-realtime", "xai"),
        ("gemini-realtime", "gemini"),
        ("kimi-realtime", "moonshot"),
    ],
)
def test_a_realtime_name_goes_to_openai_only_if_no_other_preset_claims_it(every_key, lane, provider):
    assert resolve(lane).provider == provider


def test_a_row_claims_bare_names_from_their_start():
    rows = {"Acme": {"base_url": HERE, "bare_models": "rocket-"}}
    assert resolve("rocket-1", rows).provider == "acme"
    assert resolve("rocket-1", rows).name == "rocket-1"
    assert resolve("voice:rocket-1", rows).provider == "acme"
    with pytest.raises(InputError, match="does not say which provider"):
        resolve("my-rocket-1", rows)


def test_a_pattern_for_a_preset_adds_to_its_own(every_key):
    rows = {"kimi": {"bare_models": "luna-"}}
    assert resolve("luna-1", rows).provider == "moonshot"
    assert resolve("kimi-k2", rows).provider == "moonshot"


@pytest.mark.parametrize("name", ["acme", "groq"])
@pytest.mark.parametrize(
    "lane", ["gpt-5", "claude-4", "acme-realtime", f"qwen3@{THERE}", "xai:m", "fake:fast"]
)
def test_a_pattern_cannot_divert_a_lane_that_already_resolves(every_key, name, lane):
    assert resolve(lane, {name: {"base_url": HERE, "bare_models": ".*"}}) == resolve(lane)


def test_a_pattern_does_not_claim_a_misspelt_provider():
    with pytest.raises(InputError, match="Did you mean 'anthropic'"):
        resolve("antropic:claude-4", {"acme": {"base_url": HERE, "bare_models": ".*"}})


def test_a_name_that_two_rows_claim_is_refused():
    rows = {"a": {"base_url": HERE, "bare_models": "rocket"}, "b": {"base_url": THERE, "bare_models": "r"}}
    with pytest.raises(InputError, match="bare_models of a and b"):
        resolve("rocket-1", rows)


def test_key_env_counts_a_claimed_name_as_its_vendors_host():
    rows = {"acme": {"base_url": HERE, "bare_models": "rocket-"}}
    with pytest.raises(InputError, match="several hosts"):
        assign_key_envs([LaneEntry("rocket-1"), LaneEntry("gpt-5")], ["K"], rows)


def test_a_row_picks_the_api_from_the_models_name():
    rows = {"acme": {"base_url": HERE, "api_by_model": {"embeddings": "-vec$"}}}
    assert resolve("acme:small-vec", rows).api == "embeddings"
    assert resolve("acme:small", rows).api == "chat"
    assert resolve("acme/chat:small-vec", rows).api == "chat"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"baseurl": HERE}, "Did you mean 'base_url'"),
        ({}, "base_url is missing"),
        ({"base_url": "example.com"}, "must be an http"),
        ({"base_url": "https://{zone}.example.com"}, "blank"),
        ({"base_url": HERE, "protocol": "grpc"}, "protocol"),
        ({"base_url": HERE, "ask_usage": "no"}, "ask_usage"),
        ({"base_url": HERE, "unsupported": ["temprature"]}, "Did you mean 'temperature'"),
        ({"base_url": HERE, "refusals": [{"models": "(", "settings": []}]}, "regular expression"),
        ({"base_url": HERE, "bare_models": "("}, "regular expression"),
        ({"base_url": HERE, "bare_models": "a{99999999999999999999}"}, "regular expression"),
        ({"base_url": HERE, "bare_models": ["a"]}, "bare_models"),
        ({"base_url": HERE, "api_by_model": {"chat": "("}}, "regular expression"),
        ({"base_url": HERE, "api_by_model": {"v1": "a"}}, "api_by_model must be one of chat"),
        ({"base_url": HERE, "default_api": "realtime"}, "default_api must be one of chat"),
        ("text", "must be a table"),
    ],
)
def test_an_invalid_row_gets_a_specific_error(row, cause):
    with pytest.raises(InputError, match=rf"\[vendors.acme\].*{cause}"):
        resolve("fake:fast", {"acme": row})


@pytest.mark.parametrize(
    ("name", "key_variable", "has_key", "missing"),
    [
        ("gemini", "GOOGLE_GEMINI_API_KEY", True, ()),
        ("groq", "GROQ_API_KEY", False, ("GROQ_API_KEY",)),
        ("cloudflare", "CF_API_KEY", True, ("CLOUDFLARE_ACCOUNT_ID",)),
        ("azure", "AZURE_OPENAI_API_KEY", False, ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY")),
        ("mlc", None, False, ()),
    ],
)
def test_statuses_say_what_is_missing(monkeypatch, name, key_variable, has_key, missing):
    monkeypatch.setenv("GOOGLE_GEMINI_API_KEY", "k")
    monkeypatch.setenv("CF_API_KEY", "k")
    (status,) = (status for status in provider_statuses({}) if status.name == name)
    assert status.key_variable == key_variable
    assert status.has_key == has_key
    assert status.missing == missing
    assert status.ready == (not missing)
