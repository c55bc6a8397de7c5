"""Our requests, held against the vendors' own clients. Each test skips unless its SDK is installed.

A body is handed to the SDK as arguments, which refuses names that it does not know, and what the SDK then
sends to the same loopback server must be the same. Where an SDK passes nested values on unchecked, they
are validated against its types as well.
"""

import json
import os
from base64 import b64decode
from collections.abc import Iterator
from urllib.parse import unquote

import pytest
from loopback import loopback, only_listening
from replies import race
from serving import legacy_completions

from streamrace.providers.request import Attachment, Request, Settings, Tool, Turn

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


@pytest.fixture
def server(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AWS_", "ANTHROPIC_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("DUMMY_KEY", KEY)
    with loopback(only_listening) as listening:
        yield listening


async def ours(server, lane, kinds="", base=""):
    request = Request(
        "And now?", EVERYTHING, (Turn("Look.", "I see."),), tuple(map(FILES.get, kinds.split()))
    )
    await race(f"{lane}@{server.origin}{base}", request, {"key_env": "DUMMY_KEY"}, cold=True)
    return server.requests[-1].body


def same_as(server, send, key_header="authorization", normal=lambda body: body):
    refused = None
    try:
        reply = send()
        if isinstance(reply, Iterator):
            list(reply)
    except Exception as error:  # Each SDK has its own exception for the server's 400.
        refused = error
    assert len(server.requests) == 2, f"the SDK sent nothing: {refused!r}"
    mine, theirs = server.requests
    assert normal(mine.body) == normal(theirs.body)
    # Cloudflare's SDK escapes the slashes in a model's name.
    assert mine.path == (unquote(theirs.path) if "/ai/run/" in mine.path else theirs.path)
    if key_header:
        assert mine.headers[key_header] == theirs.headers[key_header]


def fits(body, sdk_type):
    """Validation drops fields that the type lacks, so the body must come through it unchanged."""
    from pydantic import ConfigDict, TypeAdapter

    def plain(value):
        if isinstance(value, dict):
            return {name: plain(item) for name, item in value.items()}
        return [plain(item) for item in value] if isinstance(value, list | Iterator) else value

    adapter = TypeAdapter(list[sdk_type], config=ConfigDict(arbitrary_types_allowed=True))
    assert plain(adapter.validate_python([body])) == [body]


def without(body, *names):
    return {name: value for name, value in body.items() if name not in names}


async def test_openai_chat(server):
    openai = pytest.importorskip("openai")
    body = await ours(server, "openai:m", "image audio pdf", "/v1")
    same_as(server, lambda: openai.OpenAI(api_key=KEY, base_url=server.url).chat.completions.create(**body))
    for part in body["messages"][1]["content"]:
        fits(part, openai.types.chat.ChatCompletionContentPartParam)
    fits(body, openai.types.chat.completion_create_params.CompletionCreateParamsStreaming)


async def test_openai_responses(server):
    openai = pytest.importorskip("openai")
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    body = await ours(server, "openai/responses:m", "image pdf", "/v1")
    same_as(server, lambda: openai.OpenAI(api_key=KEY, base_url=server.url).responses.create(**body))
    fits(body, ResponseCreateParamsStreaming)


@legacy_completions
@pytest.mark.parametrize("api", ["completions", "embeddings"])
async def test_openai_completions_and_embeddings(server, api):
    openai = pytest.importorskip("openai")
    body = await ours(server, f"openai/{api}:m", base="/v1")
    resource = getattr(openai.OpenAI(api_key=KEY, base_url=server.url), api)
    # The SDK asks for base64 of its own accord; not every compatible server can give it.
    same_as(server, lambda: resource.create(**body), normal=lambda body: without(body, "encoding_format"))


async def test_azure_dated(server):
    openai = pytest.importorskip("openai")
    body = await ours(server, "azure:gpt-4.1", "image", "?api-version=2024-10-21")
    client = openai.AzureOpenAI(api_key=KEY, azure_endpoint=server.origin, api_version="2024-10-21")
    same_as(server, lambda: client.chat.completions.create(**body), "api-key")


@pytest.mark.parametrize("model", ["claude-opus-5", "claude-haiku-4-5"])
async def test_anthropic(server, model):
    anthropic = pytest.importorskip("anthropic")
    body = await ours(server, f"anthropic:{model}", "image pdf")
    client = anthropic.Anthropic(api_key=KEY, base_url=server.origin)
    # The SDK is on a later API version, which takes its key as a bearer token.
    same_as(server, lambda: client.messages.create(**body), key_header=None)
    fits(body, anthropic.types.message_create_params.MessageCreateParamsStreaming)


@pytest.mark.parametrize("provider", ["gemini", "vertex"])
@pytest.mark.parametrize("model", ["gemini-3-pro", "gemini-2.5-flash"])
async def test_google(server, monkeypatch, provider, model):
    genai = pytest.importorskip("google.genai")
    from google.oauth2.credentials import Credentials
    from pydantic.alias_generators import to_snake

    monkeypatch.setattr("google.auth.default", lambda *_, **__: pytest.fail("credentials were searched for"))
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")
    body = await ours(server, f"{provider}:{model}", "image audio video pdf")
    if provider == "vertex":
        where = {"base_url": server.origin, "api_version": "v1"}
        client = genai.Client(
            vertexai=True, project="p", location="global", credentials=Credentials(KEY), http_options=where
        )
    else:
        client = genai.Client(api_key=KEY, http_options={"base_url": server.origin, "api_version": "v1beta"})
    contents = [genai.types.Content.model_validate_json(json.dumps(content)) for content in body["contents"]]
    config = without(body, "contents", "generationConfig") | body["generationConfig"]

    def one_spelling(value):
        """The API takes a field's name in either case, and the SDK mixes them."""
        if isinstance(value, dict):
            return {to_snake(name): one_spelling(item) for name, item in value.items()}
        return [one_spelling(item) for item in value] if isinstance(value, list) else value

    same_as(
        server,
        lambda: client.models.generate_content_stream(model=model, contents=contents, config=config),
        "authorization" if provider == "vertex" else "x-goog-api-key",
        one_spelling,
    )


async def test_cohere_v2(server):
    cohere = pytest.importorskip("cohere")
    body = await ours(server, "cohere:m", "image")
    same_as(
        server, lambda: cohere.ClientV2(KEY, base_url=server.origin).chat_stream(**without(body, "stream"))
    )
    typed = [
        (cohere.UserChatMessageV2, body["messages"][1]),
        (cohere.ToolV2, body["tools"][0]),
        (cohere.Thinking, body["thinking"]),
        (cohere.JsonObjectResponseFormatV2, body["response_format"]),
    ]
    for sdk_type, value in typed:
        assert not sdk_type.model_validate(value).model_extra


async def test_cohere_v1(server):
    cohere = pytest.importorskip("cohere")
    body = await ours(server, "cohere/v1:m")
    same_as(server, lambda: cohere.Client(KEY, base_url=server.origin).chat_stream(**without(body, "stream")))


async def test_cohere_embed(server):
    cohere = pytest.importorskip("cohere")
    body = await ours(server, "cohere/embeddings:m")
    same_as(server, lambda: cohere.ClientV2(KEY, base_url=server.origin).embed(**body))


async def test_cloudflare(server):
    cloudflare = pytest.importorskip("cloudflare")
    from cloudflare.types.ai import ai_run_params

    body = await ours(server, "cloudflare:@cf/meta/m", "image", "/accounts/a/ai")
    client = cloudflare.Cloudflare(api_token=KEY, base_url=server.origin)
    same_as(server, lambda: client.ai.run("@cf/meta/m", account_id="a", **body))
    fits(body["tools"][0], ai_run_params.MessagesToolFunction)
    fits(body["response_format"], ai_run_params.MessagesResponseFormat)


@pytest.mark.parametrize(
    ("api", "method", "kinds"),
    [("chat", "chat", "image"), ("completions", "generate", "image"), ("embeddings", "embed", "")],
)
async def test_ollama(server, api, method, kinds):
    ollama = pytest.importorskip("ollama")
    body = await ours(server, f"ollama/{api}:m", kinds)
    client = ollama.Client(server.origin, headers={"authorization": f"Bearer {KEY}"})
    same_as(server, lambda: getattr(client, method)(**body))
    assert body.get("options", {}).keys() <= ollama.Options.model_fields.keys()


@pytest.mark.parametrize(
    "model", ["us.anthropic.claude-opus-5-v1:0", "arn:aws:bedrock:us-east-1:1:profile/nova"]
)
async def test_bedrock(server, model):
    boto3 = pytest.importorskip("boto3")
    body = await ours(server, f"bedrock:{model}", "image audio video pdf")
    arguments = json.loads(
        json.dumps(body), object_hook=lambda o: {"bytes": b64decode(o["bytes"])} if "bytes" in o else o
    )
    session = boto3.Session("dummy", "dummy", region_name="us-east-1")
    client = session.client("bedrock-runtime", endpoint_url=server.origin)
    # The SDK sends a bearer key only over TLS, so here it signs instead.
    same_as(server, lambda: client.converse_stream(modelId=model, **arguments), key_header=None)


async def test_groq(server):
    groq = pytest.importorskip("groq")
    body = await ours(server, "groq:m", "image", "/openai/v1")
    same_as(server, lambda: groq.Groq(api_key=KEY, base_url=server.origin).chat.completions.create(**body))


async def test_mistral(server):
    mistral = pytest.importorskip("mistralai.client")
    body = await ours(server, "mistral:m", "image audio pdf", "/v1")
    client = mistral.Mistral(api_key=KEY, server_url=server.origin)

    def without_the_sdks_default(body):
        return body | {"messages": [without(message, "prefix") for message in body["messages"]]}

    same_as(server, lambda: client.chat.stream(**body), normal=without_the_sdks_default)
