"""Asks for JSON in the strongest way that a lane takes. The prompt says what the server cannot enforce."""

from msgspec.structs import replace

from ...conversation import paragraphs
from ...protocols.base.http import WireProtocol
from ...protocols.base.json_fields import encode_json
from ...request import Request, Tool
from ...vendors.table import PRESETS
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
    request: Request, model: str, protocol: WireProtocol, lacking: set[str]
) -> tuple[Request, str]:
    """The request as the lane takes it, and a note on how that differs from what was asked."""
    settings = request.settings
    if needs_closed := protocol.closes_schemas or "claude" in model.lower():
        lacking = lacking | {"json_object"}
        tools = settings.tools and tuple(map(_closed_if_strict, settings.tools))
        request = replace(request, settings=replace(settings, tools=tools))
    fitted, note = _with_json_output(request, model, lacking, needs_closed)
    return fitted, note or (_CLOSED_NOTE if fitted.settings != settings else "")


def _closed_if_strict(tool: Tool) -> Tool:
    parameters = closed(tool.parameters) if tool.strict and tool.parameters else None
    return replace(tool, parameters=parameters) if parameters else tool


def _with_json_output(
    request: Request, model: str, lacking: set[str], needs_closed: bool
) -> tuple[Request, str]:
    settings, schema = request.settings, request.settings.json_schema
    if not settings.json_output:
        return request, ""
    if settings.tools and "json_with_tools" in lacking:
        return _in_prompt(request, "It cannot both call tools and enforce JSON", any_object=False)
    if schema is None:
        if "json_object" in lacking:
            return _in_prompt(request, "It has no JSON mode for this request", any_object=False)
        # DeepSeek refuses a prompt that does not mention JSON. For OpenAI, this is the step after a refusal.
        if "json_schema" in lacking:
            return _in_prompt(request, "Its JSON mode does not work unprompted", any_object=True)
        return request, ""
    sent = None if "json_schema" in lacking else closed(schema) if needs_closed else schema
    if sent is None:
        any_object = "json_object" not in lacking and schema.get("type", "object") == "object"
        return _in_prompt(request, "It cannot enforce this schema", any_object)
    qualifies = qualifies_as_strict(sent)
    strict = qualifies and lacking.isdisjoint(("strict", "strict_schema"))
    note = _NOT_STRICT_NOTE if PRESETS["openai"].claims(model) else ""
    if qualifies:
        note = "" if strict else "It does not take strict, so may not enforce the schema."
    return replace(request, settings=replace(settings, json_output=sent), strict_schema=strict), note


def _in_prompt(request: Request, reason: str, any_object: bool) -> tuple[Request, str]:
    settings, schema = request.settings, request.settings.json_schema
    when = "Unless you are calling a tool, reply" if settings.tools else "Reply"
    what = f"JSON that fits this JSON Schema:\n{encode_json(schema)}" if schema else "a JSON object."
    system = paragraphs([settings.system, f"{when} with no code fence and no other text, only {what}"])
    settings = replace(settings, system=system, json_output=any_object or None)
    asked_for = "the schema was added to" if schema else "JSON was asked for in"
    return replace(request, settings=settings), f"{reason}, so {asked_for} its system prompt."
