"""Constrained decoding: forces JSON or a tool call by masking every token that the grammar forbids."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from llguidance import LLMatcher, LLParserLimits, LLTokenizer
from tokenizers import Tokenizer

from ...common.text import excerpt, first_line
from ...providers.errors import lane_error
from ...providers.request import Settings, Tool, bad_request
from ..decoders.base import Array

# If any whitespace is allowed, a small model can spend all its tokens on blank lines.
ONE_LINE = {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}
ANY_OBJECT = {"type": "object"}
OPEN_KEYWORDS = {"allOf", "anyOf", "oneOf", "$ref", "minProperties"}  # These can call for unlisted keys.
LIMITS = LLParserLimits(verbose_errors=False)


def forces_tool_call(settings: Settings) -> bool:
    return bool(settings.tools) and settings.tool_choice not in (None, "auto", "none")


def is_constrained(settings: Settings) -> bool:
    return forces_tool_call(settings) or settings.json_output not in (None, False)


class Constraint:
    """Applies a grammar to one reply, token by token."""

    def __init__(self, matcher: LLMatcher) -> None:
        self._matcher = matcher

    def choose(self, sample: Callable[[Array], int], logits: Array) -> int:
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8, len(logits))
        token = sample(np.where(allowed, logits, -np.inf))
        # llguidance never raises: it enters an error state and stays there.
        if not self._matcher.consume_token(token):
            message = f"Constrained decoding failed: {excerpt(self._matcher.get_error(), 300)}"
            raise lane_error(message, "Simplify the schema.")
        return token


class GrammarCompiler:
    def __init__(self, tokenizer: Tokenizer, vocabulary: int, end_tokens: set[int]) -> None:
        self._tokenizer = tokenizer
        self._vocabulary = vocabulary
        self._end_tokens = end_tokens

    @cached_property
    def _ll_tokenizer(self) -> LLTokenizer:
        # Built lazily: it takes up to a second, and most lanes never need a grammar.
        size = max(self._vocabulary, self._tokenizer.get_vocab_size())
        return LLTokenizer(self._tokenizer.to_str(), n_vocab=size, eos_token=sorted(self._end_tokens))

    def constraint(self, settings: Settings) -> Constraint:
        """Compile the settings' grammar. With both tools and JSON output, the reply may be either."""
        rules: list[str] = []
        if not forces_tool_call(settings):
            schema = settings.json_output if isinstance(settings.json_output, dict) else ANY_OBJECT
            rules.append(_json_rule(schema))
            self._compile(rules, "json_output")
        if settings.tools and settings.tool_choice != "none":
            named = [tool for tool in settings.tools if tool.name == settings.tool_choice]
            rules += map(_tool_call_rule, named or settings.tools)
        return Constraint(self._compile(rules, "tools"))

    def _compile(self, rules: list[str], part: str) -> LLMatcher:
        grammar = LLMatcher.grammar_from_lark("start: " + " | ".join(rules))
        matcher = LLMatcher(self._ll_tokenizer, grammar, log_level=0, limits=LIMITS)
        if matcher.is_error():
            # Only the first line is useful: the rest quote the grammar that we generated.
            cause = excerpt(first_line(matcher.get_error()), 300)
            raise bad_request(
                part, f"The schema cannot be enforced: {cause}", "Correct or simplify the schema."
            )
        return matcher


def _json_rule(schema: dict[str, Any]) -> str:
    return f"%json {json.dumps(_without_extra_keys(schema) | ONE_LINE)}"


def _without_extra_keys(schema: dict[str, Any]) -> dict[str, Any]:
    """Forbid unlisted keys unless the schema says otherwise: a small model would invent them endlessly."""
    listed, required = schema.get("properties"), schema.get("required", [])
    if not (isinstance(listed, dict) and isinstance(required, list)) or schema.keys() & OPEN_KEYWORDS:
        return schema
    return {"additionalProperties": False} | schema if all(str(key) in listed for key in required) else schema


def _tool_call_rule(tool: Tool) -> str:
    """The rule for one tool call, in the untagged form that ReplyParser accepts."""
    head = f'{{"name": {json.dumps(tool.name)}, "arguments": '
    parameters = tool.parameters or {"additionalProperties": False}
    return f'{json.dumps(head)} {_json_rule(parameters | ANY_OBJECT)} "}}"'
