"""Small chat templates that write calls, and fail to, as the templates of today's open models do."""

from typing import NamedTuple

from tiny_models import tiny_tokenizer


class Format(NamedTuple):
    tokens: list[str]
    call: str
    """Jinja for the call `f`."""
    calls: str = "m.tool_calls or []"
    ending: str = "<|assistant|>"


def each_argument(text):
    return "{% for key, value in f.arguments.items() %}" + text + "{% endfor %}"


FORMATS = {
    "hermes": Format([], "<tool_call>\n{{ f | tojson }}\n</tool_call>"),
    "llama": Format(
        ["<|python_tag|>"],
        "{{ raise_exception('One call.') if loop.length > 1 }}"
        '{"name": "{{ f.name }}", "parameters": {{ f.arguments | tojson }}}',
    ),
    "qwen3.5": Format(
        [],
        "<tool_call>\n<function={{ f.name }}>\n"
        + each_argument("<parameter={{ key }}>\n{{ value }}\n</parameter>\n")
        + "</function>\n</tool_call>",
        ending="<|assistant|><think>\n",
    ),
    "glm": Format(
        ["<tool_call>", "</tool_call>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"],
        "<tool_call>{{ f.name }}"
        + each_argument("<arg_key>{{ key }}</arg_key><arg_value>{{ value }}</arg_value>")
        + "</tool_call>",
    ),
    "gemma4": Format(
        ["<|tool_call>", "<tool_call|>", '<|"|>', "<|channel>", "<channel|>", "<|tool_response>"],
        "<|tool_call>call:{{ f.name }}{{ '{' }}"
        + each_argument('{{ key }}:<|"|>{{ value }}<|"|>')
        + "}<tool_call|>",
    ),
    "gpt-oss": Format(
        ["<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|call|>", "<|return|>"],
        " to=functions.{{ f.name }}<|channel|>commentary json<|message|>{{ f.arguments | tojson }}<|call|>",
        calls="(m.tool_calls or [])[:1]",
        ending="Reasoning: {{ reasoning_effort | default('medium') }}<|start|>assistant",
    ),
    "lfm2": Format(["<|tool_call_start|>", "<|tool_call_end|>"], ""),
    "olmo3": Format([], "<function_calls>{{ f.name }}({{ f.arguments }})</function_calls>"),
    "granite3": Format(["<|tool_call|>"], ""),
    "ministral": Format(
        ["[TOOL_CALLS]", "[ARGS]", "[THINK]", "[/THINK]"],
        "[TOOL_CALLS]{{ f.name }}[ARGS]{{ f.arguments | tojson }}",
    ),
    "mistral": Format(["[TOOL_CALLS]"], "[TOOL_CALLS][{{ f | tojson }}]"),
}


def tokenizer_for(name):
    form = FORMATS[name]
    tokenizer = tiny_tokenizer(
        "{{ tools | tojson if tools }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}"
        f"{{% for call in {form.calls} %}}{{% set f = call.function %}}{form.call}{{% endfor %}}"
        f"<|end|>{{% endfor %}}{form.ending}"
    )
    tokenizer.add_tokens(form.tokens, special_tokens=True)
    return tokenizer
