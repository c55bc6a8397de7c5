"""Each family's way of reasoning and calling tools, from its template to the events of a reply."""

import json

import jsonschema
import numpy as np
import pytest
from chat_formats import FORMATS, tokenizer_for
from local_lanes import ScriptedDecoder, request
from replies import Reply
from tiny_models import TEMPLATE, tiny_tokenizer

from streamrace.local.devices import Placement
from streamrace.local.text.chat import ChatModel
from streamrace.local.text.pretrained import end_tokens
from streamrace.local.text.prompt import build_prompt
from streamrace.providers.events import Reasoning, Text, ToolCall
from streamrace.providers.request import CalledTool, Message, Request, Settings, Tool

PLAN = {
    "type": "object",
    "properties": {
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "zip": {"type": "string"},
        "days": {"type": "integer", "minimum": 1, "maximum": 9},
        "unit": {"enum": ["1", "km"]},
        "stops": {"type": "array", "items": {"$ref": "#/$defs/Stop"}, "maxItems": 2},
    },
    "required": ["zip", "days"],
    "$defs": {"Stop": {"type": "boolean"}},
}
CODE = {"properties": {"code": {"type": "string", "pattern": "^[0-9]{3}$"}}, "required": ["code"]}
TOOLS = (Tool("plan", parameters=PLAN), Tool("enter", parameters=CODE), Tool("wait"))
ANSWER = {"type": "object", "properties": {"sure": {"type": "boolean"}}, "required": ["sure"]}
TWO_CALLS = (
    Message("user", "Hello"),
    Message(
        "assistant", "", calls=tuple(CalledTool(city, "plan", {"zip": city}) for city in ("Oslo", "Bern"))
    ),
    Message("tool", "Snow", call_id="Oslo"),
    Message("tool", "Rain", call_id="Bern"),
)


@pytest.fixture(scope="module")
def tokenizers():
    return {name: tokenizer_for(name) for name in FORMATS}


def reply_of(decoder, tokenizer, ends=(0,), **settings):
    log = Reply()
    model = ChatModel(decoder, tokenizer, Placement(("cpu",), "fp32"), 4000, set(ends))
    model.prepare(request(max_tokens=600, **settings), 1, log.emit, lambda: False)()
    return log


def calls_in(log):
    pieces = log.of(ToolCall)
    return [
        (head.name, json.loads("".join(each.arguments for each in pieces if each.index == head.index)))
        for head in pieces
        if head.name
    ]


class Babbler(ScriptedDecoder):
    """Says anything that it is allowed to, with a liking for the tokens that close a string."""

    def __init__(self, tokenizer):
        super().__init__([], len(tokenizer))
        self._logits = np.zeros(len(tokenizer), np.float32)
        self._logits[[*tokenizer.get_added_vocab().values(), *tokenizer.encode('"')]] = 4
        self._closer, self._spelled = tokenizer.encode("</parameter>"), 0

    def feed(self, tokens):
        on_course = tokens[-1] == self._closer[self._spelled]
        self._spelled = (self._spelled + 1) % len(self._closer) if on_course else 0
        logits = self._logits.copy()
        logits[self._closer[self._spelled]] = 20 if self._spelled else 4
        return logits


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "gpt-oss",
            "<|channel|>analysis<|message|>Not Sydney.<|end|><|start|>assistant"
            "<|channel|>final<|message|>Canberra<|return|>more",
        ),
        ("gemma4", "<|channel>thought\nNot Sydney.<channel|>Canberra<|tool_response>more"),
        ("ministral", "[THINK]Not Sydney.[/THINK]Canberra<|user|>"),
        ("qwen3.5", "Not Sydney.</think>\n\nCanberra"),
    ],
)
def test_reasoning_is_kept_out_of_the_answer(tokenizers, name, text, tmp_path):
    tokenizer = tokenizers[name]
    # In Harmony, <|end|> ends a message and not the reply.
    ends = end_tokens(tmp_path, None, tokenizer) - ({0} if name == "gpt-oss" else set())
    log = reply_of(ScriptedDecoder(tokenizer.encode(text), len(tokenizer)), tokenizer, ends)
    assert "".join(each.text for each in log.of(Reasoning)) == "Not Sydney."
    assert (log.text, log.end) == ("Canberra", "stop")
    assert 0 < log.usage.reasoning_tokens < log.usage.output_tokens


@pytest.mark.parametrize(
    ("name", "opening", "call"),
    [
        ("hermes", "<tool_call>\n", '{"name": "plan", "arguments": {"zip": "12", "days": 3}}'),
        ("llama", "", '{"name": "plan", "parameters": {"zip": "12", "days": 3}}'),
        (
            "qwen3.5",
            "<tool_call>\n",
            "<function=plan>\n<parameter=zip>\n12\n</parameter>\n<parameter=days>\n3\n</parameter>\n</function>",
        ),
        (
            "glm",
            "<tool_call>",
            "plan<arg_key>zip</arg_key><arg_value>12</arg_value>"
            "<arg_key>days</arg_key><arg_value>3</arg_value></tool_call>",
        ),
        ("gemma4", "<|tool_call>", 'call:plan{days:3,zip:<|"|>12<|"|>}'),
        (
            "gpt-oss",
            "<|channel|>commentary",
            ' to=functions.plan <|constrain|>json<|message|>{"zip": "12", "days": 3}',
        ),
        ("lfm2", "<|tool_call_start|>", '[plan(zip="12", days=3)]'),
        ("olmo3", "<function_calls>", 'plan(zip="12", days=3)'),
        ("granite3", "<|tool_call|>", '[{"name": "plan", "arguments": {"zip": "12", "days": 3}}]'),
        ("ministral", "[TOOL_CALLS]", 'plan[ARGS]{"zip": "12", "days": 3}'),
        ("mistral", "[TOOL_CALLS]", '[{"name": "plan", "arguments": {"zip": "12", "days": 3}}]'),
    ],
)
def test_a_model_calls_in_its_own_words_whether_free_or_forced(tokenizers, name, opening, call):
    tokenizer = tokenizers[name]
    thought = "</think>" if name == "qwen3.5" else ""
    for text, settings in [
        (thought + opening + call, {}),
        (opening + call, {"json_output": ANSWER}),
        (call, {"tool_choice": "required"}),
    ]:
        script = tokenizer.encode(text)
        log = reply_of(ScriptedDecoder(script, len(tokenizer)), tokenizer, tools=TOOLS, **settings)
        assert calls_in(log) == [("plan", {"zip": "12", "days": 3})]
        assert (log.text, log.end, log.usage.output_tokens) == ("", "tool_call", len(script))


@pytest.mark.parametrize("name", FORMATS)
def test_whatever_a_forced_model_says_is_a_valid_call_or_answer(tokenizers, name):
    tokenizer = tokenizers[name]
    for seed, tool in enumerate([*TOOLS, *TOOLS[:1] * 4]):
        log = reply_of(
            Babbler(tokenizer), tokenizer, tools=TOOLS, tool_choice=tool.name, temperature=1, seed=seed
        )
        [(called, arguments)] = calls_in(log)
        assert (called, log.of(Text), log.end) == (tool.name, [], "tool_call")
        jsonschema.validate(arguments, tool.parameters or {"maxProperties": 0})
    log = reply_of(Babbler(tokenizer), tokenizer, json_output=ANSWER)
    jsonschema.validate(json.loads(log.text), ANSWER)


@pytest.mark.parametrize("name", FORMATS)
def test_every_earlier_call_and_result_reaches_the_model(tokenizers, name):
    prompt = build_prompt(tokenizers[name], Request(TWO_CALLS, Settings(tools=TOOLS)), 999)
    assert prompt.text.index("Oslo") < prompt.text.index("<|tool|>Snow") < prompt.text.index("<|tool|>Rain")
    assert prompt.text.index("Bern") < prompt.text.index("Rain")
    assert prompt.notes == prompt.dropped == ()


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("lfm2", '<|tool_call_start|>[plan(zip="Oslo")]<|tool_call_end|>'),
        ("granite3", '<|tool_call|>[{"name": "plan", "arguments": {"zip": "Oslo"}}]'),
    ],
)
def test_a_call_that_the_template_leaves_out_is_written_as_the_model_would(tokenizers, name, written):
    assert f"<|assistant|>{written}<|end|>" in build_prompt(tokenizers[name], Request(TWO_CALLS), 999).text


def test_an_unknown_syntax_is_noted():
    template = "{{ tools }}{% for m in messages %}{{ m.content }}{{ m.tool_calls }}{% endfor %}"
    [note] = build_prompt(tiny_tokenizer(template), request(tools=TOOLS), 999).notes
    assert "may show as text" in note


def test_words_beside_a_call_do_not_end_the_models_turn():
    template = (
        "{{ tools }}{{ messages }}{{ '<|end|>' if messages[1] and messages[1].content else '<|assistant|>' }}"
    )
    wordy = (TWO_CALLS[0], Message("assistant", "Looking.", calls=TWO_CALLS[1].calls), *TWO_CALLS[2:])
    prompt = build_prompt(tiny_tokenizer(template), Request(wordy), 999)
    assert prompt.text.endswith("<|assistant|>")
    assert "beside an earlier tool call" in prompt.notes[0]


REPEATS = "{{ reasoning_effort | default('medium') }}"
REFUSES = "{{ raise_exception('No.') if reasoning_effort and reasoning_effort not in LEVELS }}" + REPEATS
SWITCHES = "{{ 'none' if enable_thinking is false }}{% if enable_thinking is not false %}"


@pytest.mark.parametrize(
    ("template", "given"),
    [
        (REPEATS, ["low", "low", "high"]),
        (REFUSES.replace("LEVELS", "['none', 'high']"), ["none", "high", "high"]),
        (SWITCHES + REFUSES.replace("LEVELS", "['low', 'xhigh']") + "{% endif %}", ["none", "low", "xhigh"]),
    ],
    ids=["gpt-oss", "mistral", "qwen3.8"],
)
def test_a_template_gets_the_nearest_effort_that_it_has(template, given):
    tokenizer = tiny_tokenizer(TEMPLATE + template)
    for wanted, effort in zip(["none", "low", "max"], given, strict=True):
        prompt = build_prompt(tokenizer, request(reasoning_effort=wanted), 999)
        assert prompt.text.endswith(f"<|assistant|>{effort}")
        assert prompt.dropped == ()
        assert [f"given {effort}" in note for note in prompt.notes] == [True] * (effort != wanted)


def test_a_template_that_takes_only_parts_still_gets_the_prompt():
    template = TEMPLATE.replace("message.content", "message.content[0].text")
    assert build_prompt(tiny_tokenizer(template), request("Hi"), 999).text == "<|user|>Hi<|end|><|assistant|>"
