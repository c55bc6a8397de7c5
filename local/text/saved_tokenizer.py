"""A chat model's tokenizer and template without transformers, which takes seconds to import."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from tokenizers import Tokenizer

_TEXT = " Zoë's 2 <b>cats</b> , 天\n\n\t🌍 . "
_USER = {"role": "user", "content": _TEXT}
_CALL = {
    "id": "a1b2c3d4e",
    "type": "function",
    "function": {"name": "find", "arguments": {"é": _TEXT, "a": 1}},
}
_TOOLS = [{"type": "function", "function": {"name": "find", "description": _TEXT, "parameters": {}}}]
_CONVERSATIONS = (
    [_USER],
    [{"role": "system", "content": _TEXT}, _USER, {"role": "assistant", "content": _TEXT}, _USER],
    [
        _USER,
        {"role": "assistant", "content": "", "tool_calls": [_CALL]},
        {"role": "tool", "content": _TEXT, "tool_call_id": _CALL["id"], "name": "find"},
    ],
)


@dataclass(frozen=True)
class SavedTokenizer:
    """Offers the part of a transformers tokenizer's interface that a chat model uses."""

    definition: str
    templates: dict[str, str]
    special_tokens: dict[str, str]

    @cached_property
    def backend_tokenizer(self) -> Tokenizer:
        return Tokenizer.from_str(self.definition)

    def encode(self, text: str, add_special_tokens: bool = True) -> list[int]:
        return self.backend_tokenizer.encode(text, add_special_tokens=add_special_tokens).ids

    def decode(self, tokens: list[int]) -> str:
        return self.backend_tokenizer.decode(tokens, skip_special_tokens=False)

    def apply_chat_template(
        self, messages: list[dict[str, Any]], tokenize: bool, tools: Any = None, **variables: Any
    ) -> str:
        name = "tool_use" if tools is not None and "tool_use" in self.templates else "default"
        variables = self.special_tokens | variables
        return _compile(self.templates[name]).render(
            messages=messages, tools=tools, documents=None, **variables
        )


def saved_copy(tokenizer: Any) -> SavedTokenizer | None:
    """A copy of a transformers tokenizer, or None if the two differ on any of some trial conversations."""
    # Encoding turns off any truncation and padding that the model's files ask for.
    tokenizer.encode(_TEXT)
    template = tokenizer.chat_template
    templates = template if isinstance(template, dict) else {"default": template}
    copy = SavedTokenizer(tokenizer.backend_tokenizer.to_str(), templates, tokenizer.special_tokens_map)
    return copy if _trial_results(copy) == _trial_results(tokenizer) else None


def _trial_results(tokenizer: Any) -> list[Any]:
    results: list[Any] = [tokenizer.encode(_TEXT), tokenizer.decode(tokenizer.encode(_TEXT))]
    for messages in _CONVERSATIONS:
        for options in ({}, {"tools": _TOOLS}, {"enable_thinking": False, "reasoning_effort": "low"}):
            try:
                text = tokenizer.apply_chat_template(
                    messages, tokenize=False, add_generation_prompt=True, **options
                )
                results.append(tokenizer.encode(text, add_special_tokens=False))
            except Exception as error:
                results.append(type(error))
    return results


class _GenerationTag(Extension):
    """`{% generation %}` marks the assistant's words for training, and changes nothing in a prompt."""

    tags = {"generation"}  # noqa: RUF012 (jinja declares it so)

    def parse(self, parser: Parser) -> nodes.Node:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))


class _PlainNamespace(Namespace):
    """Takes no name that Python could mistake for one of its special methods."""

    def __setitem__(self, name: str, value: Any) -> None:
        if str(name).startswith("_"):
            raise SecurityError(f"a template may not set {name!r}")
        super().__setitem__(name, value)


def _namespace(*mappings: Any, **values: Any) -> Namespace:
    namespace = _PlainNamespace()
    for name, value in dict(*mappings, **values).items():
        namespace[name] = value
    return namespace


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: Any, ensure_ascii: bool = False, indent: int | None = None, **layout: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, **layout)


@cache
def _compile(source: str) -> Template:
    """A template is a stranger's code, so it runs in a sandbox and is given functions, never classes."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols, _GenerationTag]
    )
    environment.filters["tojson"] = _to_json
    functions: dict[str, Callable[..., Any]] = {
        "dict": lambda *mappings, **values: dict(*mappings, **values),
        "namespace": _namespace,
        "raise_exception": _refuse,
        "strftime_now": lambda format: datetime.now().strftime(format),
    }
    return environment.from_string(source, functions)
