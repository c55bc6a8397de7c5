"""What each lane sends. `test_official_sdks.py` compares whole bodies with the vendors' own clients."""

import json

import pytest
from conversations import chat
from loopback import loopback, only_listening
from replies import race

from streamrace.providers.events import Note, Ready
from streamrace.providers.request import Attachment, Request, Settings, Tool, asking
from streamrace.providers.vendors.table import PRESETS

IMAGE = Attachment("a.png", "image/png", b"PNG")
AUDIO = Attachment("a.mp3", "audio/mpeg", b"MP3")
VIDEO = Attachment("a.mp4", "video/mp4", b"MP4")
PDF = Attachment("a.pdf", "application/pdf", b"PDF")
TOOLS = (Tool("lap", strict=True), Tool("pit"))


@pytest.fixture(scope="module")
def server():
    with loopback(only_listening) as listening:
        yield listening


@pytest.fixture
def send(server):
    async def send(lane, *files, base="", options=None, prompt="Hi", history=(), **settings):
        server.everything.clear()
        request = Request(chat(*history, prompt), Settings(**settings), files)
        reply = await race(f"{lane}@{server.origin}{base}", request, options, cold=True)
        return next(iter(server.requests), None), reply

    return send


def at(body, path):
    for name in path.split("."):
        body = body[int(name)] if name.isdigit() else body.get(name)
    return body


@pytest.mark.parametrize(
    ("lane", "base", "path"),
    [
        ("openai:m", "/v1/", "/v1/chat/completions"),
        ("openai:m", "/v1/chat/completions", "/v1/chat/completions"),
        ("openai/responses:m", "/v1", "/v1/responses"),
        ("openai/completions:m", "/v1", "/v1/completions"),
        ("openai/embeddings:m", "/v1", "/v1/embeddings"),
        ("azure:gpt-4.1", "", "/openai/v1/chat/completions"),
        ("azure/responses:m", "/openai/v1", "/openai/v1/responses"),
        ("azure:gpt-4.1", "?api-version=V", "/openai/deployments/gpt-4.1/chat/completions?api-version=V"),
        (
            "azure:m",
            "/openai/deployments/d/chat/completions?api-version=V",
            "/openai/deployments/d/chat/completions?api-version=V",
        ),
        ("azure/responses:m", "?api-version=V", "/openai/responses?api-version=V"),
        ("databricks:m", "", "/serving-endpoints/chat/completions"),
        ("anthropic:m", "", "/v1/messages"),
        ("anthropic:m", "/v1", "/v1/messages"),
        ("gemini:models/m", "", "/v1beta/models/m:streamGenerateContent?alt=sse"),
        ("gemini:m", "/v1", "/v1/models/m:streamGenerateContent?alt=sse"),
        ("vertex:m", "", "/v1/publishers/google/models/m:streamGenerateContent?alt=sse"),
        ("cohere:m", "", "/v2/chat"),
        ("cohere/v1:m", "", "/v1/chat"),
        ("embed-v4", "", "/v2/embed"),
        ("@cf/meta/m", "/ai", "/ai/run/@cf/meta/m"),
        ("ollama:m", "", "/api/chat"),
        ("ollama/completions:m", "", "/api/generate"),
        ("ollama/embeddings:m", "", "/api/embed"),
        ("bedrock:arn:aws/m-v1:0", "", "/model/arn%3Aaws%2Fm-v1%3A0/converse-stream"),
    ],
)
async def test_routes(send, lane, base, path):
    sent, _ = await send(lane, base=base)
    assert sent.path == path
    assert b"Hi" in sent.raw
    assert b"temperature" not in sent.raw


async def test_addresses_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.host)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.origin}/")
    monkeypatch.setenv("AZURE_OPENAI_API_VERSION", "V")
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "token")
    await race("ollama:m", cold=True)
    await race("azure:d", cold=True)
    ollama, azure = server.requests[-2:]
    assert ollama.path == "/api/chat"
    assert azure.path == "/openai/deployments/d/chat/completions?api-version=V"
    assert azure.headers["authorization"] == "Bearer token"


@pytest.mark.parametrize("provider", PRESETS)
async def test_every_preset_sends_the_same_cap(send, provider):
    sent, _ = await send(f"{provider}:m")
    assert b":1024" in sent.raw


@pytest.mark.parametrize(
    ("lane", "settings", "expected", "dropped"),
    [
        ("openai:llama", {}, {"max_tokens": 1024, "stream_options.include_usage": True}, ()),
        ("openai:gpt-4o", {"temperature": 0}, {"max_completion_tokens": 1024, "temperature": 0}, ()),
        ("openai:gpt-5", {"temperature": 0, "stop": ("x",)}, {"temperature": None}, ("temperature", "stop")),
        ("openai:gpt-5.5", {"temperature": 0, "reasoning_effort": "none"}, {"temperature": 0}, ()),
        ("openai:gpt-5.1", {"top_p": 1, "reasoning_effort": "low"}, {"reasoning_effort": "low"}, ("top_p",)),
        (
            "openai/responses:m",
            {"seed": 1, "max_tokens": 4},
            {"store": False, "max_output_tokens": 16},
            ("seed",),
        ),
        ("mistral:m", {"seed": 0}, {"random_seed": 0, "seed": None, "stream_options": None}, ()),
        ("fireworks:m", {}, {"perf_metrics_in_response": True}, ()),
        ("sambanova:m", {"tools": TOOLS}, {"tools.0.function": {"name": "lap"}}, ("strict",)),
        ("mlc:m", {"tools": TOOLS, "tool_choice": "required"}, {"tool_choice": None}, ("tool_choice",)),
        ("kimi:kimi-k2.5", {"temperature": 0}, {"temperature": None}, ("temperature",)),
        ("claude-opus-5", {"temperature": 0, "json_output": True}, {}, ("temperature", "json_output")),
        ("claude-haiku-4-5", {"temperature": 0}, {"temperature": 0}, ()),
        (
            "claude-opus-4-6",
            {"reasoning_effort": "high"},
            {"thinking.type": "adaptive", "output_config.effort": "high"},
            (),
        ),
        (
            "claude-sonnet-4-20250514",
            {"reasoning_effort": "medium", "max_tokens": 8000},
            {"thinking.budget_tokens": 4000},
            (),
        ),
        ("claude-haiku-4-5", {"reasoning_effort": "low"}, {"thinking": None}, ("reasoning_effort",)),
        (
            "gemini-2.5-flash",
            {"reasoning_effort": "none"},
            {"generationConfig.thinkingConfig.thinkingBudget": 0},
            (),
        ),
        (
            "gemini-3",
            {"tools": TOOLS, "tool_choice": "required"},
            {"toolConfig.functionCallingConfig.mode": "ANY"},
            ("strict",),
        ),
        (
            "cohere:m",
            {"tools": TOOLS, "tool_choice": "pit"},
            {"tools.0.function.name": "pit", "tool_choice": "REQUIRED"},
            (),
        ),
        (
            "ollama:m",
            {"reasoning_effort": "none", "json_output": True},
            {"think": False, "format": "json"},
            (),
        ),
        ("ollama:m", {"tools": TOOLS, "tool_choice": "none"}, {"tools": None}, ("tools", "tool_choice")),
        ("bedrock:m", {"tools": TOOLS, "tool_choice": "none"}, {"toolConfig": None}, ("tools",)),
        ("text-embedding-3", {"system": "x"}, {"input": "Hi"}, ("system",)),
    ],
)
async def test_settings_are_translated_or_reported_as_left_out(send, lane, settings, expected, dropped):
    sent, reply = await send(lane, **settings)
    assert {path: at(sent.body, path) for path in expected} == expected
    assert reply.of(Ready)[0].dropped == dropped


@pytest.mark.parametrize(
    ("lane", "file", "part"),
    [
        ("openai:m", AUDIO, {"type": "input_audio", "input_audio": {"data": "TVAz", "format": "mp3"}}),
        ("vllm:m", AUDIO, {"type": "audio_url", "audio_url": {"url": "data:audio/mpeg;base64,TVAz"}}),
        (
            "dashscope:m",
            AUDIO,
            {"type": "input_audio", "input_audio": {"data": "data:audio/mpeg;base64,TVAz", "format": "mp3"}},
        ),
        ("openai:m", VIDEO, {"type": "video_url", "video_url": {"url": "data:video/mp4;base64,TVA0"}}),
    ],
)
async def test_media_in_each_dialect_goes_with_the_first_message(send, lane, file, part):
    sent, reply = await send(lane, file, history=("First", ""))
    first, answer, last = sent.body["messages"]
    assert first["content"] == [part, {"type": "text", "text": "First"}]
    assert bool(answer["content"])
    assert last["content"] == "Hi"
    shown = json.dumps(reply.of(Ready)[0].request)
    assert f"<{file.name}, 3 bytes>" in shown
    assert "TVA" not in shown


@pytest.mark.parametrize(
    ("lane", "file", "advice"),
    [
        ("anthropic:m", AUDIO, "without the file"),
        ("openai:gpt-5", VIDEO, "without the file"),
        ("openai/responses:m", AUDIO, "openai/chat:m"),
        ("cohere/v1:m", IMAGE, "cohere/chat:m"),
        ("ollama:m", PDF, "without the file"),
    ],
)
async def test_a_lane_that_cannot_take_a_file_sends_nothing(server, lane, file, advice):
    server.everything.clear()
    reply = await race(f"{lane}@{server.origin}", Request(asking("Hi"), attachments=(file,)))
    assert file.name in reply.failure.message
    assert advice in reply.failure.advice
    assert server.everything == []
    assert reply.events == []


async def test_extra_fields_are_merged_in_depth(send):
    safety = [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "BLOCK_NONE"}]
    sent, _ = await send(
        "gemini:m", options={"extra_body": {"safetySettings": safety, "generationConfig": {"topK": 3}}}
    )
    assert sent.body["safetySettings"] == safety
    assert sent.body["generationConfig"] == {"maxOutputTokens": 1024, "topK": 3}


async def test_a_conversation_becomes_one_string_for_completions(send):
    sent, _ = await send("openai/completions:m", system="Rules", history=("a", "b"))
    assert sent.body["prompt"] == "Rules\n\nUser: a\n\nAssistant: b\n\nUser: Hi\n\nAssistant:"


@pytest.mark.parametrize(
    ("lane", "characters", "max_tokens", "model"),
    [
        ("kimi:auto", 10, None, "kimi-k2.6"),
        ("kimi:auto", 10, 263_000, "kimi-k3"),
        ("kimi:auto", 270_000, None, "kimi-k3"),
        ("step:auto", 10_000, None, "step-3.7-flash"),
        ("step:auto", 300_000, None, "step-5-preview"),
    ],
)
async def test_auto_picks_the_smallest_tier_that_fits(send, lane, characters, max_tokens, model):
    sent, reply = await send(lane, prompt="字" * characters, max_tokens=max_tokens)
    assert sent.body["model"] == model
    assert model in reply.of(Note)[0].text
