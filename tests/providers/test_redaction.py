"""Wherever a provider's text is cut, the cut leaves no part of a key."""

import pytest
from loopback import head, loopback
from replies import chat_delta, race, sse
from voice_server import voice_server

from streamrace.providers.http import stream
from streamrace.providers.redaction import Redactor

KEY = "~ecret-0123456789-abcdefghij"
"""Nothing else in a reply holds its first character."""


def failing(body, status=500):
    return lambda peer, text: peer.reply(body(text), status)


def raw(data):
    return lambda peer, text: (peer.write(data(text.encode())), peer.hang_up())


# The length at which each place cuts, and a server that puts a text there.
PLACES = {
    "error message": (600, failing(lambda text: {"error": {"message": text}})),
    "error code": (80, failing(lambda text: {"error": {"message": "no", "code": text}})),
    "error page": (200, failing(str.encode)),
    "blank error page": (4000, failing(lambda text: text.replace("x", " ").encode())),
    "limit on the body": (65_536, failing(lambda text: f"<{text[2:].replace('x~', 'x>~')}".encode())),
    "error in the stream": (600, failing(lambda text: sse({"error": text}), 200)),
    "broken JSON": (120, failing(sse, 200)),
    "another protocol": (120, failing(str.encode, 200)),
    "wrong type": (58, failing(lambda text: sse(chat_delta(tool_calls=text)), 200)),
    "id and model": (200, failing(lambda text: sse({"id": text, "model": text}), 200)),
    "header": (200, lambda peer, text: peer.reply(b"", 500, {"x-request-id": text})),
    "dropped body": (20, raw(lambda text: head(500, {"content-length": 999}) + text[:20])),
}


@pytest.mark.parametrize("place", PLACES)
async def test_no_part_of_a_key_is_left_at_a_cut(monkeypatch, place):
    monkeypatch.setenv("MY_KEY", KEY)
    length, answer = PLACES[place]
    with loopback(lambda request, peer: answer(peer, text)) as server:
        for shown in (1, 4, 10, 11, 12, 20):
            text = "x" * (length - shown) + KEY + " and more"
            reply = await race(f"openai:m@{server.url}", options={"key_env": "MY_KEY"}, cold=True)
            assert reply.failure
            assert KEY[0] not in repr((reply.failure, reply.events))


async def test_nor_in_an_error_that_stalls_and_is_retried(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setattr(stream, "ERROR_BODY_WAIT_S", 0.2)
    opening = head(500, {"content-length": 999, "retry-after-ms": 0}) + f"bad {KEY[:10]}".encode()
    with loopback(lambda _, peer: (peer.write(opening), peer.pause())) as server:
        reply = await race(f"openai:m@{server.url}", options={"key_env": "MY_KEY"}, cold=True, retries=1)
    assert reply.failure.message == "HTTP 500: bad …"
    assert "Retrying" in reply.kinds
    assert KEY[0] not in repr(reply.events)


@pytest.mark.parametrize("api", ["realtime", "live"])
async def test_nor_on_a_websocket(monkeypatch, api):
    monkeypatch.setenv("MY_KEY", KEY)
    error = {"type": "error", "error": {"message": "x" * 590 + KEY}}
    async with voice_server(lambda call: call.send(error)) as server:
        reply = await race(server.lane(api), options={"key_env": "MY_KEY"})
    assert reply.failure.message == "x" * 590 + "…"


def test_only_the_start_of_a_secret_at_a_cut_is_removed():
    assert Redactor([KEY, "pass"]).text("~ecret, pa, so… pas…") == "~ecret, pa, so… …"
