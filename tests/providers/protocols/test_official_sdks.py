"""Compares our requests with those of the vendors' own SDKs.

Our request body is passed to the SDK as keyword arguments, so it rejects any name that it does not know.
What it then sends to the same loopback server must equal what we sent. Where an SDK passes nested values on
unchecked, they are also validated against its types.

The SDKs are imported inside the tests because they are slow to load.
"""

import json
import os
import re
from base64 import b64decode
from collections.abc import Iterator
from functools import cache
from urllib.parse import unquote

import openai
import pytest
from conversations import AWKWARD, chat
from loopback import loopback, only_listening
from replies import race
from serving import legacy_completions

from streamrace.providers.request import Attachment, Request, Settings, Tool, asking

pytestmark = pytest.mark.slow

KEY = "dummy-key-for-loopback"
FILES = {
    "image": Attachment("a.png", "image/png", b"a picture"),
    "audio": Attachment("a.mp3", "audio/mpeg", b"a sound"),
    "video": Attachment("a.mov", "video/quicktime", b"a film"),
    "pdf": Attachment("a.pdf", "application/pdf", b"a paper"),
}
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer", "description": "N"}}, "required": ["n"]}
EVERYTHING = Settings(
    system="Be brief.",
    max_tokens=4000,
    temperature=0.5,
    top_p=0.75,
    seed=7,
    stop=("END",),
    reasoning_effort="low",
    presence_penalty=0.25,
    frequency_penalty=0.5,
    logit_bias={11: -5},
    logprobs=2,
    tools=(Tool("lap", "Times a lap", SCHEMA, strict=True),),
    tool_choice="lap",
    json_output=SCHEMA,
    image_detail="low",
)


def test_every_setting_is_among_those_compared():
    # No vendor's SDK has ignore_eos, which belongs to the servers that people run themselves.
    assert (*EVERYTHING.given(), "ignore_eos") == Settings.__struct_fields__


@pytest.fixture(params=["a follow-up", "a chat log, cached"])
def send_ours(request, server):
    async def send(lane, kinds="", base=""):
        files = tuple(map(FILES.get, kinds.split()))
        asked = Request(chat("Look.", "I see.", "And now?"), EVERYTHING, files)
        if "embeddings" in lane:
            asked = Request(asking("And now?"), EVERYTHING)
        elif request.param != "a follow-up":
            asked = Request(settings=EVERYTHING, attachments=files, messages=AWKWARD, cache=True)
        await race(f"{lane}@{server.origin}{base}", asked, {"key_env": "DUMMY_KEY"}, cold=True)
        return server.requests[-1].body

    return send


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A server that only records requests. The SDKs can find no credentials, and ask no metadata address."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("DUMMY_KEY", KEY)
    with loopback(only_listening) as listening:
        yield listening


def assert_sdk_sends_the_same(server, send, key_header="authorization", normalise=lambda body: body):
    refused = None
    try:
        reply = send()
        if isinstance(reply, Iterator):
            list(reply)
    except Exception as error:  # Each SDK has its own exception for the server's 400.
        refused = error
    assert len(server.requests) == 2, f"the SDK sent nothing: {refused!r}"
    ours, theirs = server.requests
    assert normalise(ours.body) == normalise(theirs.body)
    # Cloudflare's SDK escapes the slashes in a model's name.
    assert ours.path == (unquote(theirs.path) if "/ai/run/" in ours.path else theirs.path)
    if key_header:
        assert ours.headers[key_header] == theirs.headers[key_header]


def assert_fits(body, sdk_type):
    """Checks a body against an SDK's type. Validation drops unknown fields, so nothing may change."""
    from pydantic import ConfigDict, TypeAdapter

    def plain(value):
        if isinstance(value, dict):
            return {name: plain(item) for name, item in value.items()}
        return [plain(item) for item in value] if isinstance(value, list | Iterator) else value

    adapter = TypeAdapter(list[sdk_type], config=ConfigDict(arbitrary_types_allowed=True))
    assert plain(adapter.validate_python([body])) == [body]


def without_blanks(message):
    return {name: value for name, value in message.items() if value}


def omit(body, *names):
    return {name: value for name, value in body.items() if name not in names}


@pytest.mark.parametrize("model", ["m", "gpt-5.6"])
async def test_openai_chat(server, send_ours, model):
    body = await send_ours(f"openai/chat:{model}", "image audio pdf", "/v1")
    assert_sdk_sends_the_same(
        server, lambda: openai.OpenAI(api_key=KEY, base_url=server.url).chat.completions.create(**body)
    )
    for part in next(each["content"] for each in body["messages"][1:] if isinstance(each["content"], list)):
        assert_fits(part, openai.types.chat.ChatCompletionContentPartParam)
    assert_fits(body, openai.types.chat.completion_create_params.CompletionCreateParamsStreaming)


@pytest.mark.parametrize("model", ["m", "gpt-5.6"])
async def test_openai_responses(server, send_ours, model):
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    body = await send_ours(f"openai/responses:{model}", "image pdf", "/v1")
    assert_sdk_sends_the_same(
        server, lambda: openai.OpenAI(api_key=KEY, base_url=server.url).responses.create(**body)
    )
    assert_fits(body, ResponseCreateParamsStreaming)


@legacy_completions
@pytest.mark.parametrize("api", ["completions", "embeddings"])
async def test_openai_completions_and_embeddings(server, send_ours, api):
    body = await send_ours(f"openai/{api}:m", base="/v1")
    resource = getattr(openai.OpenAI(api_key=KEY, base_url=server.url), api)
    # The SDK asks for base64 by default, which not every compatible server supports.
    assert_sdk_sends_the_same(
        server, lambda: resource.create(**body), normalise=lambda body: omit(body, "encoding_format")
    )


async def test_azure_dated(server, send_ours):
    body = await send_ours("azure:gpt-4.1", "image", "?api-version=2024-10-21")
    client = openai.AzureOpenAI(api_key=KEY, azure_endpoint=server.origin, api_version="2024-10-21")
    assert_sdk_sends_the_same(server, lambda: client.chat.completions.create(**body), "api-key")


@pytest.mark.parametrize("model", ["claude-opus-5", "claude-haiku-4-5"])
async def test_anthropic(server, send_ours, model):
    import anthropic

    body = await send_ours(f"anthropic:{model}", "image pdf")
    client = anthropic.Anthropic(api_key=KEY, base_url=server.origin)
    # The SDK is on a later API version, which takes its key as a bearer token.
    assert_sdk_sends_the_same(server, lambda: client.messages.create(**body), key_header=None)
    assert_fits(body, anthropic.types.message_create_params.MessageCreateParamsStreaming)


@pytest.mark.parametrize("provider", ["gemini", "vertex"])
@pytest.mark.parametrize("model", ["gemini-3-pro", "gemini-2.5-flash"])
async def test_google(server, send_ours, monkeypatch, provider, model):
    from google import genai
    from google.oauth2.credentials import Credentials
    from pydantic.alias_generators import to_snake

    monkeypatch.setattr("google.auth.default", lambda *_, **__: pytest.fail("credentials were searched for"))
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")
    body = await send_ours(f"{provider}:{model}", "image audio video pdf")
    if provider == "vertex":
        where = {"base_url": server.origin, "api_version": "v1"}
        client = genai.Client(
            vertexai=True, project="p", location="global", credentials=Credentials(KEY), http_options=where
        )
    else:
        client = genai.Client(api_key=KEY, http_options={"base_url": server.origin, "api_version": "v1beta"})
    contents = [genai.types.Content.model_validate_json(json.dumps(content)) for content in body["contents"]]
    config = omit(body, "contents", "generationConfig") | body["generationConfig"]

    def snake_case(value):
        """Converts field names to snake case. The API takes either case, and the SDK mixes them."""
        if isinstance(value, dict):
            return {to_snake(name): snake_case(item) for name, item in value.items()}
        return [snake_case(item) for item in value] if isinstance(value, list) else value

    assert_sdk_sends_the_same(
        server,
        lambda: client.models.generate_content_stream(model=model, contents=contents, config=config),
        "authorization" if provider == "vertex" else "x-goog-api-key",
        snake_case,
    )


async def test_cohere_v2(server, send_ours):
    import cohere

    body = await send_ours("cohere:m", "image")
    assert_sdk_sends_the_same(
        server, lambda: cohere.ClientV2(KEY, base_url=server.origin).chat_stream(**omit(body, "stream"))
    )
    roles = {
        "system": cohere.SystemChatMessageV2,
        "user": cohere.UserChatMessageV2,
        "assistant": cohere.AssistantChatMessageV2,
        "tool": cohere.ToolChatMessageV2,
    }
    typed = [
        *((roles[message["role"]], message) for message in body["messages"]),
        (cohere.ToolV2, body["tools"][0]),
        (cohere.Thinking, body["thinking"]),
        (cohere.JsonObjectResponseFormatV2, body["response_format"]),
    ]
    for sdk_type, value in typed:
        assert not sdk_type.model_validate(value).model_extra


async def test_cohere_v1(server, send_ours):
    import cohere

    body = await send_ours("cohere/v1:m")
    assert_sdk_sends_the_same(
        server, lambda: cohere.Client(KEY, base_url=server.origin).chat_stream(**omit(body, "stream"))
    )


async def test_cohere_embed(server, send_ours):
    import cohere

    body = await send_ours("cohere/embeddings:m")
    assert_sdk_sends_the_same(server, lambda: cohere.ClientV2(KEY, base_url=server.origin).embed(**body))


async def test_cloudflare(server, send_ours):
    import cloudflare
    from cloudflare.types.ai import ai_run_params

    body = await send_ours("cloudflare:@cf/meta/m", "image", "/accounts/a/ai")
    client = cloudflare.Cloudflare(api_token=KEY, base_url=server.origin)
    assert_sdk_sends_the_same(server, lambda: client.ai.run("@cf/meta/m", account_id="a", **body))
    assert all("content" in message for message in body["messages"])
    assert_fits(body["tools"][0], ai_run_params.MessagesToolFunction)
    assert_fits(body["response_format"], ai_run_params.MessagesResponseFormat)


@pytest.mark.parametrize(
    ("api", "method", "kinds"),
    [("chat", "chat", "image"), ("completions", "generate", "image"), ("embeddings", "embed", "")],
)
async def test_ollama(server, send_ours, api, method, kinds):
    import ollama

    body = await send_ours(f"ollama/{api}:m", kinds)
    client = ollama.Client(server.origin, headers={"authorization": f"Bearer {KEY}"})
    # The server takes `truncate` on every route, and the SDK only when embedding.
    assert_sdk_sends_the_same(
        server,
        lambda: getattr(client, method)(**omit(body, "truncate")),
        normalise=lambda body: (
            omit(body, "truncate") | {"messages": [*map(without_blanks, body.get("messages", ()))]}
        ),
    )
    assert body.get("options", {}).keys() <= ollama.Options.model_fields.keys()


@cache
def boto_session():
    """It keeps the service's description, which is slow to load."""
    import boto3

    return boto3.Session("dummy", "dummy", region_name="us-east-1")


@pytest.mark.parametrize(
    "model",
    [
        "us.anthropic.claude-opus-5-v1:0",
        "us.amazon.nova-pro-v1:0",
        "arn:aws:bedrock:us-east-1:1:profile/nova",
    ],
)
async def test_bedrock(server, send_ours, model):
    body = await send_ours(f"bedrock:{model}", "image audio video pdf")
    arguments = json.loads(
        json.dumps(body), object_hook=lambda o: {"bytes": b64decode(o["bytes"])} if "bytes" in o else o
    )
    client = boto_session().client("bedrock-runtime", endpoint_url=server.origin)
    # The SDK publishes the form of an id, but does not enforce it.
    form = client.meta.service_model.shape_for("ToolUseId").metadata
    for call_id in re.findall(r'"toolUseId": "(.*?)"', json.dumps(body)):
        assert re.fullmatch(form["pattern"], call_id)
        assert len(call_id) <= form["max"]
    # The SDK sends a bearer key only over TLS, so here it signs instead.
    assert_sdk_sends_the_same(
        server, lambda: client.converse_stream(modelId=model, **arguments), key_header=None
    )


async def test_groq(server, send_ours):
    import groq

    body = await send_ours("groq:m", "image", "/openai/v1")
    assert_sdk_sends_the_same(
        server, lambda: groq.Groq(api_key=KEY, base_url=server.origin).chat.completions.create(**body)
    )
    for message in body["messages"]:
        assert_fits(message, groq.types.chat.ChatCompletionMessageParam)


async def test_mistral(server, send_ours):
    from mistralai.client import Mistral

    body = await send_ours("mistral:m", "image audio pdf", "/v1")
    client = Mistral(api_key=KEY, server_url=server.origin)

    def without_the_sdks_defaults(body):
        return json.loads(json.dumps(body), object_hook=lambda each: omit(each, "prefix", "index"))

    assert_sdk_sends_the_same(server, lambda: client.chat.stream(**body), normalise=without_the_sdks_defaults)
