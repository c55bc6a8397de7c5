"""How each text protocol words the same reply, so that one test can cover them all."""

from collections.abc import Callable
from dataclasses import dataclass

import pytest
from replies import amazon_events, chat_delta, json_lines, parse, sse
from scripted import trace_of

from streamrace.providers.protocols.registry import load_protocol


@dataclass(frozen=True)
class Dialect:
    """Each function gives the messages that say one thing."""

    name: str
    frame: Callable
    text: Callable
    end: Callable
    stop: str
    """The word for an ordinary end."""
    thought: Callable | None = None
    call: Callable | None = None
    """A whole tool call, at index 0 and with no id."""

    @property
    def protocol(self):
        return load_protocol(*self.name.split("/"))

    def parse(self, *steps, **details):
        return parse(self.protocol, [self.frame(*step) for step in steps], **details)


def traced(reply):
    """The trace of a parsed reply, in which event number N arrives after N seconds."""
    return trace_of(enumerate(reply.events))


def _chat_call(name, arguments):
    return [chat_delta(tool_calls=[{"index": 0, "function": {"name": name, "arguments": arguments}}])]


def _response(kind, **fields):
    return {"type": f"response.{kind}", "output_index": 0, **fields}


def _response_end(word):
    details = {"incomplete_details": {"reason": word}}
    return [_response("incomplete", response=details) if word else _response("completed", response={})]


def _block_delta(**delta):
    return {"type": "content_block_delta", "index": 0, "delta": delta}


def _candidate(*parts, **fields):
    return [{"candidates": [{"content": {"parts": list(parts)}, **fields}]}]


def _cohere(kind, **message):
    return [{"type": kind, "index": 0, "delta": {"message": message}}]


def _bedrock(**delta):
    return ["contentBlockDelta", {"contentBlockIndex": 0, "delta": delta}]


def _ollama_end(word):
    return [{"done": True, "done_reason": word}]


_DIALECTS = [
    Dialect(
        "openai/chat",
        sse,
        text=lambda text: [chat_delta(content=text)],
        end=lambda word: [chat_delta(word)],
        stop="stop",
        thought=lambda text: [chat_delta(reasoning_content=text)],
        call=_chat_call,
    ),
    Dialect(
        "openai/completions",
        sse,
        text=lambda text: [{"choices": [{"text": text}]}],
        end=lambda word: [{"choices": [{"finish_reason": word}]}],
        stop="stop",
    ),
    Dialect(
        "openai/responses",
        sse,
        text=lambda text: [_response("output_text.delta", delta=text)],
        end=_response_end,
        stop="",
        thought=lambda text: [_response("reasoning_text.delta", delta=text)],
        call=lambda name, arguments: [
            _response("output_item.added", item={"type": "function_call", "name": name}),
            _response(
                "output_item.done", item={"type": "function_call", "name": name, "arguments": arguments}
            ),
        ],
    ),
    Dialect(
        "anthropic/chat",
        sse,
        text=lambda text: [_block_delta(type="text_delta", text=text)],
        end=lambda word: [
            {"type": "message_delta", "delta": {"stop_reason": word}},
            {"type": "message_stop"},
        ],
        stop="end_turn",
        thought=lambda text: [_block_delta(type="thinking_delta", thinking=text)],
        call=lambda name, arguments: [
            {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "name": name}},
            _block_delta(type="input_json_delta", partial_json=arguments),
        ],
    ),
    Dialect(
        "gemini/chat",
        sse,
        text=lambda text: _candidate({"text": text}),
        end=lambda word: _candidate(finishReason=word),
        stop="STOP",
        thought=lambda text: _candidate({"text": text, "thought": True}),
        call=lambda name, arguments: _candidate({"functionCall": {"name": name, "args": arguments}}),
    ),
    Dialect(
        "cohere/chat",
        sse,
        text=lambda text: _cohere("content-delta", content={"text": text}),
        end=lambda word: [{"type": "message-end", "delta": {"finish_reason": word}}],
        stop="COMPLETE",
        thought=lambda text: _cohere("content-delta", content={"thinking": text}),
        call=lambda name, arguments: [
            *_cohere("tool-call-start", tool_calls={"function": {"name": name}}),
            *_cohere("tool-call-delta", tool_calls={"function": {"arguments": arguments}}),
        ],
    ),
    Dialect(
        "cohere/v1",
        json_lines,
        text=lambda text: [{"event_type": "text-generation", "text": text}],
        end=lambda word: [{"event_type": "stream-end", "finish_reason": word}],
        stop="COMPLETE",
    ),
    Dialect(
        "cloudflare/chat",
        sse,
        text=lambda text: [{"response": text}],
        end=lambda word: [{"finish_reason": word}],
        stop="stop",
        thought=lambda text: [chat_delta(reasoning_content=text)],
        call=lambda name, arguments: [{"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}],
    ),
    Dialect(
        "ollama/chat",
        json_lines,
        text=lambda text: [{"message": {"content": text}}],
        end=_ollama_end,
        stop="stop",
        thought=lambda text: [{"message": {"thinking": text}}],
        call=lambda name, arguments: [
            {"message": {"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}}
        ],
    ),
    Dialect(
        "ollama/completions",
        json_lines,
        text=lambda text: [{"response": text}],
        end=_ollama_end,
        stop="stop",
        thought=lambda text: [{"thinking": text}],
    ),
    Dialect(
        "bedrock/chat",
        amazon_events,
        text=lambda text: [_bedrock(text=text)],
        end=lambda word: [["messageStop", {"stopReason": word}]],
        stop="end_turn",
        thought=lambda text: [_bedrock(reasoningContent={"text": text})],
        call=lambda name, arguments: [
            ["contentBlockStart", {"contentBlockIndex": 0, "start": {"toolUse": {"name": name}}}],
            _bedrock(toolUse={"input": arguments}),
        ],
    ),
]
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def each_dialect(having="text"):
    chosen = [dialect for dialect in _DIALECTS if getattr(dialect, having)]
    return pytest.mark.parametrize("dialect", chosen, ids=lambda dialect: dialect.name)
