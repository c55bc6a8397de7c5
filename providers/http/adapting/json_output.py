"""Asks for JSON in the strongest way that a lane takes. The prompt says what the server cannot enforce."""

from collections.abc import Collection

from msgspec.structs import replace

from ...conversation import paragraphs
from ...protocols.base.http import json_schema
from ...protocols.base.json_fields import encode_json
from ...request import Request
from .schemas import closed, qualifies_as_strict

JSON_FEATURES = ("strict_schema", "json_schema", "json_object")
"""The ways of enforcing JSON, strongest first, which is the order in which they are given up."""

_CLOSED_NOTE = (
    "It takes only part of JSON Schema, so objects were closed and any limits sent as descriptions."
)
_NOT_STRICT_NOTE = (
    "It does not enforce this schema. It needs every key to be required, additionalProperties to be false, "
    "and only keywords that its strict mode knows."
)


def fit_json_output(
    request: Request, lacking: Collection[str], needs_closed: bool, needs_strict: bool
) -> tuple[Request, str]:
    """The request as the lane takes it, and a note on how that differs from what was asked."""
    settings = request.settings
    if needs_closed and settings.tools:
        tools = (
            replace(tool, parameters=closed(tool.parameters) or tool.parameters)
            if tool.strict and tool.parameters
            else tool
            for tool in settings.tools
        )
        request = replace(request, settings=replace(settings, tools=tuple(tools)))
    fitted, note = _with_json_output(request, lacking, needs_closed, needs_strict)
    return fitted, note or (_CLOSED_NOTE if fitted.settings != settings else "")


def _with_json_output(
    request: Request, lacking: Collection[str], needs_closed: bool, needs_strict: bool
) -> tuple[Request, str]:
    settings, schema = request.settings, json_schema(request.settings)
    if not settings.json_output:
        return request, ""
    if settings.tools and "json_with_tools" in lacking:
        return _in_prompt(request, "It cannot both call tools and enforce JSON", any_object=False)
    if schema is None:
        if "json_object" in lacking:
            return _in_prompt(request, "It has no JSON mode for this request", any_object=False)
        # The modes of OpenAI, DeepSeek and others refuse a prompt that does not mention JSON.
        if "json_schema" in lacking:
            return _in_prompt(request, "Its JSON mode needs to be told", any_object=True)
        return request, ""
    sent = None if "json_schema" in lacking else closed(schema) if needs_closed else schema
    if sent is None:
        any_object = "json_object" not in lacking and schema.get("type", "object") == "object"
        return _in_prompt(request, "It cannot enforce this schema", any_object)
    strict = "strict_schema" not in lacking and qualifies_as_strict(sent)
    note = _NOT_STRICT_NOTE if needs_strict and not strict else ""
    if "strict_schema" in lacking and not needs_closed and qualifies_as_strict(sent):
        note = "It does not take `strict`, so may not enforce the schema."
    return replace(request, settings=replace(settings, json_output=sent), strict_schema=strict), note


def _in_prompt(request: Request, reason: str, any_object: bool) -> tuple[Request, str]:
    settings, schema = request.settings, json_schema(request.settings)
    when = "Unless you are calling a tool, reply" if settings.tools else "Reply"
    what = f"JSON that fits this JSON Schema:\n{encode_json(schema)}" if schema else "a JSON object."
    system = paragraphs([settings.system, f"{when} with no code fence and no other text, only {what}"])
    settings = replace(settings, system=system, json_output=any_object or None)
    asked_for = "the schema was added to" if schema else "JSON was asked for in"
    return replace(request, settings=settings), f"{reason}, so {asked_for} its system prompt."
