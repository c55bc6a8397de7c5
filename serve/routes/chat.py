"""POST /v1/chat/completions."""

import secrets
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

from aiohttp import web
from pydantic import Field

from ...providers.events import Content, Logprob, Reasoning, Text, TextWasReasoning, ToolCall
from ...providers.protocols.base.http import non_empty
from ...providers.protocols.base.json_fields import Json
from ...providers.protocols.base.think_tags import END_THINK
from ...providers.request import TOOL_MODES, Effort, Request, Tool
from ..backends import Backends
from ..bodies import Body, if_string, parse_json, read_body
from ..errors import bad_field
from .chat_messages import ChatMessage, image_detail, read_messages
from .generation import GenerationBody, MaxTokens, generate

ToolName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,128}$")]

# Mistral models, hosted or local, accept only tool call ids of this length.
_CALL_ID_LENGTH = 9


class Function(Body):
    name: ToolName
    description: str = ""
    parameters: dict[str, Any] | None = None
    strict: bool = False


class FunctionTool(Body):
    type: Literal["function"] = "function"
    function: Function


class NamedSchema(Body):
    name: str = ""
    description: str = ""
    definition: dict[str, Any] = Field(alias="schema")
    strict: bool = False


class ResponseFormat(Body):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: NamedSchema | None = None
    mlc_schema: Annotated[dict[str, Any] | None, if_string(parse_json)] = Field(None, alias="schema")

    def json_output(self) -> bool | Json | None:
        if (self.json_schema is not None) != (self.type == "json_schema"):
            raise bad_field(
                "response_format.json_schema", "it goes with the type json_schema, and only that."
            )
        if self.mlc_schema is not None and self.type != "json_object":
            raise bad_field("response_format.schema", "it is allowed only with the type json_object.")
        if named := self.json_schema:
            return non_empty(description=named.description) | named.definition or True
        return None if self.type == "text" else self.mlc_schema or True


class ChatBody(GenerationBody):
    messages: Annotated[list[ChatMessage], Field(min_length=1)]
    max_tokens: MaxTokens | None = None
    max_completion_tokens: MaxTokens | None = None
    logprobs: bool = False
    top_logprobs: Annotated[int, Field(ge=0, le=20)] | None = None
    reasoning_effort: Effort | None = None
    tools: list[FunctionTool] | None = None
    tool_choice: Any = "auto"
    parallel_tool_calls: bool = True
    response_format: ResponseFormat = ResponseFormat.model_validate({})
    # Nothing is ever stored, so metadata is accepted and ignored.
    store: Literal[False] = False
    metadata: dict[str, Any] | None = None


async def chat_completions(backends: Backends, http: web.Request) -> web.StreamResponse:
    body = await read_body(http, ChatBody)
    if body.top_logprobs is not None and not body.logprobs:
        raise bad_field("top_logprobs", "it is allowed only when logprobs is true.")
    system, messages = read_messages(body.messages)
    tools = _read_tools(body)
    backend = backends.find(body.model, "chat")
    settings = body.settings(
        backend.defaults,
        system=system,
        max_tokens=body.max_completion_tokens or body.max_tokens,
        logprobs=(body.top_logprobs or 0) if body.logprobs else None,
        reasoning_effort=body.reasoning_effort,
        tools=tools or None,
        tool_choice=_read_tool_choice(body.tool_choice, [tool.name for tool in tools]),
        json_output=body.response_format.json_output(),
        image_detail=image_detail(body.messages),
    )
    fields = {"prompt": "messages", "json_output": "response_format"}
    named = body.response_format.json_schema
    strict = bool(named and named.strict)
    request = Request(settings=settings, messages=messages, strict_schema=strict, verbatim=True)
    return await generate(http, body, backend, [request], fields, partial(ChatChoice, body))


def _read_tools(body: ChatBody) -> tuple[Tool, ...]:
    tools = tuple(Tool(**dict(tool.function)) for tool in body.tools or ())
    if len({tool.name for tool in tools}) < len(tools):
        raise bad_field("tools", "two tools have the same name.")
    return tools


def _read_tool_choice(choice: Any, names: list[str]) -> str | None:
    match choice:
        case "auto":
            return None
        case "none":
            return choice
        case "required" if names:
            return choice
        case "required":
            raise bad_field("tool_choice", "a call is required, but there are no tools.")
        case {"function": {"name": name}} if name not in names:
            raise bad_field("tool_choice", "the chosen tool is not in tools.")
        case {"function": {"name": name}} if name in TOOL_MODES:
            raise bad_field("tool_choice", f"a tool called {name!r} cannot be chosen by name. Rename it.")
        case {"function": {"name": name}}:
            return name
    raise bad_field("tool_choice", 'it must be "none", "auto", "required" or {"function": {"name": …}}.')


class ChatChoice:
    id_prefix: ClassVar[str] = "chatcmpl-"
    chunk_object: ClassVar[str] = "chat.completion.chunk"
    response_object: ClassVar[str] = "chat.completion"

    def __init__(self, body: ChatBody) -> None:
        self._body = body
        self._role = {"role": "assistant"}
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._logprobs: list[Json] = []
        self._calls: dict[int, Json] = {}

    def add(self, content: Content | TextWasReasoning) -> Json | None:
        match content:
            case Text():
                logprobs = [_logprob(each) for each in content.logprobs]
                self._text.append(content.text)
                self._logprobs += logprobs
                return self._delta(content=content.text) | self._logprobs_field(logprobs)
            case Reasoning() if content.text:
                self._reasoning.append(content.text)
                return self._delta(reasoning_content=content.text)
            case TextWasReasoning():
                self._reasoning.append("".join(self._text).removesuffix(END_THINK))
                self._text, self._logprobs = [], []
            case ToolCall() if self._body.parallel_tool_calls or content.index == 0:
                return self._delta(tool_calls=[self._add_to_call(content)])
        return None

    def last_chunk(self) -> Json:
        # Some providers send nothing for a call with no arguments, and clients expect JSON.
        empty = [index for index, call in self._calls.items() if not call["function"]["arguments"]]
        calls = [self._add_to_call(ToolCall(index, arguments="{}")) for index in empty]
        return self._delta(**non_empty(tool_calls=calls))

    def final(self) -> Json:
        text = "".join(self._text)
        more = non_empty(reasoning_content="".join(self._reasoning), tool_calls=list(self._calls.values()))
        message = {"role": "assistant", "content": None if self._calls and not text else text, **more}
        return {"message": message, "logprobs": None} | self._logprobs_field(self._logprobs)

    def _delta(self, **fields: Any) -> Json:
        role, self._role = self._role, {}
        return {"delta": role | fields}

    def _logprobs_field(self, logprobs: list[Json]) -> Json:
        return {"logprobs": {"content": logprobs}} if self._body.logprobs else {}

    def _add_to_call(self, piece: ToolCall) -> Json:
        opening: Json = {}
        if piece.index not in self._calls:
            opening = {"id": secrets.token_hex(_CALL_ID_LENGTH)[:_CALL_ID_LENGTH], "type": "function"}
            self._calls[piece.index] = opening | {"function": {"name": "", "arguments": ""}}
        function = self._calls[piece.index]["function"]
        function["name"] += piece.name
        function["arguments"] += piece.arguments
        return {
            "index": piece.index,
            **opening,
            "function": non_empty(name=piece.name) | {"arguments": piece.arguments},
        }


def _logprob(chosen: Logprob) -> Json:
    alternatives = [_token(*each) for each in chosen.alternatives]
    return _token(chosen.token, chosen.logprob) | {"top_logprobs": alternatives}


def _token(token: str, logprob: float) -> Json:
    # The bytes of a token that is only part of a character are not available here.
    return {"token": token, "logprob": logprob, "bytes": None if "\ufffd" in token else list(token.encode())}
