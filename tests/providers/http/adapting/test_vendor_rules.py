"""Ordinary requests, against a server that refuses or misbehaves as each vendor is known to."""

import json

import pytest
from anthropic import transform_schema
from dialects import DIALECTS
from hypothesis import given
from hypothesis import strategies as st
from loopback import loopback
from refusals import asking, error, exchange, in_turn, opened
from replies import one_round

from streamrace.providers.events import Adapted, Note, Ready, Retrying, Usage
from streamrace.providers.http.adapting.schemas import closed, qualifies_as_strict
from streamrace.providers.request import Tool

TOOLS = (Tool("find"),)
CLOSED = {
    "type": "object",
    "properties": {"reply": {"type": "string"}},
    "required": ["reply"],
    "additionalProperties": False,
}
ORDINARY = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "properties": {
        "minimum": {"type": "integer", "minimum": 1, "description": "Stars."},
        "tags": {"type": "array", "items": {"$ref": "#/$defs/tag"}, "minItems": 2},
        "when": {"oneOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
    },
    "required": ["minimum"],
    "$defs": {"tag": {"type": "object", "properties": {"name": {"type": "string", "maxLength": 9}}}},
}
JSON_FIELDS = ("response_format", "responseMimeType", '"format"', "textFormat")
ROUTES = {
    "/responses": "openai/responses",
    "/messages": "anthropic/chat",
    "streamGenerateContent": "gemini/chat",
    "/v2/chat": "cohere/chat",
    "/api/chat": "ollama/chat",
    "converse-stream": "bedrock/chat",
    "/chat/completions": "openai/chat",
    "/completions": "openai/completions",
}


def vendor(objection=lambda request: None, status=400, headers=None):
    """Answers in the protocol of the route, unless `objection` gives a message to refuse the request with."""

    def answer(request, peer):
        if message := objection(request):
            return peer.reply(error(message), status)
        dialect = next(DIALECTS[name] for route, name in ROUTES.items() if route in request.path)
        body = dialect.frame(*dialect.text("Blue."), *dialect.end(dialect.stop))
        peer.reply(body, headers={"content-type": "text/event-stream"} | (headers or {}))

    return answer


async def sent_to(lane, answer=None, times=1, **settings):
    """The last reply, which must be whole, and the requests that the server got."""
    with loopback(answer or vendor()) as server:
        one = opened(f"{lane}@{server.origin}")
        replies = [await one_round(one, asking(**settings)) for _ in range(times)]
        await one.close()
    assert [(each.failure, each.text) for each in replies] == [(None, "Blue.")] * times
    return replies[-1], server.requests


def notes(reply):
    return " ".join(note.text for note in reply.of(Note))


def enforces_json(request):
    return any(field in request.raw.decode() for field in JSON_FIELDS)


def has_schema_in_prompt(request):
    return b"fits this JSON Schema" in request.raw


@pytest.mark.parametrize(
    "lane",
    [
        *(f"{name}:m" for name in ("groq", "cerebras", "fireworks", "cohere", "vllm", "sglang", "llamacpp")),
        *("ollama:m", "gemini:gemini-2.5-flash", "vertex:gemini-2.5-pro"),
    ],
)
async def test_a_schema_goes_in_the_prompt_where_it_cannot_stand_beside_tools(lane):
    reply, (request,) = await sent_to(lane, tools=TOOLS, json_output=CLOSED, system="Be brief.")
    assert "tools" in request.body
    assert not enforces_json(request)
    assert has_schema_in_prompt(request)
    assert b"Be brief." in request.raw
    assert "cannot both call tools and enforce JSON" in notes(reply)
    assert reply.one(Ready).dropped == ()

    reply, (request,) = await sent_to(lane, json_output=CLOSED)
    assert enforces_json(request)
    assert not has_schema_in_prompt(request)
    assert not notes(reply)


@pytest.mark.parametrize("lane", ["openai:m", "gemini:gemini-3.8-flash", "anthropic:claude-haiku-5-5"])
async def test_other_lanes_get_both(lane):
    reply, (request,) = await sent_to(lane, tools=TOOLS, json_output=CLOSED)
    assert "tools" in request.body
    assert enforces_json(request)
    assert not has_schema_in_prompt(request)
    assert not notes(reply)


@pytest.mark.parametrize("json_output", [CLOSED, True])
@pytest.mark.parametrize(
    ("lane", "message"),
    [
        ("openai:m", "json mode cannot be combined with tool/function calling"),
        ("openai:m", '"tools" is incompatible with "response_format"'),
        ("gemini:m", "Function calling with a response mime type: 'application/json' is unsupported"),
    ],
)
async def test_a_refusal_of_the_pair_is_learnt_at_once(lane, message, json_output):
    answer = vendor(lambda request: enforces_json(request) and message)
    reply, requests = await sent_to(lane, answer, times=2, tools=TOOLS, json_output=json_output)
    assert [enforces_json(each) for each in requests] == [True, False, False]
    assert "tools" in requests[-1].body
    assert b"JSON" in requests[-1].raw
    assert "cannot both" in notes(reply)


@pytest.mark.parametrize(("owner", "enforced"), [("vllm", False), ("library", False), ("system", True)])
async def test_a_server_that_would_make_no_calls_is_known_by_its_list_of_models(owner, enforced):
    def answer(request, peer):
        listing = {"data": [{"id": "m", "owned_by": owner}]}
        peer.reply(listing) if request.method == "GET" else vendor()(request, peer)

    with loopback(answer) as server:
        lane = opened(f"openai:m@{server.url}", warm=True)
        reply = await one_round(lane, asking(tools=TOOLS, json_output=CLOSED))
        await lane.close()
    assert enforces_json(server.requests[0]) == enforced
    assert reply.one(Ready).request["body"] == server.requests[0].body


async def test_a_client_of_serve_has_its_request_sent_as_it_is():
    _, (body,) = await exchange(vendor(), asking(tools=TOOLS, json_output=CLOSED), lane="groq:m", adapt=False)
    assert body["response_format"]["json_schema"] == {"name": "reply", "schema": CLOSED}


@pytest.mark.parametrize("lane", ["anthropic:claude-haiku-5-5", "bedrock:us.anthropic.claude-haiku-5-5"])
async def test_claude_gets_a_schema_that_its_sdk_would_leave_as_it_is(lane):
    reply, (request,) = await sent_to(lane, json_output=ORDINARY)
    if "bedrock" in lane:
        schema = json.loads(request.body["outputConfig"]["textFormat"]["structure"]["jsonSchema"]["schema"])
    else:
        schema = request.body["output_config"]["format"]["schema"]
    assert transform_schema(schema) == schema
    assert schema["properties"]["minimum"] == {"type": "integer", "description": 'Stars. {"minimum":1}'}
    assert schema["required"] == ["minimum"]
    assert "objects were closed" in notes(reply)
    assert "additionalProperties" not in ORDINARY


async def test_claude_gets_its_strict_tools_closed_and_the_others_whole():
    tools = Tool("a", parameters=ORDINARY, strict=True), Tool("b", parameters=ORDINARY)
    _, (request,) = await sent_to("anthropic:m", tools=tools)
    assert [tool["input_schema"] for tool in request.body["tools"]] == [closed(ORDINARY), ORDINARY]


def holding(schema):
    return CLOSED | {"properties": {"reply": schema}}


@pytest.mark.parametrize(
    ("lane", "json_output"),
    [
        ("anthropic:m", True),
        ("anthropic:m", holding({"type": "object"})),
        ("anthropic:m", holding({"type": "object", "additionalProperties": {"type": "integer"}})),
        ("anthropic:m", holding({})),
        ("anthropic:m", {"type": "object", "properties": 5}),
        ("bedrock:us.anthropic.claude-fable-5", CLOSED),
        ("anthropic:claude-sonnet-4-20250514", CLOSED),
    ],
)
async def test_what_claude_cannot_enforce_goes_in_its_prompt(lane, json_output):
    reply, (request,) = await sent_to(lane, json_output=json_output)
    assert not enforces_json(request)
    assert "JSON" in json.dumps(request.body["system"])
    assert "system prompt" in notes(reply)
    assert reply.one(Ready).dropped == ()


async def test_a_schema_that_claude_refuses_all_the_same_goes_in_its_prompt():
    message = "output_config.format.schema: Circular reference detected in schema definitions"
    _, requests = await sent_to(
        "anthropic:m", vendor(lambda r: enforces_json(r) and message), json_output=CLOSED
    )
    assert [has_schema_in_prompt(each) for each in requests] == [False, True]


@pytest.mark.parametrize(("lane", "tries"), [("deepseek:deepseek-flash", 1), ("openai:m", 3)])
async def test_a_lane_with_only_a_json_mode_gets_that_and_the_schema_in_its_prompt(lane, tries):
    message = "This response_format type is unavailable now"
    answer = vendor(lambda request: request.body["response_format"]["type"] != "json_object" and message)
    reply, requests = await sent_to(lane, answer, json_output=CLOSED)
    assert len(requests) == tries
    assert has_schema_in_prompt(requests[-1])
    assert "cannot enforce this schema" in notes(reply)


async def test_a_json_mode_that_must_be_named_in_the_prompt_is():
    message = "'messages' must contain the word 'json' in some form, to use 'response_format'."
    answer = vendor(lambda request: "JSON" not in str(request.body["messages"]) and message)
    _, requests = await sent_to("openai:m", answer, json_output=True)
    assert [each.body["response_format"] for each in requests] == [{"type": "json_object"}] * 2


@pytest.mark.parametrize("lane", ["openai/chat:gpt-6-luna", "openai/responses:gpt-6-luna"])
@pytest.mark.parametrize(("schema", "strict"), [(CLOSED, True), (ORDINARY, False)])
async def test_openai_is_strict_where_the_schema_qualifies(lane, schema, strict):
    reply, (request,) = await sent_to(lane, json_output=schema)
    sent = (
        request.body["text"]["format"]
        if "responses" in lane
        else request.body["response_format"]["json_schema"]
    )
    assert (sent["schema"], sent.get("strict", False)) == (schema, strict)
    assert ("does not enforce" in notes(reply)) != strict


@pytest.mark.parametrize(
    ("schema", "qualifies"),
    [
        (holding({"type": ["integer", "null"], "minimum": 1}), True),
        (holding({"type": "array", "items": {"$ref": "#"}}), True),
        (holding({"anyOf": [CLOSED, {"enum": [1]}]}), True),
        (CLOSED | {"required": []}, False),
        (holding(CLOSED | {"additionalProperties": True}), False),
        (holding({"oneOf": [CLOSED]}), False),
        (holding({"type": "array"}), False),
        (holding({"type": "string", "format": "uri"}), False),
        (holding({"type": "string", "pattern": "(?!a)"}), False),
        (holding({"type": "string", "default": "a"}), False),
        (holding(True), False),
        ({"type": "array", "items": CLOSED}, False),
    ],
)
def test_which_schemas_qualify(schema, qualifies):
    assert qualifies_as_strict(schema) == qualifies


KEYWORDS = st.sampled_from(
    ["type", "properties", "required", "items", "allOf", "anyOf", "format", "$defs", "enum"]
)
VALUES = st.sampled_from([None, True, 5, "object", "array", CLOSED])


@given(
    st.dictionaries(
        KEYWORDS,
        st.recursive(VALUES, lambda inner: st.lists(inner) | st.dictionaries(KEYWORDS, inner), max_leaves=12),
    )
)
def test_a_malformed_schema_is_closed_for_good_or_left_alone(schema):
    assert qualifies_as_strict(schema) in (True, False)
    assert (once := closed(schema)) is None or closed(once) == once


async def test_a_refusal_of_strict_keeps_the_schema():
    message = "Invalid schema for response_format 'reply': nested too deeply."
    reply, requests = await sent_to(
        "openai:m", vendor(lambda r: b"strict" in r.raw and message), json_output=CLOSED
    )
    assert requests[1].body["response_format"]["json_schema"] == {"name": "reply", "schema": CLOSED}
    assert "may not enforce" in notes(reply)


async def test_a_refusal_of_a_tools_schema_is_not_blamed_on_the_replys():
    answer = in_turn("tools.0.function.parameters: invalid json_schema")
    (reply,), bodies = await exchange(answer, asking(tools=TOOLS, json_output=CLOSED))
    assert reply.failure
    assert len(bodies) == 1


BETWEEN_TOOLS = (
    'To turn thinking off on this model, send "thinking": {"type": "between_tools"} instead of '
    '{"type": "disabled"}. The short updates it writes between tool calls come back as thinking blocks.'
)


@pytest.mark.parametrize(
    ("lane", "tries"),
    [
        ("anthropic:claude-sonnet-5-5", 1),
        ("bedrock:global.anthropic.claude-sonnet-5-5", 1),
        ("anthropic:an-alias", 2),
        ("bedrock:claude-alias", 2),
    ],
)
async def test_sonnet_5_5_thinks_between_tools_in_place_of_not_at_all(lane, tries):
    answer = vendor(lambda request: b'"disabled"' in request.raw and BETWEEN_TOOLS)
    _, requests = await sent_to(lane, answer, reasoning_effort="none")
    assert len(requests) == tries
    assert b'"thinking":{"type":"between_tools"}' in requests[-1].raw


async def test_other_claudes_switch_thinking_off_and_a_gateway_gets_the_next_effort():
    _, (request,) = await sent_to("anthropic:claude-haiku-5-5", reasoning_effort="none")
    assert request.body["thinking"] == {"type": "disabled"}
    _, bodies = await exchange(in_turn(BETWEEN_TOOLS), asking(reasoning_effort="none"))
    assert [body["reasoning_effort"] for body in bodies] == ["none", "minimal"]


def azure(request):
    if "tools" in request.body and "chat" in request.path and request.body.get("reasoning_effort") != "none":
        return (
            "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
    return "responses?api-version=2024" in request.path and "Resource not found"


@pytest.mark.parametrize(
    ("lane", "version", "paths"),
    [
        ("azure:gpt-5.5", None, ["/openai/v1/responses"] * 2),
        ("azure:gpt-6-luna", "2024-10-21", ["/openai/v1/responses"] * 2),
        ("azure:gpt-6-luna", "2025-04-01-preview", ["/openai/responses?api-version=2025-04-01-preview"] * 2),
        ("azure:shop", None, ["/openai/v1/chat/completions", *["/openai/v1/responses"] * 2]),
    ],
)
async def test_azure_sends_tools_through_responses_and_keeps_the_effort(monkeypatch, lane, version, paths):
    monkeypatch.setenv("AZURE_OPENAI_API_VERSION", version or "")
    reply, requests = await sent_to(lane, vendor(azure), times=2, tools=TOOLS, reasoning_effort="high")
    assert [each.path for each in requests] == paths
    assert requests[-1].body["reasoning"]["effort"] == "high"
    assert "Responses API" in notes(reply)


@pytest.mark.parametrize(("lane", "tools"), [("azure:gpt-5.5", None), ("azure/chat:gpt-5.5", TOOLS)])
async def test_azure_keeps_to_chat_without_tools_or_when_told_to(lane, tools):
    _, requests = await sent_to(lane, vendor(azure), tools=tools, reasoning_effort="high")
    assert {each.path for each in requests} == {"/openai/v1/chat/completions"}


@pytest.mark.parametrize(
    "message",
    [
        "\n------------\nWhile executing CallExpression at line 49, column 28 in source:\n"
        "...messages[0] 'minimal') %} {{- raise_exception('Unexpected reasoning effort ' ~ reason...\n ^\n"
        "Error: Jinja Exception: Unexpected reasoning effort high. Supported: xhigh, medium, low.",
        "Unexpected reasoning effort high. Use medium. at row 9, column 7:\nraise_exception(messages[0])",
    ],
)
async def test_a_templates_refusal_of_an_effort_is_adapted_to_though_its_status_is_500(message):
    answer = vendor(lambda request: request.body["reasoning_effort"] == "high" and message, status=500)
    reply, requests = await sent_to("llamacpp:m", answer, reasoning_effort="high")
    assert [each.body["reasoning_effort"] for each in requests] == ["high", "medium"]
    assert reply.of(Adapted)
    assert not reply.of(Retrying)


async def test_a_templates_other_refusals_are_not_retried():
    answer = in_turn("Jinja Exception: System message must be at the beginning.", status=500)
    (reply,), bodies = await exchange(answer, asking(), retries=2)
    assert len(bodies) == 1
    assert "chat template" in reply.failure.advice


async def test_a_refusal_inside_an_http_200_is_adapted_to():
    refusal = {"error": {"message": "seed is not supported", "type": "BadRequestError", "code": 400}}
    (reply,), bodies = await exchange(in_turn(refusal, status=200), asking(seed=1))
    assert (reply.text, ["seed" in body for body in bodies]) == ("Blue.", [True, False])


@pytest.mark.parametrize(
    ("lane", "sent"),
    [
        *((f"{name}:m", True) for name in ("vllm", "vllm/completions", "sglang", "llamacpp", "openai")),
        *((lane, False) for lane in ("groq:m", "openai:gpt-6-luna", "ollama:m", "anthropic:m")),
    ],
)
async def test_ignore_eos_is_sent_to_the_servers_that_have_it(lane, sent):
    reply, (request,) = await sent_to(lane, ignore_eos=True)
    assert request.body.get("ignore_eos") == (sent or None)
    assert reply.one(Ready).dropped == (() if sent else ("ignore_eos",))
    assert ("in spite of ignore_eos" in notes(reply)) == sent

    reply, (request,) = await sent_to(lane, ignore_eos=False)
    assert "ignore_eos" not in request.body
    assert reply.one(Ready).dropped == ()


async def test_ignore_eos_is_dropped_when_it_is_refused():
    (reply,), _ = await exchange(in_turn("Unknown parameter: 'ignore_eos'."), asking(ignore_eos=True))
    assert (reply.one(Adapted).dropped, notes(reply)) == (("ignore_eos",), "")


async def test_a_simulated_lane_that_ignores_its_end_runs_to_the_cap(monkeypatch):
    monkeypatch.setattr("streamrace.providers.simulated.ANSWER", "Too short.")
    reply = await one_round(opened("fake:fast"), asking(ignore_eos=True, max_tokens=10))
    assert (reply.usage.output_tokens, reply.end, reply.one(Ready).dropped) == (10, "length", ())


async def test_geminis_tier_is_read_from_its_header():
    reply, _ = await sent_to("gemini:m", vendor(headers={"x-gemini-service-tier": "flex"}))
    assert reply.usage == Usage(service_tier="flex")
