"""Holds a reply to JSON or to a tool call, by ruling out every token that could not lead there."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from llguidance import LLMatcher, LLParserLimits, LLTokenizer
from llguidance.hf import from_tokenizer
from torch import Tensor

from ...common.text import excerpt, first_line
from ...providers.errors import LaneError
from ...providers.events import Failure
from ...providers.request import Settings, Tool, unfit

# Given free whitespace, a small model can spend its whole cap on blank lines.
ONE_LINE = {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}
ANY_OBJECT = {"type": "object"}
ADDS_KEYS = {"allOf", "anyOf", "oneOf", "$ref", "minProperties"}
LIMITS = LLParserLimits(verbose_errors=False)


def forces_a_call(settings: Settings) -> bool:
    return bool(settings.tools) and settings.tool_choice not in (None, "auto", "none")


def is_guided(settings: Settings) -> bool:
    return forces_a_call(settings) or settings.json_output not in (None, False)


class Guide:
    """Follows one reply through its grammar."""

    def __init__(self, matcher: LLMatcher) -> None:
        self._matcher = matcher

    def choose(self, sample: Callable[[Tensor], int], logits: Tensor) -> int:
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        ruled_out = (allowed[: len(logits)] == 0).to(logits.device)
        token = sample(logits.masked_fill(ruled_out, -torch.inf))
        # llguidance never raises: it enters a state of error, and stays there.
        if not self._matcher.consume_token(token):
            message = f"The schema could not be followed further: {excerpt(self._matcher.get_error(), 300)}"
            raise LaneError(Failure(message, "Simplify the schema."))
        return token


class Grammars:
    def __init__(self, tokenizer: Any, vocabulary: int, end_tokens: set[int]) -> None:
        self._tokenizer = tokenizer
        self._vocabulary = vocabulary
        self._end_tokens = end_tokens

    @cached_property
    def _tokens(self) -> LLTokenizer:
        """It takes up to a second, which a lane that never needs a grammar is spared."""
        size = max(self._vocabulary, len(self._tokenizer))
        return from_tokenizer(self._tokenizer, size, sorted(self._end_tokens))

    def guide(self, settings: Settings) -> Guide:
        """A model that is offered tools and asked for JSON may give either."""
        forms: list[str] = []
        if not forces_a_call(settings):
            schema = settings.json_output if isinstance(settings.json_output, dict) else ANY_OBJECT
            forms.append(_json(schema))
            self._compile(forms, "json_output")
        if settings.tools and settings.tool_choice != "none":
            named = [tool for tool in settings.tools if tool.name == settings.tool_choice]
            forms += map(_call, named or settings.tools)
        return Guide(self._compile(forms, "tools"))

    def _compile(self, forms: list[str], part: str) -> LLMatcher:
        grammar = LLMatcher.grammar_from_lark("start: " + " | ".join(forms))
        matcher = LLMatcher(self._tokens, grammar, log_level=0, limits=LIMITS)
        if matcher.is_error():
            # The lines after the first quote our own grammar.
            cause = excerpt(first_line(matcher.get_error()), 300)
            raise unfit(part, f"The schema cannot be enforced: {cause}", "Correct or simplify the schema.")
        return matcher


def _json(schema: dict[str, Any]) -> str:
    return f"%json {json.dumps(_closed(schema) | ONE_LINE)}"


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    """Where a schema lists its keys and says nothing of others, a small model invents more until its cap."""
    listed, required = schema.get("properties"), schema.get("required", [])
    if not (isinstance(listed, dict) and isinstance(required, list)) or schema.keys() & ADDS_KEYS:
        return schema
    return {"additionalProperties": False} | schema if all(str(key) in listed for key in required) else schema


def _call(tool: Tool) -> str:
    """The form that ReplyParser reads with no tag around it."""
    head = f'{{"name": {json.dumps(tool.name)}, "arguments": '
    parameters = tool.parameters or {"additionalProperties": False}
    return f'{json.dumps(head)} {_json(parameters | ANY_OBJECT)} "}}"'
