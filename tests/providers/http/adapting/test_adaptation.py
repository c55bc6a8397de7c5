"""A lane learns from refusals. The messages imitate vendors' wording, or invent another."""

import asyncio
import json
import threading

import pytest
from conversations import chat
from loopback import loopback
from refusals import ANSWER, asking, error, exchange, in_turn, opened
from replies import one_round

from streamrace.providers.events import Adapted, Attempt, Note, Ready, Retrying
from streamrace.providers.http import lane as http_lane
from streamrace.providers.http import nearest_models
from streamrace.providers.request import Attachment, Request, Settings, Tool

SAMPLING = {
    "temperature": 1.5,
    "top_p": 1.0,
    "seed": 7,
    "stop": ("END",),
    "presence_penalty": 0.5,
    "frequency_penalty": 0.5,
    "logit_bias": {5: 1.0},
    "logprobs": 10,
    "max_tokens": 20_000,
    "reasoning_effort": "none",
}
NO_TEMPERATURE = "Unsupported parameter: 'temperature' is not supported with this model."
GONE = object()


def forbidden(*fields):
    echo = {"temperature": 1.5, "messages": [{"content": "top_p"}]}
    problem = {"type": "extra_forbidden", "msg": "Extra inputs are not permitted", "input": echo}
    return [problem | {"loc": ["body", field]} for field in fields]


def refusing(field, message):
    def answer(request, peer):
        refused = request.method == "POST" and field in request.body
        peer.reply(error(message), 400) if refused else peer.reply(ANSWER)

    return answer


def flat(body, prefix=""):
    fields = {}
    for name, value in body.items():
        fields |= flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return fields


def changes(before, after):
    before, after = flat(before), flat(after)
    return {
        name: after.get(name, GONE)
        for name in before | after
        if before.get(name, GONE) != after.get(name, GONE)
    }


def gone(*names):
    return dict.fromkeys(names, GONE)


def account_of(changed):
    """The settings that are listed as dropped, and the notes, after these changes to a chat request."""
    if "max_completion_tokens" in changed:
        return set(), [Note("It takes its token cap as max_completion_tokens.")]
    if cap := changed.get("max_tokens"):
        return set(), [Note(f"Its cap is at most {cap:,} tokens, the server's limit.")]
    settings = {name.replace("top_logprobs", "logprobs"): value for name, value in changed.items()}
    notes = [
        Note(f"It does not take {name}={SAMPLING[name]}, so was asked for {value} instead.")
        for name, value in settings.items()
        if value is not GONE
    ]
    return {name.partition(".")[0] for name, value in settings.items() if value is GONE}, notes


CHAT_REFUSALS = [
    (error(NO_TEMPERATURE, "temperature"), gone("temperature")),
    (error("This is not supported with this model.", "seed"), gone("seed")),
    ("invalid temperature: only 1 is allowed for this model", gone("temperature")),
    (
        "'temperature' does not support 1.5 with this model. Only the default (1) is supported.",
        gone("temperature"),
    ),
    ("`temperature` may only be set to 1 when thinking is enabled.", gone("temperature")),
    ("When thinking is on, temperature must be unset.", gone("temperature")),
    ("temperature is not allowed with response_format json_schema", gone("temperature")),
    ("temperature can't go above 1", {"temperature": 1.0}),
    ("Temperature must not be higher than 1.0", {"temperature": 1.0}),
    ("temperature must be within 0.0-1.0", {"temperature": 1.0}),
    ("max_tokens is capped at 4096", {"max_tokens": 4096}),
    ("Thinking cannot be switched off for this model", {"reasoning_effort": "minimal"}),
    (
        "Unsupported value: 'none' is not supported with this model. Supported values are: 'low' and 'high'.",
        {"reasoning_effort": "low"},
    ),
    ("temperature: range: 0..1", {"temperature": 1.0}),
    ("Temperature should be in [0.0, 1.0)", {"temperature": 0.99}),
    ("#/temperature: 1.5 is not less or equal to 1.0", {"temperature": 1.0}),
    (
        "Invalid 'temperature': decimal above maximum value. Expected a value <= 1, but got 1.5.",
        {"temperature": 1.0},
    ),
    ("temperature and top_p cannot both be specified for this model. Please use only one.", gone("top_p")),
    ("top_p must be less than 1", {"top_p": 0.99}),
    (
        {"code": "invalid-argument", "error": "Model m does not support parameter presencePenalty."},
        gone("presence_penalty"),
    ),
    ("Frequency penalty is not supported", gone("frequency_penalty")),
    ("Argument not supported on this model: stop", gone("stop")),
    ("Invalid 'stop': array too long. Expected an array with maximum length 4.", gone("stop")),
    ("This model doesn't support the stopSequences field. Remove it and try again.", gone("stop")),
    ("seed is not supported", gone("seed")),
    ("m does not support seed.", gone("seed")),
    ("Sorry, we cannot honour a seed here", gone("seed")),
    ("Remove stop from your request and try again", gone("stop")),
    ("不支持参数temperature，请删除后重试", gone("temperature")),
    ('Invalid JSON payload received. Unknown name "seed": Cannot find field.', gone("seed")),
    ("unknown field `seed`, expected one of `model`, `temperature`, `top_p`", gone("seed")),
    ("Unrecognized request argument supplied: logit_bias", gone("logit_bias.5")),
    ("Logprobs is not enabled for this model", gone("logprobs", "top_logprobs")),
    ("top_logprobs must be less than or equal to 5", {"top_logprobs": 5}),
    ("Unknown parameter: 'stream_options.include_usage'.", gone("stream_options.include_usage")),
    ({"detail": forbidden("seed", "stop")}, gone("seed", "stop")),
    ({"message": {"detail": forbidden("stream_options")}}, gone("stream_options.include_usage")),
    (repr(forbidden("seed")), gone("seed")),
    ({"detail": "body -> frequency_penalty\n  Extra inputs are not permitted"}, gone("frequency_penalty")),
    (
        {
            "error": {
                "message": "Provider returned error",
                "metadata": {"raw": json.dumps(error(NO_TEMPERATURE))},
            }
        },
        gone("temperature"),
    ),
    (b"top_p is not supported", gone("top_p")),
    (
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use "
        "'max_completion_tokens' instead.",
        {"max_tokens": GONE, "max_completion_tokens": 20_000},
    ),
    ("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", {"max_tokens": 8192}),
    (
        "max_tokens: 20000 > 8192, which is the maximum allowed number of output tokens for m",
        {"max_tokens": 8192},
    ),
    (
        "max_tokens is too large: 20000. This model supports at most 16384 completion tokens.",
        {"max_tokens": 16_384},
    ),
    ("max_tokens (20000) exceeds model's maximum output tokens (4096) for model m", {"max_tokens": 4096}),
    ("The maximum tokens you requested exceeds the model limit of 10,000.", {"max_tokens": 10_000}),
    (
        "`max_tokens` must be less than or equal to `16384`, the maximum value for `max_tokens` is less than "
        "the `context_window` for this model",
        {"max_tokens": 16_384},
    ),
    (
        "'reasoning_effort' does not support 'none' with this model. Supported values "
        "are: 'minimal', 'low', and 'high'.",
        {"reasoning_effort": "minimal"},
    ),
    (
        error(
            "1 validation error for ChatCompletionServerRequest\nreasoning_effort\n Input "
            "should be 'low', 'medium' "
            "or 'high' [type=enum, input_value='none', input_type=str]",
            "validation_error",
        ),
        {"reasoning_effort": "low"},
    ),
    ("Reasoning is mandatory for this endpoint and cannot be disabled.", {"reasoning_effort": "minimal"}),
    ("`reasoning_effort` is not supported with this model", gone("reasoning_effort")),
    ("Model m does not support parameter reasoningEffort.", gone("reasoning_effort")),
]


@pytest.mark.parametrize(("refusal", "expected"), CHAT_REFUSALS, ids=range(len(CHAT_REFUSALS)))
async def test_only_the_setting_that_a_refusal_names_is_changed(refusal, expected):
    (reply,), (before, after) = await exchange(in_turn(refusal), asking(**SAMPLING))
    assert changes(before, after) == expected
    assert (reply.failure, reply.text) == (None, "Blue.")
    assert reply.one(Adapted).request["body"] == after
    assert (set(reply.one(Adapted).dropped), reply.of(Note)) == account_of(expected)


@pytest.mark.parametrize(
    ("lane", "settings", "refusal", "expected"),
    [
        (
            "openai/responses:m",
            {"reasoning_effort": "low"},
            error("Your organization must be verified to generate reasoning summaries.", "reasoning.summary"),
            gone("reasoning.summary"),
        ),
        (
            "openai/responses:m",
            {"reasoning_effort": "max"},
            error(
                "'max' is not supported. Supported values are: 'low', 'medium', and 'high'.",
                "reasoning.effort",
            ),
            {"reasoning.effort": "high"},
        ),
        (
            "openai/responses:m",
            {"reasoning_effort": "low"},
            "'summary' is unavailable",
            gone("reasoning.summary"),
        ),
        ("openai/responses:m", {}, "Unknown parameter: 'store'.", gone("store")),
        (
            "openai/chat:gpt-6-luna",
            {"reasoning_effort": "high", "tools": (Tool("look"),)},
            "Function tools with reasoning_effort are not supported for gpt-6-luna in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            {"reasoning_effort": "none"},
        ),
        (
            "azure:m",
            {"max_tokens": 50},
            "Unrecognized request argument supplied: max_completion_tokens",
            {"max_completion_tokens": GONE, "max_tokens": 50},
        ),
        (
            "anthropic:m",
            {"reasoning_effort": "high", "tools": (Tool("look"),), "tool_choice": "look"},
            "Thinking may not be enabled when tool_choice forces tool use.",
            gone("thinking.type", "thinking.display", "output_config.effort"),
        ),
        (
            "anthropic:m",
            {"reasoning_effort": "none"},
            '"thinking.type.disabled" is not supported for this model. Use "thinking.type.adaptive".',
            {"thinking.type": "adaptive", "thinking.display": "summarized", "output_config.effort": "low"},
        ),
        (
            "anthropic:m",
            {"reasoning_effort": "low"},
            "thinking.adaptive.display: Extra inputs are not permitted",
            gone("thinking.display"),
        ),
        (
            "vertex:m",
            {"frequency_penalty": 1},
            "Penalty is not enabled for this model",
            gone("generationConfig.frequencyPenalty"),
        ),
        (
            "gemini:m",
            {"max_tokens": 70_000},
            "It has a maxOutputTokens value of 70000 but the supported range is from 1 "
            "(inclusive) to 65537 (exclusive).",
            {"generationConfig.maxOutputTokens": 65_536},
        ),
        (
            "gemini:m",
            {"reasoning_effort": "max"},
            "Thinking level is unsupported: THINKING_LEVEL_XHIGH",
            {"generationConfig.thinkingConfig.thinkingLevel": "HIGH"},
        ),
        (
            "cohere:m",
            {"top_p": 0.001},
            {"message": "invalid request: p must be between 0.01 and 0.99"},
            {"p": 0.01},
        ),
        ("ollama:m", {"reasoning_effort": "high"}, {"error": '"m" does not support thinking'}, gone("think")),
        (
            "bedrock:m",
            {"top_p": 0.9},
            {"message": "Value at 'inferenceConfig.topP' failed to satisfy constraint: must be at most 0.5"},
            {"inferenceConfig.topP": 0.5},
        ),
    ],
)
async def test_each_protocol_is_understood_in_its_own_words(lane, settings, refusal, expected):
    _, (before, after) = await exchange(in_turn(refusal), asking(**settings), lane=lane)
    assert changes(before, after) == expected


@pytest.mark.parametrize(
    "refusal",
    [
        "Please stop sending requests from this region.",
        "The request had to stop because the seed data of the deployment is missing.",
        "Invalid stop reason in an earlier turn.",
        "This model's maximum context length is 4096 tokens. However, you requested 20020 tokens.",
        "'max_tokens' is too large: 20000. This model's maximum context length is 4096 "
        "tokens (20000 > 4096 - 20).",
        "input length and `max_tokens` exceed context limit: 199000 + 20000 > 200000",
        "Invalid schema for function 'look': 'temperature' is missing from 'required'.",
        "tools.0.custom.input_schema.properties.seed: Input should be a valid dictionary",
        error("The name 'stop' is reserved.", "tools[0].function.name"),
        error("'temperature' is not a role.", "messages"),
        "Unsupported parameter: 'tools' is not supported with reasoning models.",
        "tool_choice 'required' is not supported with this model.",
        "'response_format' of type 'json_object' is not supported with this model.",
        "System messages are not supported. See https://example.com/docs/temperature",
        "Unknown parameter 'colour'. Supported parameters: temperature, top_p, seed",
        "repetition_penalty must be positive",
        "max_tokens is not supported with this model",
        "max_tokens is too large",
        {"detail": forbidden("colour")},
        repr(forbidden("colour")),
    ],
)
async def test_a_refusal_of_anything_else_fails_the_request_as_it_is(refusal):
    request = asking(**SAMPLING, system="Be brief.", tools=(Tool("look"),), tool_choice="required")
    (reply,), bodies = await exchange(in_turn(refusal), request)
    assert len(bodies) == 1
    assert reply.failure.message.startswith("HTTP 400")


async def test_a_word_in_the_model_s_name_is_not_a_setting():
    answer = in_turn("The model thinking cannot read images.")
    _, bodies = await exchange(answer, asking(reasoning_effort="low"), lane="openai:thinking")
    assert len(bodies) == 1


async def test_an_image_stays_when_its_detail_is_refused():
    request = Request(
        chat("Hi"), Settings(image_detail="low"), attachments=(Attachment("a.png", "image/png", b"x"),)
    )
    refusal = "Unknown parameter: 'messages[0].content[0].image_url.detail'."
    (reply,), (_, after) = await exchange(in_turn(refusal), request)
    assert reply.one(Adapted).dropped == ("image_detail",)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,eA=="}}
    assert image in after["messages"][0]["content"]


async def test_a_cap_below_the_server_s_minimum_is_not_raised():
    refusal = "Invalid 'max_tokens': integer below minimum value. Expected a value >= 16, but got 5 instead."
    (reply,), bodies = await exchange(in_turn(refusal), asking(max_tokens=5))
    assert len(bodies) == 1
    assert "--max-tokens 16" in reply.failure.advice


async def test_extra_body_is_left_alone():
    answer = refusing("temperature", NO_TEMPERATURE)
    (reply,), bodies = await exchange(answer, asking(temperature=0.5), extra_body={"temperature": 0.2})
    assert [body["temperature"] for body in bodies] == [0.2]
    assert NO_TEMPERATURE in reply.failure.message


@pytest.mark.parametrize("status", [400, 422])
async def test_changes_add_up_are_no_retries_and_are_remembered(status):
    answer = in_turn(NO_TEMPERATURE, "max_tokens must be at most 100", status=status)
    request = asking(temperature=0.5, logit_bias={1: 1})
    (first, second), bodies = await exchange(answer, request, request, lane="groq:m", retries=0)
    attempt = ["Attempt", "Sent", "Responded"]
    kinds = [kind for kind in first.kinds if kind != "Connected"]
    assert kinds[:13] == ["Ready", *attempt, "Adapted", *attempt, "Adapted", "Note", *attempt]
    assert first.one(Ready).dropped == ("logit_bias",)
    assert first.of(Adapted)[-1].dropped == second.one(Ready).dropped == ("temperature", "logit_bias")
    assert first.of(Note) == second.of(Note) == [Note("Its cap is at most 100 tokens, the server's limit.")]
    assert (len(second.of(Attempt)), first.of(Retrying)) == (1, [])
    assert bodies[2] == bodies[3] == second.one(Ready).request["body"]


async def test_a_lesson_is_not_applied_to_other_settings_or_to_a_smaller_cap():
    answer = in_turn("temperature and top_p cannot both be specified", "max_tokens must be at most 100")
    both = {"temperature": 0.5, "top_p": 0.9}
    _, bodies = await exchange(answer, asking(**both), asking(**both, max_tokens=9), asking(top_p=0.9))
    sent = [(body.get("top_p"), body["max_tokens"]) for body in bodies[2:]]
    assert sent == [(None, 100), (None, 9), (0.9, 1024)]


async def test_efforts_are_tried_towards_the_middle_and_then_left_out():
    def answer(request, peer):
        effort = request.body.get("reasoning_effort")
        peer.reply(error(f"Reasoning effort {effort} is unavailable."), 400) if effort else peer.reply(ANSWER)

    (reply,), bodies = await exchange(answer, asking(reasoning_effort="none"))
    assert [body.get("reasoning_effort") for body in bodies] == ["none", "minimal", "low", "medium", None]
    assert reply.of(Adapted)[-1].dropped == ("reasoning_effort",)


async def test_a_server_that_is_never_content_is_given_up_on():
    def answer(request, peer):
        peer.reply(error(f"max_tokens must be at most {request.body['max_tokens'] - 1}"), 400)

    (reply,), bodies = await exchange(answer, asking(), retries=5)
    assert len(bodies) == 1 + http_lane.MOST_RESENDS
    assert "must be at most" in reply.failure.message


async def test_many_requests_refused_at_once_all_adapt_alike():
    everyone = threading.Barrier(30)

    def answer(request, peer):
        if (effort := request.body["reasoning_effort"]) == "none":
            everyone.wait(10)
        if effort in ("none", "minimal"):
            return peer.reply(error(f"Reasoning effort {effort} is unavailable."), 400)
        peer.reply(ANSWER)

    with loopback(answer) as server:
        lane = opened(f"openai:m@{server.url}")
        replies = await asyncio.gather(*(one_round(lane, asking(reasoning_effort="none")) for _ in range(30)))
        await lane.close()
    assert {(reply.failure, reply.text) for reply in replies} == {(None, "Blue.")}
    assert {reply.of(Adapted)[-1].request["body"]["reasoning_effort"] for reply in replies} == {"low"}
    assert len({tuple(reply.of(Note)) for reply in replies}) == 1


async def test_the_adapted_request_hides_the_key(monkeypatch):
    key = "sk-0123456789abcdefghijklmn"
    monkeypatch.setenv("MY_KEY", key)
    request = Request(chat(f"Is {key} mine?"), Settings(temperature=0.5))
    (reply,), _ = await exchange(in_turn(NO_TEMPERATURE), request, key_env="MY_KEY")
    assert reply.one(Adapted).request["body"]["messages"][0]["content"] == "Is [hidden] mine?"
    assert key not in repr(reply.events)


async def test_a_lane_adapts_only_if_asked_to():
    request = asking(temperature=0.5, reasoning_effort="none")
    (reply,), bodies = await exchange(in_turn(NO_TEMPERATURE), request, lane="groq:gpt-oss-20b", adapt=False)
    assert [body["reasoning_effort"] for body in bodies] == ["none"]
    assert NO_TEMPERATURE in reply.failure.message


def knowing_only(models, refusal, status):
    def answer(request, peer):
        if request.method == "POST":
            return peer.reply(refusal, status)
        peer.reply({"data": [{"id": name} for name in models]}) if models else peer.pause()

    return answer


MODELS = ["whisper-large", "rocket-2-mini", "rocket-2", "embedder", "tts"]


@pytest.mark.parametrize(
    ("status", "refusal"),
    [
        (404, error("The model `rocket-1` does not exist or you do not have access to it.")),
        (404, {"error": {"type": "not_found_error", "message": "model: rocket-1"}}),
        (400, error("The model `rocket-1` has been decommissioned and is no longer supported.")),
        (400, error("rocket-1 is not a valid model ID")),
        (400, error("Model Not Exist")),
        (400, {"message": "The provided model identifier is invalid."}),
    ],
)
async def test_an_unknown_model_gets_the_nearest_names_from_one_look_up(status, refusal):
    with loopback(knowing_only(MODELS, refusal, status)) as server:
        lane = opened(f"openai:rocket-1@{server.url}")
        replies = [*await asyncio.gather(*(one_round(lane) for _ in range(5))), await one_round(lane)]
        await lane.close()
    assert all("its models: rocket-2, rocket-2-mini." in reply.failure.advice for reply in replies)
    assert [request.method for request in server.everything].count("GET") == 1
    assert server.everything[0].method == "POST"


@pytest.mark.parametrize("models", [["m", "m2"], None], ids=["the model is listed", "the list never comes"])
async def test_without_better_names_the_usual_advice_stands(monkeypatch, models):
    monkeypatch.setattr(nearest_models, "LISTING_WAIT_S", 0.3)
    (reply,), _ = await exchange(knowing_only(models, b"", 404), asking())
    assert reply.failure.advice.startswith("Check the model's name and the address")


@pytest.mark.parametrize(
    "message",
    [
        "messages.0.content.0.cache_control: Extra inputs are not permitted",
        "You invoked an unsupported model or your request did not allow prompt caching.",
    ],
)
async def test_refused_cache_marks_are_left_out_from_then_on(message):
    with loopback(in_turn(message)) as server:
        lane = opened(f"openai:claude-behind-a-gateway@{server.url}")
        replies = [await one_round(lane, Request(chat("Hi"), cache=True)) for _ in range(2)]
        await lane.close()
    assert [b"cache_control" in sent.raw for sent in server.requests] == [True, False, False]
    assert [each.text for each in replies] == ["Blue."] * 2
    assert replies[0].one(Adapted).dropped == replies[1].one(Ready).dropped == ("prompt_cache",)


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        ("library/m:latest does not support tools", "a model that takes tools"),
        ("the input length exceeds the context length", "OLLAMA_CONTEXT_LENGTH"),
    ],
)
async def test_ollama_refusing_the_task_is_final_and_gets_advice(message, advice):
    with loopback(in_turn({"error": message})) as server:
        lane = opened(f"ollama:m@{server.origin}")
        reply = await one_round(lane, asking(tools=(Tool("lap"),)))
        await lane.close()
    assert advice in reply.failure.advice
    assert [sent.body["truncate"] for sent in server.requests] == [False]
