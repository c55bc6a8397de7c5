"""Constrained decoding: forces JSON or a tool call by masking every token that the grammar forbids."""

import json
import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from llguidance import LLMatcher, LLParserLimits, LLTokenizer
from tokenizers import Tokenizer

from ...common.text import excerpt, first_line
from ...providers.errors import lane_error
from ...providers.request import Settings, Tool, bad_request
from ..decoders.base import Array
from .call_arguments import allowed_kinds
from .call_syntax import BARE_JSON, CallSyntax

# If any whitespace is allowed, a small model can spend all its tokens on blank lines.
ONE_LINE = {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}
ANY_OBJECT = {"type": "object"}
OPEN_KEYWORDS = {"allOf", "anyOf", "oneOf", "$ref", "minProperties"}  # These can call for unlisted keys.
# The keywords of a schema that allows any value of its type.
PLAIN_KEYWORDS = {"type", "title", "description", "default", "examples", "$schema"}
DEFINITIONS = ("$defs", "definitions")
LIMITS = LLParserLimits(verbose_errors=False)

Choose = Callable[[Array], int]


def forces_tool_call(settings: Settings) -> bool:
    return bool(settings.tools) and settings.forces_call


def is_constrained(settings: Settings) -> bool:
    return forces_tool_call(settings) or settings.json_output not in (None, False)


def _choose_allowed(matcher: LLMatcher, choose: Choose, logits: Array) -> int:
    allowed = np.frombuffer(matcher.compute_logit_bias(), np.uint8, len(logits))
    token = choose(np.where(allowed, logits, -np.inf))
    # llguidance never raises: it enters an error state and stays there.
    if not matcher.consume_token(token):
        message = f"Constrained decoding failed: {excerpt(matcher.get_error(), 300)}"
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

    def constrain(self, choose: Choose, settings: Settings, syntax: CallSyntax) -> Choose:
        """Hold one reply to the settings' grammar. With both tools and JSON output, it may be either."""
        grammar, replies = _Grammar(self._tokenizer, self._ll_tokenizer, syntax), []
        # The prompt has already opened a call that is forced.
        opener = "" if forces_tool_call(settings) else syntax.opener
        if not forces_tool_call(settings):
            schema = settings.json_output if isinstance(settings.json_output, dict) else ANY_OBJECT
            replies.append(f"{grammar.literal(syntax.answer_opener)} {_json_rule(schema)}")
            self._compile(grammar.lark(replies), "json_output")
        if settings.tools and settings.tool_choice != "none":
            named = [tool for tool in settings.tools if tool.name == settings.tool_choice]
            replies += (grammar.call(opener, tool) for tool in named or settings.tools)
        return partial(_choose_allowed, self._compile(grammar.lark(replies), "tools"), choose)

    def _compile(self, lark: str, part: str) -> LLMatcher:
        matcher = LLMatcher(self._ll_tokenizer, LLMatcher.grammar_from_lark(lark), log_level=0, limits=LIMITS)
        if matcher.is_error():
            # Only the first line is useful: the rest quote the grammar that we generated.
            cause = excerpt(first_line(matcher.get_error()), 300)
            raise bad_request(
                part, f"The schema cannot be enforced: {cause}", "Correct or simplify the schema."
            )
        return matcher


class _Grammar:
    """Writes the rules for calls in a model's own syntax, in llguidance's form of Lark."""

    def __init__(self, tokenizer: Tokenizer, ll_tokenizer: LLTokenizer, syntax: CallSyntax) -> None:
        self._tokenizer, self._ll_tokenizer, self._syntax = tokenizer, ll_tokenizer, syntax
        self._rules: list[str] = []

    def lark(self, replies: list[str]) -> str:
        return "\n".join([f"start: {' | '.join(replies)}", *self._rules])

    def literal(self, text: str) -> str:
        parts = filter(None, re.split(r"(<[^<>]+>|\[[A-Z_]+\])", text))
        return " ".join(self._special_token(part) or json.dumps(part) for part in parts)

    def call(self, opener: str, tool: Tool) -> str:
        syntax = self._syntax
        schema = (tool.parameters or {"properties": {}}) | ANY_OBJECT
        arguments = self._arguments(schema) if syntax.key else _json_rule(schema)
        if arguments is None:
            # Only JSON can be held to this schema, and the parser reads it after any opener.
            syntax, arguments = BARE_JSON, _json_rule(schema)
        return f"{self.literal(opener + syntax.head_for(tool.name))} {arguments} {self.literal(syntax.tail)}"

    def _arguments(self, schema: dict[str, Any]) -> str | None:
        """The rule for arguments that are written one by one, or None if it could not enforce the schema."""
        if not _is_list_of_properties(schema):
            return None
        syntax, properties = self._syntax, schema["properties"]
        definitions = {key: schema[key] for key in DEFINITIONS if key in schema}
        comma, sequences, optional_so_far = self.literal(syntax.comma), [], True
        for key in sorted(properties) if syntax.sorts_keys else properties:
            if (value := self._value(properties[key], definitions)) is None:
                return None
            argument = self._rule(f"{self.literal(syntax.key % key)} {value}")
            required = key in schema.get("required", ())
            # There is a sequence for each argument that can be the first, which has no comma.
            sequences = [f"{each} ({comma} {argument}){'' if required else '?'}" for each in sequences]
            sequences += [argument] if optional_so_far else []
            optional_so_far &= not required
        return f"({' | '.join(sequences)}){'?' if optional_so_far else ''}" if sequences else ""

    def _value(self, schema: dict[str, Any], definitions: dict[str, Any]) -> str | None:
        quote, after = self._syntax.quote, self._syntax.after_value
        kinds = allowed_kinds(schema, definitions)
        as_json = f"{_json_rule(schema | definitions)} {self.literal(after)}"
        if quote is None or (kinds and "string" not in kinds):
            return as_json
        if kinds == {"string"} and schema.keys() - PLAIN_KEYWORDS == {"enum"} and schema["enum"]:
            return f"({' | '.join(self.literal(quote + each + quote + after) for each in schema['enum'])})"
        if not _takes_any_text(schema):
            # Where strings have no quotes, one that is written as JSON would be read with them.
            return as_json if quote else None
        end = (quote + after).strip()
        if token := self._special_token(end):
            text = f"{self.literal(quote)} /(?s:.*)/ {token}"
        else:
            text = f"{self.literal(quote)} {self._rule(f'/(?s:.*)/ {json.dumps(end)}', '[lazy]')}"
        return f"({text} | {as_json})" if quote and kinds != {"string"} else text

    def _rule(self, body: str, option: str = "") -> str:
        name = f"rule{len(self._rules)}"
        self._rules.append(f"{name}{option}: {body}")
        return name

    def _special_token(self, text: str) -> str | None:
        """No text matches a special token, so a grammar has to name it by its number."""
        token = self._tokenizer.token_to_id(text)
        return f"<[{token}]>" if token is not None and self._ll_tokenizer.is_special_token(token) else None


def _is_list_of_properties(schema: dict[str, Any]) -> bool:
    """Whether an object fits the schema if each of its values fits its own part of it."""
    properties, required = schema.get("properties"), schema.get("required", [])
    return (
        schema.keys() <= {"properties", "required", "additionalProperties", *PLAIN_KEYWORDS, *DEFINITIONS}
        and not schema.get("additionalProperties")
        and isinstance(properties, dict)
        and all(re.fullmatch(r"[\w.-]+", key) and isinstance(each, dict) for key, each in properties.items())
        and isinstance(required, list)
        and all(str(key) in properties for key in required)
        and not re.search(r'"\$ref": "(?!#/(\$defs|definitions)/)', json.dumps(schema))
    )


def _takes_any_text(schema: Any) -> bool:
    if not isinstance(schema, dict) or not schema.keys() <= {*PLAIN_KEYWORDS, "anyOf"}:
        return False
    options = schema.get("anyOf")
    if isinstance(options, list):
        return any(map(_takes_any_text, options))
    return "string" in (allowed_kinds(schema, {}) or {"string"})


def _json_rule(schema: dict[str, Any]) -> str:
    return f"%json {json.dumps(_without_extra_keys(schema) | ONE_LINE)}"


def _without_extra_keys(schema: dict[str, Any]) -> dict[str, Any]:
    """Forbid unlisted keys unless the schema says otherwise: a small model would invent them endlessly."""
    listed, required = schema.get("properties"), schema.get("required", [])
    if not (isinstance(listed, dict) and isinstance(required, list)) or schema.keys() & OPEN_KEYWORDS:
        return schema
    return {"additionalProperties": False} | schema if all(str(key) in listed for key in required) else schema
