"""Turns a request into the tokens that the model reads: through its chat template, or as they are."""

from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateError
from msgspec.structs import replace

from ...providers.protocols.base.http import present
from ...providers.request import Message, Passage, Request, Tool, unfit
from . import tool_prompt
from .constrained import forces_a_call, is_guided
from .reply_parser import END_THINK, THINK

CHAT_SETTINGS = ("system", "tools", "tool_choice", "reasoning_effort", "image_detail")
GREETING = Message("user", "Hello.")


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: list[int]
    dropped: tuple[str, ...]
    offers_tools: bool = False
    notes: tuple[str, ...] = ()


class Template:
    """Templates do not declare what they take, so a thing counts as taken when it shows in the text."""

    def __init__(self, tokenizer: Any, messages: list[Message]) -> None:
        self.messages = messages
        self.options: dict[str, Any] = {}
        self._tokenizer = tokenizer

    def render(self, messages: list[Message] | None = None, **options: Any) -> str:
        conversation = [_as_template_reads(message) for message in messages or self.messages]
        return self._tokenizer.apply_chat_template(
            conversation, add_generation_prompt=True, tokenize=False, **self.options | options
        )

    def attempt(self, messages: list[Message] | None = None, **options: Any) -> str:
        try:
            return self.render(messages, **options)
        except TemplateError:
            return ""

    def takes_tools(self) -> bool:
        return self.attempt([GREETING], tools=[_function(Tool("probe"))]) not in (
            "",
            self.attempt([GREETING]),
        )

    def takes_system(self, opening: Message) -> bool:
        """It may equal the template's own default, and so change nothing."""
        text = self.attempt([opening, GREETING])
        return bool(text) and opening.text.strip() in text


def build_prompt(tokenizer: Any, request: Request, vocabulary: int) -> Prompt:
    if request.raw is None:
        return _chat_prompt(tokenizer, request)
    tokens = read_tokens(tokenizer, request.raw, vocabulary)
    text = request.raw if isinstance(request.raw, str) else tokenizer.decode(tokens)
    return Prompt(text, tokens, tuple(name for name in CHAT_SETTINGS if getattr(request.settings, name)))


def read_tokens(tokenizer: Any, passage: Passage, vocabulary: int) -> list[int]:
    tokens = tokenizer.encode(passage) if isinstance(passage, str) else list(passage)
    if not tokens:
        raise unfit("prompt", "The text holds no token.", "Give the model something to read.")
    if strays := [token for token in tokens if not 0 <= token < vocabulary]:
        message = f"There is no token {strays[0]}: this model's run from 0 to {vocabulary - 1}."
        raise unfit("prompt", message, "Token ids differ by model: send text, or use this model's tokenizer.")
    return tokens


def _chat_prompt(tokenizer: Any, request: Request) -> Prompt:
    settings, extras = request.settings, request.extras()
    tools = () if settings.tool_choice == "none" else settings.tools or ()
    template = Template(tokenizer, _messages(request))
    dropped = ["image_detail"] if settings.image_detail else []
    notes: tuple[str, ...] = ()

    described = ""
    if (tools or "tool_messages" in extras) and not template.takes_tools():
        template.messages = [tool_prompt.spelled_out(message) for message in template.messages]
        if tools:
            described, notes = tool_prompt.describe_tools(tools), (tool_prompt.NOTE,)
    elif tools:
        template.options["tools"] = [_function(tool) for tool in tools]
    if any(tool.strict for tool in tools) and not is_guided(settings):
        dropped.append("strict")
    if not _open_with(template, settings.system, described):
        dropped.append("system")
    if not _set_effort(template, request):
        dropped.append("reasoning_effort")

    text = _render(template, "late_system" in extras)
    if any(message.name not in text for message in template.messages if message.role != "tool"):
        dropped.append("speaker_names")
    # A grammar rules from the reply's first token, so the prompt must lead right up to it.
    if is_guided(settings) and text.rstrip().endswith(THINK):
        text += f"\n{END_THINK}\n\n"
    if forces_a_call(settings) and tool_prompt.CALL in text:
        text += f"{tool_prompt.CALL}\n"
    return Prompt(text, tokenizer.encode(text, add_special_tokens=False), tuple(dropped), bool(tools), notes)


def _messages(request: Request) -> list[Message]:
    messages: list[Message] = []
    for turn in request.history:
        messages += [Message("user", turn.user), Message("assistant", turn.assistant)]
    return list(request.messages) or [*messages, Message("user", request.prompt)]


def _open_with(template: Template, system: str | None, tools: str) -> bool:
    """Says whether the system prompt found a place. Tools fall back on the first message."""
    opening = Message("system", "\n\n".join(filter(None, [system, tools])))
    if not opening.text:
        return True
    if template.takes_system(opening):
        template.messages.insert(0, opening)
        return True
    if tools:
        first = template.messages[0]
        template.messages[0] = replace(first, text=f"{tools}\n\n{first.text}")
    return not system


def _set_effort(template: Template, request: Request) -> bool:
    effort = request.settings.reasoning_effort
    if not effort:
        return True
    if effort != "none" and is_guided(request.settings):
        return False
    if template.attempt(enable_thinking=True) != template.attempt(enable_thinking=False):
        template.options["enable_thinking"] = effort != "none"
    elif template.attempt(reasoning_effort="low") != template.attempt(reasoning_effort="high"):
        template.options["reasoning_effort"] = effort
    else:
        return False
    return True


def _render(template: Template, late_system: bool) -> str:
    if late_system:
        text = template.attempt()
        if not text or any(m.text.strip() not in text for m in template.messages if m.role == "system"):
            message = "This model's chat template takes a system message only as the first message."
            raise unfit("prompt", message, "Move it to the start.")
    try:
        return template.render()
    except TemplateError as error:
        message = f"The model's chat template refused the conversation: {error}"
        raise unfit("prompt", message, "Start a new conversation, or pick another model.") from error


def _function(tool: Tool) -> dict[str, Any]:
    return {"type": "function", "function": tool_prompt.function_of(tool)}


def _as_template_reads(message: Message) -> dict[str, Any]:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    fields = present(name=message.name, tool_calls=calls, tool_call_id=message.call_id)
    return {"role": message.role, "content": message.text, **fields}
