"""Turns a request into prompt tokens, through the model's chat template unless the prompt is raw."""

from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateError
from msgspec.structs import replace

from ...providers.conversation import CALL, dropped_extras, fit_conversation, gathered
from ...providers.protocols.base.http import non_empty
from ...providers.request import Extra, Message, Passage, Request, Tool, bad_request
from . import tool_prompt
from .constrained import forces_tool_call, is_constrained
from .reply_parser import END_THINK, THINK
from .sampling import require_token_ids

CHAT_SETTINGS = ("system", "tools", "tool_choice", "reasoning_effort", "image_detail")
PROBE = Message("user", "Hello.")
_KINDS_TO_TRY: tuple[tuple[Extra, ...], ...] = (
    ("tool_messages", "late_system"),
    ("tool_messages",),
    ("late_system",),
    (),
)
_LOST_TEXT_NOTE = "The model's chat template leaves out what was said beside an earlier tool call."


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: list[int]
    dropped: tuple[str, ...]
    offers_tools: bool = False
    notes: tuple[str, ...] = ()


class Template:
    """A chat template. It does not declare what it supports, so that is found out by rendering probes."""

    def __init__(self, tokenizer: Any) -> None:
        self.messages: list[Message] = []
        self.options: dict[str, Any] = {}
        self._tokenizer = tokenizer

    def render(self, messages: list[Message] | None = None, **options: Any) -> str:
        conversation = [_template_message(message) for message in messages or self.messages]
        return self._tokenizer.apply_chat_template(
            conversation, add_generation_prompt=True, tokenize=False, **self.options | options
        )

    def try_render(self, messages: list[Message] | None = None, **options: Any) -> str:
        try:
            return self.render(messages, **options)
        except TemplateError:
            return ""

    def supports_tools(self) -> bool:
        text = self.try_render([PROBE], tools=[_template_tool(Tool("probe"))])
        return bool(text) and text != self.try_render([PROBE])

    def shows_names(self) -> bool:
        return "probe0x" in self.try_render([replace(PROBE, name="probe0x")])

    def lost_messages(self) -> list[Message]:
        """The messages whose text is not rendered. Templates trim and escape text, so markers stand in."""
        marked = [replace(each, text=each.text and f"probe{n}x") for n, each in enumerate(self.messages)]
        text = self.try_render(marked)
        return [each for each, probe in zip(self.messages, marked, strict=True) if probe.text not in text]

    def supports_system(self, system_message: Message) -> bool:
        # Look for the text, not for a change: it may equal the template's default system prompt.
        text = self.try_render([system_message, PROBE])
        return bool(text) and system_message.text.strip() in text


def build_prompt(tokenizer: Any, request: Request, vocabulary: int) -> Prompt:
    if request.raw is None:
        return _chat_prompt(tokenizer, request)
    tokens = tokenize_passage(tokenizer, request.raw, vocabulary)
    text = request.raw if isinstance(request.raw, str) else tokenizer.decode(tokens)
    return Prompt(text, tokens, tuple(name for name in CHAT_SETTINGS if getattr(request.settings, name)))


def tokenize_passage(tokenizer: Any, passage: Passage, vocabulary: int) -> list[int]:
    tokens = tokenizer.encode(passage) if isinstance(passage, str) else list(passage)
    if not tokens:
        raise bad_request("prompt", "The text has no tokens.", "Send a non-empty text.")
    require_token_ids(tokens, vocabulary, "prompt", "send text, or use this model's tokenizer")
    return tokens


def _chat_prompt(tokenizer: Any, request: Request) -> Prompt:
    request = gathered(request)
    settings = request.settings
    tools = () if settings.tool_choice == "none" else settings.tools or ()
    template = Template(tokenizer)
    dropped = ["image_detail"] if settings.image_detail else []

    knows_tools = bool(tools or "tool_messages" in request.extras()) and template.supports_tools()
    described = tool_prompt.describe_tools(tools) if tools and not knows_tools else ""
    if tools and knows_tools:
        template.options["tools"] = [_template_tool(tool) for tool in tools]
    supported, notes = _add_conversation(template, request, knows_tools)
    # Earlier calls always reach the model, in the form that its tools are described in.
    dropped += dropped_extras(request, (*supported, "tool_messages"))
    if described:
        notes = (tool_prompt.NOTE, *notes)
    if any(tool.strict for tool in tools) and not is_constrained(settings):
        dropped.append("strict")
    if not _add_system_prompt(template, settings.system, described):
        dropped.append("system")
    if not _set_effort(template, request):
        dropped.append("reasoning_effort")

    text = _render(template)
    # A grammar applies from the reply's first token, so the prompt must end where the JSON starts.
    if is_constrained(settings) and text.rstrip().endswith(THINK):
        text += f"\n{END_THINK}\n\n"
    if forces_tool_call(settings) and CALL in text:
        text += f"{CALL}\n"
    return Prompt(text, tokenizer.encode(text, add_special_tokens=False), tuple(dropped), bool(tools), notes)


def _add_conversation(
    template: Template, request: Request, knows_tools: bool
) -> tuple[tuple[Extra, ...], tuple[str, ...]]:
    """Add the messages, rewriting as few as the template allows. Return the kinds that it took, and notes."""
    lost: list[Message] = []
    has_names = "speaker_names" in request.extras() and template.shows_names()
    for kinds in _KINDS_TO_TRY:
        if "tool_messages" in kinds and not knows_tools:
            continue
        supported: tuple[Extra, ...] = (*kinds, "speaker_names") if has_names else kinds
        fitted, notes = fit_conversation(request, supported)
        template.messages = list(fitted.messages)
        lost = template.lost_messages() if len(fitted.messages) > 1 else []
        # Llama's template has no place for words beside a call, but its own form of a call matters more.
        if all(message.calls for message in lost):
            return supported, (*notes, _LOST_TEXT_NOTE) if lost else notes
    _render(template)
    cause = f"The model's chat template leaves out a message of the {lost[0].role}'s."
    raise bad_request("prompt", cause, "Pick another model.")


def _add_system_prompt(template: Template, system: str | None, tools: str) -> bool:
    """Add the system prompt, or return False if unsupported. Tools then go in the first message."""
    system_message = Message("system", "\n\n".join(filter(None, [system, tools])))
    if not system_message.text:
        return True
    if template.supports_system(system_message):
        template.messages.insert(0, system_message)
        return True
    if tools:
        first = template.messages[0]
        template.messages[0] = replace(first, text=f"{tools}\n\n{first.text}")
    return not system


def _set_effort(template: Template, request: Request) -> bool:
    """Pass the reasoning effort to the template, or return False if it cannot be applied."""
    effort = request.settings.reasoning_effort
    if not effort:
        return True
    if effort != "none" and is_constrained(request.settings):
        return False
    if template.try_render(enable_thinking=True) != template.try_render(enable_thinking=False):
        template.options["enable_thinking"] = effort != "none"
    elif template.try_render(reasoning_effort="low") != template.try_render(reasoning_effort="high"):
        template.options["reasoning_effort"] = effort
    else:
        return False
    return True


def _render(template: Template) -> str:
    try:
        return template.render()
    except TemplateError as error:
        message = f"The model's chat template rejected the conversation: {error}"
        raise bad_request("prompt", message, "Start a new conversation, or pick another model.") from error


def _template_tool(tool: Tool) -> dict[str, Any]:
    return {"type": "function", "function": tool_prompt.function_schema(tool)}


def _template_message(message: Message) -> dict[str, Any]:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    fields = non_empty(name=message.name, tool_calls=calls, tool_call_id=message.call_id)
    return {"role": message.role, "content": message.text, **fields}
