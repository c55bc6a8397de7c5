"""Access control and request size limits."""

import openai
import pytest
from commands import race_json
from serving import said, serving

from streamrace.common.errors import InputError
from streamrace.serve.access import KEY_VARIABLE, AccessPolicy
from streamrace.serve.bodies import MAX_BODY_BYTES

CHAT, HELLO = "/v1/chat/completions", {"model": "any", "messages": said("Hello")}
PAGE = "http://localhost:3000"


def test_it_binds_loopback_unless_told(remote):
    assert remote.url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "gpu.example"])
def test_any_other_address_needs_a_key(monkeypatch, host):
    with pytest.raises(InputError, match=KEY_VARIABLE):
        AccessPolicy(host)
    monkeypatch.setenv(KEY_VARIABLE, "a key")
    assert AccessPolicy(host).host == host


def test_every_route_but_health_requires_the_key(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "open-sesame")
    with serving("fake:fast", **{KEY_VARIABLE: "open-sesame"}) as served:
        race = (f"openai:fast@{served.url}", "-p", "Hello", "--max-tokens", 2, "--key-env", KEY_VARIABLE)
        assert race_json(*race)[0]["results"][0]["text"] == "This is"
        assert served.client_with("open-sesame").models.list().data[0].owned_by == "fake"
        with pytest.raises(openai.AuthenticationError):
            served.client_with("open-sesam").models.list()
        for path in (CHAT, "/v1/completions", "/v1/embeddings", "/inference", "/stream"):
            assert served.call(path, {}).status == 401
        assert served.call("/v1/models", headers={"Authorization": "Bearer é"}).status == 401
        assert served.call("/health").status == 200
        keyed = {"Authorization": "Bearer open-sesame", "Host": "gpu.example"}
        assert served.call("/v1/models", headers=keyed).status == 200
        assert served.call("/v1/models", headers=keyed | {"Origin": PAGE}).status == 403
        assert "sesam" not in served.log


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "page.example"}, 403),
        ({"Host": "localhost.page.example:8000"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "http://localhost:3001"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
    ],
)
def test_a_web_page_cannot_call(remote, provider, headers, status):
    for path, body in ((CHAT, HELLO), ("/inference", {"prompt": "Hello"})):
        answer = remote.call(path, body, headers)
        assert answer.status == status
        assert answer.headers["Access-Control-Allow-Origin"] is None
    assert provider.everything == []


@pytest.mark.parametrize("host", ["localhost:8000", "[::1]:8000", "127.0.0.1"])
def test_every_loopback_host_is_accepted(remote, host):
    assert remote.call("/v1/models", headers={"Host": host}).status == 200


def test_a_page_at_an_allowed_origin_can_call(remote):
    headers = {"Origin": PAGE, "Access-Control-Request-Headers": "authorization,content-type"}
    preflight = remote.call(CHAT, headers=headers, method="OPTIONS")
    assert preflight.status == 204
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization,content-type"
    for body, status in ((HELLO, 200), (HELLO | {"stream": True}, 200), ({}, 400)):
        answer = remote.call(CHAT, body, {"Origin": PAGE})
        assert answer.status == status
        assert answer.headers["Access-Control-Allow-Origin"] == PAGE


@pytest.mark.parametrize("origin", ["*", "null", "localhost:3000", "http://localhost/app"])
def test_only_one_whole_site_can_be_allowed(origin):
    with pytest.raises(InputError, match="--allow-origin"):
        AccessPolicy(origins=[origin])


def test_a_body_past_the_limit_is_413(remote):
    assert remote.call(CHAT, b"{}".ljust(MAX_BODY_BYTES - 1)).status == 400
    answer = remote.call(CHAT, b"{}".ljust(MAX_BODY_BYTES + 1))
    assert answer.status == 413
    assert "16 MB" in answer.body["error"]["message"]
