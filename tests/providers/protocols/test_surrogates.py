"""A character whose UTF-16 halves are escaped in separate chunks."""

import json

import msgspec
import pytest
from dialects import DIALECTS, each_dialect
from replies import amazon_events, parse, race
from voice_server import voice_server

from streamrace.providers.protocols.base.error_replies import describe_error
from streamrace.providers.protocols.base.json_fields import try_json

HIGH, LOW = "\ud83d", "\ude00"
CASES = [
    ([f"a{HIGH}", f"{LOW}b"], "a😀b"),
    ([HIGH, "", LOW + HIGH, LOW], "😀😀"),
    ([f"a{HIGH}", "b"], "a�b"),
    ([f"{LOW}a{HIGH}b😀", HIGH, HIGH, LOW], "�a�b😀�😀"),
    (["a", HIGH], "a"),
    ([f"\\ud83d{HIGH}", LOW], "\\ud83d😀"),
]


def parsed(dialect, messages):
    messages = [*messages, *dialect.end(dialect.stop)]
    if dialect.frame is amazon_events:
        body = amazon_events(*messages)
    else:
        frame = dialect.frame("@").decode().replace('"', "")
        body = "".join(frame.replace("@", json.dumps(message)) for message in messages).encode()
    reply = parse(dialect.protocol, [body])
    assert reply.failure is None
    assert msgspec.json.encode(reply.events)
    return reply


@each_dialect()
@pytest.mark.parametrize(("pieces", "whole"), CASES, ids=range(len(CASES)))
def test_text_and_reasoning(dialect, pieces, whole):
    assert parsed(dialect, [each for piece in pieces for each in dialect.text(piece)]).text == whole
    if dialect.thought:
        thoughts = [each for piece in pieces for each in dialect.thought(piece)]
        reply = parsed(dialect, [*thoughts, *dialect.text("Yes")])
        assert (reply.reasoning, reply.text) == (whole, "Yes")


@each_dialect("call")
def test_tool_arguments(dialect):
    if dialect.name in ("gemini/chat", "ollama/chat", "cloudflare/chat"):  # Their calls come whole.
        messages, expected = dialect.call("f", {"a": HIGH}), "�"
    elif dialect.name == "openai/responses":
        delta = {"type": "response.function_call_arguments.delta", "output_index": 0}
        pieces = [delta | {"delta": piece} for piece in ('{"a": "' + HIGH, LOW + '"}')]
        messages, expected = [dialect.call("f", "")[0], *pieces], "😀"
    else:
        messages, expected = [*dialect.call("f", '{"a": "' + HIGH), dialect.call("f", LOW + '"}')[-1]], "😀"
    assert parsed(dialect, messages).tool_calls == [{"name": "f", "arguments": {"a": expected}}]


def test_a_half_in_any_other_field_does_no_harm():
    dialect = DIALECTS["openai/chat"]
    assert parsed(dialect, [dialect.text("Hi")[0] | {"id": HIGH, "model": LOW}]).text == "Hi"
    assert describe_error(try_json(json.dumps({"error": f"Cut at {HIGH}"})))[0] == "Cut at �"


@pytest.mark.parametrize("api", ["realtime", "live"])
async def test_a_transcript(api):
    async def script(call):
        await call.word(f"a{HIGH}")
        await call.word(f"{LOW}b")
        await call.finish()

    async with voice_server(script) as server:
        assert (await race(server.lane(api))).text == "a😀b"
