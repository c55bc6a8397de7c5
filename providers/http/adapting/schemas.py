"""The parts of JSON Schema that vendors enforce. An answer is always graded on the user's own schema."""

import re
from collections.abc import Iterator
from typing import Any

from ...protocols.base.json_fields import Json, encode_json

_NAMED_SCHEMAS = ("properties", "$defs", "definitions")
_LISTED_SCHEMAS = ("anyOf", "oneOf", "allOf")
_TYPING = {"type", "enum", "const", "$ref", *_LISTED_SCHEMAS}
_COMMON = {*_NAMED_SCHEMAS, *_TYPING, "items", "required", "additionalProperties", "title", "description"}
_METADATA = {"$schema", "$id", "$comment"}
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_CLAUDE_TAKES = {"format": (*_FORMATS, "uri"), "minItems": (0, 1)}
"""Other keywords that Claude enforces, with the values for which it does."""
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems"}
_STRICT = (_COMMON - {"oneOf", "allOf"}) | _METADATA | _BOUNDS | {"pattern", "format"}


def qualifies_as_strict(schema: Json) -> bool:
    """Whether OpenAI takes the schema with `strict`, without which it enforces nothing."""
    return schema.get("type") == "object" and "anyOf" not in schema and all(map(_is_strict, _parts(schema)))


def closed(schema: Json) -> Json | None:
    """The schema as Claude takes it: its objects are closed, and other keywords move to descriptions.

    None if that would forbid the answers that the user wants, as for an object whose keys are free.
    """
    return _closed(schema) if all(map(_can_be_closed, _parts(schema))) else None


def _parts(schema: Any) -> Iterator[Any]:
    """The schema and all those within it. What is malformed is yielded too, as something not an object."""
    yield schema
    for keyword, value in schema.items() if isinstance(schema, dict) else ():
        if keyword in _NAMED_SCHEMAS:
            inner = value.values() if isinstance(value, dict) else [None]
        elif keyword in _LISTED_SCHEMAS:
            inner = value if isinstance(value, list) else [None]
        else:
            inner = [value] if keyword == "items" else []
        for each in inner:
            yield from _parts(each)


def _is_of(schema: Json, kind: str) -> bool:
    return kind in (kinds if isinstance(kinds := schema.get("type"), list) else [kinds])


def _is_typed(schema: Any) -> bool:
    if not isinstance(schema, dict) or _TYPING.isdisjoint(schema):
        return False
    keys, required = schema.get("properties", {}), schema.get("required", [])
    named = isinstance(keys, dict) and isinstance(required, list) and {*map(str, required)} <= keys.keys()
    return named and ("items" in schema or not _is_of(schema, "array"))


def _is_strict(schema: Any) -> bool:
    if not _is_typed(schema) or schema.keys() - _STRICT or ("$ref" in schema and len(schema) > 1):
        return False
    if schema.get("format", "date") not in _FORMATS or re.search(r"\(\?<?[=!]", str(schema.get("pattern"))):
        return False
    all_required = len(schema.get("required", ())) == len(schema.get("properties", [None]))
    return not _is_of(schema, "object") or (all_required and schema.get("additionalProperties") is False)


def _can_be_closed(schema: Any) -> bool:
    if not _is_typed(schema) or "patternProperties" in schema:
        return False
    if isinstance(merged := schema.get("allOf"), list) and len(merged) > 1:
        return False  # Each closed part would forbid the keys of the others.
    others = schema.get("additionalProperties", True)
    has_keys = others is False or (others is True and schema.get("properties"))
    return not _is_of(schema, "object") or (bool(has_keys) and schema.keys().isdisjoint(_LISTED_SCHEMAS))


def _closed(schema: Json) -> Json:
    kept: Json = {}
    described: Json = {}
    for keyword, value in schema.items():
        if keyword in _NAMED_SCHEMAS:
            kept[keyword] = {name: _closed(each) for name, each in value.items()}
        elif keyword in _LISTED_SCHEMAS:
            kept[keyword.replace("oneOf", "anyOf")] = list(map(_closed, value))
        elif keyword == "items":
            kept[keyword] = _closed(value)
        elif keyword in _COMMON or value in _CLAUDE_TAKES.get(keyword, ()):
            kept[keyword] = value
        elif keyword not in _METADATA:
            described[keyword] = value
    if _is_of(schema, "object"):
        kept["additionalProperties"] = False
    if "enum" in kept and isinstance(kept.get("type"), list):
        del kept["type"]  # Claude checks each value against only one of the types.
    if described:
        kept["description"] = f"{kept.get('description', '')} {encode_json(described)}".strip()
    return kept
