"""Fuzz targets for a local model's reasoning and calls, which must read the same however they are split."""

from functools import partial
from itertools import groupby
from zlib import crc32

import msgspec

from streamrace.local.text.call_syntax import GEMMA, GLM, HARMONY_TURN, HERMES, LFM, MISTRAL, OLMO, QWEN_XML
from streamrace.local.text.reply_parser import ReplyParser
from streamrace.providers.request import CalledTool, Tool

KINDS = {"city": "string", "days": "integer", "note": ["string", "null"], "deep": "object"}
TOOLS = [Tool("f", parameters={"properties": {key: {"type": kind} for key, kind in KINDS.items()}})]
CALL = CalledTool("", "f", {"city": 'é "a"\n', "days": 3, "note": None, "deep": {"x": [1.5, "b"]}})
TAGS = {"[THINK]": "[/THINK]", "<|channel>thought": "<channel|>"}
# Some of these lie inside a tag, or inside each other.
STOPS = ["STOP", "TO", "think", "call", "\n\n"]


def read(parts, begun):
    parser = ReplyParser(STOPS, TOOLS, begun, TAGS)
    pieces = [piece for part in parts for piece in parser.feed(part)] + parser.finish()
    msgspec.json.encode(pieces)
    runs = groupby(pieces, lambda piece: (type(piece), getattr(piece, "name", None)))
    return parser.stopped, [(kind, "".join(map(characters, run))) for kind, run in runs]


def characters(piece):
    return getattr(piece, "text", "") + getattr(piece, "arguments", "")


def reply(begun, data):
    text = data.decode(errors="replace")
    whole = read([text], begun)
    for size in (1, 2 + crc32(data) % 20):
        assert read([text[start : start + size] for start in range(0, len(text), size)], begun) == whole


JSON_CALLS = f"<think>a</think>\nb{HERMES.write(CALL)}[THINK]c[/THINK]{MISTRAL.write(CALL)}"
TAGGED_CALLS = f"`a`</think>\n{QWEN_XML.write(CALL)}\n{GLM.write(CALL)}<tool_call>f</tool_call>b STOP"
LITERAL_CALLS = f"<|channel>thought\na<channel|>{GEMMA.write(CALL)}\n{LFM.write(CALL)}\n{OLMO.write(CALL)}"
MESSAGES = (
    "<|channel|>analysis<|message|>a<|end|>\n<|start|>assistant to=functions.f<|message|>{}<|end|>\n"
    "<|start|>assistant<|channel|>final<|message|>b"
)
TARGETS = {
    "local/json": (partial(reply, ""), JSON_CALLS.encode()),
    "local/tags": (partial(reply, ""), TAGGED_CALLS.encode()),
    "local/literals": (partial(reply, ""), LITERAL_CALLS.encode()),
    "local/harmony": (partial(reply, HARMONY_TURN), MESSAGES.encode()),
}
