"""Chat templates with the messages that only the server sends: tool calls and late system messages."""

import pytest
from tiny_models import TEMPLATE, tiny_tokenizer

from streamrace.local.text.prompt import build_prompt
from streamrace.providers.errors import LaneError
from streamrace.providers.request import BAD_REQUEST, CalledTool, Message, Request, Settings, Tool

HELLO = Message("user", "Hello")
CALLED = (
    HELLO,
    Message("assistant", "", calls=(CalledTool("id1", "lap", {"n": 1}),)),
    Message("tool", "Done", call_id="id1", name="lap"),
)
LATE_SYSTEM = "{% for m in messages[1:] if m.role == 'system' %}"


def prompt(template, *messages, **settings):
    return build_prompt(
        tiny_tokenizer(template), Request(settings=Settings(**settings), messages=messages), 999
    )


@pytest.mark.parametrize(
    "template",
    [
        LATE_SYSTEM + "{{ raise_exception('No.') }}{% endfor %}" + TEMPLATE,
        TEMPLATE.replace("in messages", "in messages if message.role != 'system'"),
    ],
    ids=["raises", "skips"],
)
def test_a_late_system_message_is_refused_where_the_template_cannot_take_it(template):
    with pytest.raises(LaneError) as caught:
        prompt(template, HELLO, Message("system", "Be brief."))
    assert caught.value.failure.code == BAD_REQUEST + "prompt"
    assert "only as the first message" in caught.value.failure.message


def test_a_template_that_knows_tools_gets_calls_as_data():
    calls = (
        "{% for m in messages %}{% for c in m.tool_calls or [] %}[{{ c.function.arguments.n }}]{% endfor %}"
    )
    made = prompt("{{ tools | tojson }}" + calls + "{% endfor %}" + TEMPLATE, *CALLED, tools=(Tool("lap"),))
    assert "[1]<|user|>Hello<|end|><|assistant|><|end|><|tool|>Done" in made.text
    assert made.notes == ()


def test_a_template_without_tools_gets_calls_as_text():
    made = prompt(TEMPLATE, *CALLED, tools=(Tool("lap"),))
    assert made.text.startswith('<|system|>You can call these functions:\n{"name": "lap"')
    assert '<tool_call>\n{"name": "lap", "arguments": {"n": 1}}\n</tool_call>' in made.text
    assert "<|user|><tool_response>\nDone\n</tool_response>" in made.text
    assert made.notes


def test_reasoning_that_the_template_opens_is_closed_before_json():
    assert prompt(TEMPLATE + "<think>", HELLO).text.endswith("<think>")
    assert prompt(TEMPLATE + "<think>", HELLO, json_output=True).text.endswith("</think>\n\n")
