"""The saved tokenizer against transformers' own."""

import pytest
from conversations import AWKWARD, LOOKED_UP, ORDER
from hypothesis import given
from hypothesis import strategies as st
from jinja2.sandbox import SecurityError
from local_lanes import REAL_CHAT_MODEL
from tiny_models import TEMPLATE, tiny_tokenizer
from transformers import AutoTokenizer

from streamrace.local.text.prompt import build_prompt
from streamrace.local.text.saved_tokenizer import SavedTokenizer, saved_copy
from streamrace.providers.request import Request, Settings, asking

EVERY_FEATURE = """
{% set seen = namespace(count=0, last=dict(role="none")) %}
{{ strftime_now("%Y") }}{{ eos_token }}{{ documents is none }}
{% for tool in tools or [] %}
    {{ tool | tojson(indent=2) }}{{ tool | tojson(separators=[",", ":"], sort_keys=true) }}
{% endfor %}
{% for message in messages %}
    {% if message.role == "tool" and not seen.count %}{{ raise_exception("No call came first.") }}{% endif %}
    {% set seen.count = seen.count + 1 %}
    {% if not message.content and not message.tool_calls %}{% continue %}{% endif %}
    {% generation %}{% set inner = 1 %}
    {{ message.content | trim }}{{ message.tool_calls | default([]) | tojson }}
    {% endgeneration %}{{ inner is defined }}
{% endfor %}
{% if enable_thinking is false %}<think></think>{% endif %}
"""
REQUESTS = [
    Request(asking("Zoë <b>?"), Settings(system="Be brief.", reasoning_effort="none")),
    Request(settings=Settings(tools=(ORDER,)), messages=LOOKED_UP),
    Request(messages=AWKWARD),
    Request(raw="Once upon"),
]


def assert_same_prompts(original):
    copy = saved_copy(original)
    for request in REQUESTS:
        assert build_prompt(copy, request, 10**6) == build_prompt(original, request, 10**6)
    return copy


@pytest.mark.parametrize(
    "template", [TEMPLATE, EVERY_FEATURE, {"default": TEMPLATE, "tool_use": EVERY_FEATURE}]
)
def test_prompts_are_those_of_transformers(template):
    assert assert_same_prompts(tiny_tokenizer(template))


def test_truncation_in_a_models_files_is_ignored_as_transformers_ignores_it():
    original = tiny_tokenizer()
    original.backend_tokenizer.enable_truncation(4)
    assert len(saved_copy(original).encode(" sky" * 50)) == 50


def test_a_tokenizer_that_behaves_differently_is_not_copied(monkeypatch):
    original = tiny_tokenizer()
    monkeypatch.setattr(original, "apply_chat_template", lambda *_, **__: "Its own way.")
    assert saved_copy(original) is None


@pytest.mark.parametrize(
    "template",
    [
        "{{ messages.__class__.__name__ }}",
        "{{ messages.append(1) }}",
        "{{ namespace(__html__=1) }}",
        "{% set space = namespace() %}{% set space.__html__ = 1 %}",
    ],
)
def test_a_template_stays_in_its_sandbox(template):
    with pytest.raises(SecurityError):
        SavedTokenizer("", {"default": template}, {}).apply_chat_template([], tokenize=False)


@pytest.mark.downloads
def test_the_real_models_tokens_are_the_same():
    original = AutoTokenizer.from_pretrained(REAL_CHAT_MODEL)
    copy = assert_same_prompts(original)

    @given(st.text())
    def check(text):
        assert (tokens := copy.encode(text)) == original.encode(text)
        assert copy.decode(tokens) == original.decode(tokens)

    check()
