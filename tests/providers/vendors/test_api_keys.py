"""Which hosts receive a key, and that keys are redacted everywhere."""

import json

import msgspec
import pytest
from loopback import loopback
from paced_server import paced_server
from replies import chat_delta, race, sse

from streamrace.common.errors import InputError
from streamrace.providers.errors import LaneError
from streamrace.providers.events import Ready
from streamrace.providers.http.list_models import list_models
from streamrace.providers.spec import LaneOptions
from streamrace.providers.vendors.endpoint import find_endpoint
from streamrace.providers.vendors.lookup import load_vendor

KEY = "pit-0123456789abcdefghijklmnop"


def endpoint(provider, url=None, row=None):
    """Only resolves the endpoint: nothing is sent."""
    return find_endpoint(load_vendor(provider, row), url, LaneOptions())


@pytest.mark.parametrize(
    ("provider", "url", "gets_key"),
    [
        ("openai", None, True),
        ("openai", "https://API.openai.com:443/v1", True),
        ("openai", "https://eu.api.openai.com/v1", True),
        ("openai", "http://api.openai.com/v1", False),
        ("openai", "https://api.openai.com:8443/v1", False),
        ("openai", "https://api.openai.com.example.org/v1", False),
        ("openai", "https://example.org/api.openai.com", False),
        ("openai", "https://api.groq.com/openai/v1", False),
        ("moonshot", "https://api.moonshot.cn/v1", True),
        ("dashscope", "https://dashscope-us.aliyuncs.com/compatible-mode/v1", True),
        ("dashscope", "https://a-bucket.oss-us-west-1.aliyuncs.com", False),
        ("azure", "https://mine.openai.azure.com", True),
        ("azure", "https://mineopenai.azure.com", False),
        ("bedrock", "https://bedrock-runtime.eu-west-1.amazonaws.com", True),
        ("bedrock", "https://bedrock-runtime.s3-us-west-1.amazonaws.com", False),
        ("bedrock", "https://bedrock-runtime.eu-x.s3.amazonaws.com", False),
        ("ollama", "http://127.0.0.1:9", False),
    ],
)
def test_a_vendors_key_is_for_its_own_hosts(monkeypatch, provider, url, gets_key):
    monkeypatch.setenv(load_vendor(provider, None).key_env[0], KEY)
    assert bool(endpoint(provider, url).key_headers) == gets_key


def test_a_preset_moved_by_a_row_does_not_get_the_presets_key(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    row = {"base_url": "https://example.org/v1"}
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "account.json")
    assert not endpoint("vertex", row=row).google_credentials
    assert not endpoint("groq", row=row).key_headers
    assert endpoint("groq", row=row | {"key_env": "GROQ_API_KEY"}).key_headers


def test_a_region_cannot_change_the_host(monkeypatch):
    monkeypatch.setenv("AWS_REGION", "example.org/")
    with pytest.raises(InputError, match="AWS_REGION does not hold a valid region"):
        endpoint("bedrock")


@pytest.mark.parametrize("variable", ["OPENAI_BASE_URL", "OPENAI_API_BASE"])
async def test_the_key_follows_the_vendors_own_variable_and_no_other_address(monkeypatch, variable):
    with paced_server() as configured, paced_server() as other:
        monkeypatch.setenv(variable, configured.url)
        monkeypatch.setenv("OPENAI_API_KEY", f" {KEY}\n")
        await race("openai:ttft0-n1")
        await race(f"openai:ttft0-n1@{other.url}")
    assert [request.headers["authorization"] for request in configured.everything] == [f"Bearer {KEY}"] * 2
    assert [request.headers.get("authorization") for request in other.everything] == [None] * 2


@pytest.mark.parametrize(
    ("provider", "header", "value"),
    [
        ("openai", "authorization", f"Bearer {KEY}"),
        ("azure", "api-key", KEY),
        ("anthropic", "x-api-key", KEY),
        ("gemini", "x-goog-api-key", KEY),
        ("vertex", "authorization", f"Bearer {KEY}"),
        ("bedrock", "authorization", f"Bearer {KEY}"),
    ],
)
async def test_a_named_key_is_sent_as_the_vendor_wants_and_an_echo_is_hidden(
    monkeypatch, provider, header, value
):
    monkeypatch.setenv("MY_KEY", KEY)

    def echo(request, peer):
        error = {"message": f"{'x' * 575} {KEY} {request.path}", "code": KEY}
        peer.reply({"error": error}, 503, {"x-request-id": KEY, "retry-after-ms": 0})

    with loopback(echo) as server:
        options = {"key_env": "MY_KEY", "headers": {"X-Team": "blue-team"}}
        reply = await race(f"{provider}:m@{server.origin}?code=query-secret", options=options, retries=1)
    assert server.requests[0].headers[header] == value
    assert server.requests[0].headers["x-team"] == "blue-team"
    assert "code=query-secret" in server.requests[0].path
    shown = msgspec.json.encode([reply.events, reply.failure]).decode()
    assert not any(secret in shown for secret in (KEY[:12], "blue-team", "query-secret"))
    assert reply.of(Ready)[0].request["headers"][header] == "[hidden]"


async def test_a_key_in_the_answer_is_hidden_even_across_chunks(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    pieces = [f"whole {KEY}, split {KEY[:5]}", KEY[5:15], f"{KEY[15:]} done"]
    body = sse(*(chat_delta(content=piece) for piece in pieces), chat_delta("stop"))
    with loopback(lambda _, peer: peer.reply(body)) as server:
        reply = await race(f"openai:m@{server.url}", options={"key_env": "MY_KEY"})
    assert reply.text == f"whole [hidden], split {KEY[:5]}[hidden][hidden] done"


async def test_a_key_echoed_by_a_listing_is_hidden(monkeypatch):
    with loopback(lambda _, peer: peer.reply({"error": f"bad key {KEY}"}, 401)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        with pytest.raises(LaneError, match=r"HTTP 401: bad key \[hidden\]") as caught:
            await list_models("gpt", {})
    assert "OPENAI_API_KEY" in caught.value.failure.advice


async def test_a_redirect_is_not_followed():
    with (
        paced_server() as elsewhere,
        loopback(lambda _, peer: peer.reply(b"", 307, {"location": elsewhere.url})) as server,
    ):
        reply = await race(f"openai:m@{server.url}", retries=2)
    assert "Redirects are not followed" in reply.failure.advice
    assert len(server.requests) == 1
    assert elsewhere.everything == []


async def test_netrc_is_not_read(monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with paced_server() as proxy, paced_server() as server:
        monkeypatch.setenv("http_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", "")
        await race("openai:ttft0-n1@http://a.test/v1")
        await race(f"openai:ttft0-n1@{server.url}")
    assert len(proxy.requests) == len(server.requests) == 1
    assert not any(
        "authorization" in name for r in proxy.everything + server.everything for name in r.headers
    )


def google(request, peer):
    if request.path == "/token":
        return peer.reply({"access_token": KEY, "expires_in": 3600})
    peer.reply(
        sse({"candidates": [{"content": {"parts": [{"text": KEY}]}, "finishReason": "STOP"}]}),
        headers={"content-type": "text/event-stream"},
    )


async def test_vertex_signs_in_with_an_injected_service_account(monkeypatch, tmp_path):
    pytest.importorskip("google.auth.transport.requests")
    from cryptography.hazmat.primitives import serialization as pem
    from cryptography.hazmat.primitives.asymmetric import rsa

    private = rsa.generate_private_key(65537, 2048)
    private_key = private.private_bytes(
        pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
    ).decode()
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
    monkeypatch.setenv("GCP_PROJECT", "pits")
    with loopback(google) as server:
        account = {"type": "service_account", "client_email": "a@example.org", "private_key": private_key}
        (tmp_path / "account.json").write_text(json.dumps(account | {"token_uri": f"{server.origin}/token"}))
        rows = {"vertex": {"base_url_env": "TEST_VERTEX_URL"}}
        monkeypatch.setenv("TEST_VERTEX_URL", server.origin)
        reply = await race("vertex:gemini-3", rows=rows)
        await race(f"vertex:gemini-3@{server.origin}")
    sign_in, with_login, at_a_foreign_address = server.requests
    assert reply.failure is None
    assert reply.text == "[hidden]"
    assert sign_in.path == "/token"
    assert with_login.headers["authorization"] == f"Bearer {KEY}"
    assert with_login.path.startswith("/v1/projects/pits/locations/global/publishers/google/models/gemini-3:")
    assert "authorization" not in at_a_foreign_address.headers


@pytest.mark.parametrize(
    "content", ['{"type": "external_account"}', '{"type": "service_account"}', "not JSON"]
)
async def test_vertex_refuses_credentials_that_it_cannot_use(monkeypatch, tmp_path, content):
    pytest.importorskip("google.auth.transport.requests")
    (tmp_path / "account.json").write_text(content)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
    with loopback(google) as server:
        monkeypatch.setenv("TEST_VERTEX_URL", server.origin)
        reply = await race("vertex:m", rows={"vertex": {"base_url_env": "TEST_VERTEX_URL"}})
    assert "Cannot sign in to Google with" in reply.failure.message
    assert not server.everything


def test_vertex_with_no_credentials_says_how_to_get_them(monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "pits")
    with pytest.raises(InputError, match="gcloud auth application-default login"):
        endpoint("vertex")
