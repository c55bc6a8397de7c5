"""Chat templates with recorded conversations: tool calls and late system messages."""

import pytest
from conversations import AWKWARD, LOOKED_UP, ORDER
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


def prompt(template, *messages, verbatim=False, **settings):
    request = Request(settings=Settings(**settings), messages=messages, verbatim=verbatim)
    return build_prompt(tiny_tokenizer(template), request, 999)


@pytest.mark.parametrize(
    "template",
    [
        LATE_SYSTEM + "{{ raise_exception('No.') }}{% endfor %}" + TEMPLATE,
        TEMPLATE.replace("in messages", "in messages if message.role != 'system'"),
    ],
    ids=["raises", "skips"],
)
def test_a_late_system_message_is_the_users_text_where_the_template_cannot_take_it(template):
    late = Message("system", "Be brief.")
    made = prompt(template, HELLO, late)
    assert made.text == "<|user|>Hello\n\n<system>\nBe brief.\n</system><|end|><|assistant|>"
    assert "only at the start" in made.notes[0]
    assert made.dropped == ()
    assert prompt(template, HELLO, late, verbatim=True).dropped == ("late_system",)


def test_a_template_that_insists_on_taking_turns_gets_all_of_an_awkward_conversation():
    strict = (
        "{% for m in messages %}{% if m.role != loop.cycle('user', 'assistant') %}"
        "{{ raise_exception('Roles must alternate.') }}{% endif %}{% endfor %}"
    )
    text = prompt(strict + TEMPLATE, *AWKWARD, tools=(ORDER,)).text
    assert all(message.text.strip() in text for message in AWKWARD)


def test_a_speakers_name_is_dropped_unless_the_template_shows_it():
    named = Message("user", "I am Ann.", name="Ann")
    assert prompt(TEMPLATE, named).dropped == ("speaker_names",)
    shown = prompt("{{ messages[0].name }}: " + TEMPLATE, named)
    assert (shown.text[:5], shown.dropped) == ("Ann: ", ())


def test_words_that_a_template_loses_beside_a_call_are_noted():
    template = "{{ tools | tojson }}<tool_call>" + TEMPLATE.replace(
        "message.content", "message.tool_calls or message.content"
    )
    made = prompt(template, *LOOKED_UP, tools=(ORDER,))
    assert "<|tool|>A1 is in Lisbon" in made.text
    assert "beside an earlier tool call" in made.notes[0]


def test_a_template_that_loses_other_messages_is_refused():
    with pytest.raises(LaneError, match="leaves out a message of the user's") as caught:
        prompt(TEMPLATE.replace("in messages", "in messages[-1:]"), *AWKWARD)
    assert caught.value.failure.code == BAD_REQUEST + "prompt"


def test_a_template_that_knows_tools_gets_calls_as_data():
    calls = (
        "{% for m in messages %}{% for c in m.tool_calls or [] %}"
        "<tool_call>{{ c.function.name }}[{{ c.function.arguments.n }}]{% endfor %}"
    )
    made = prompt("{{ tools | tojson }}" + calls + "{% endfor %}" + TEMPLATE, *CALLED, tools=(Tool("lap"),))
    assert "lap[1]<|user|>Hello<|end|><|assistant|><|end|><|tool|>Done" in made.text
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
