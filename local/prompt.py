"""Turns a request into the text that the model's chat template makes of it."""

from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateError

from ..providers.errors import LaneError
from ..providers.events import Failure
from ..providers.request import Request, Tool

NEVER_HONOURED = ("json_output", "image_detail")


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: list[int]
    dropped: tuple[str, ...]
    offers_tools: bool


def build_prompt(tokenizer: Any, request: Request) -> Prompt:
    """Templates do not declare what they take, so a setting counts as taken when it changes the text."""
    settings = request.settings
    dropped = [name for name in NEVER_HONOURED if getattr(settings, name)]
    messages: list[dict[str, str]] = []
    for turn in request.history:
        messages += [{"role": "user", "content": turn.user}, {"role": "assistant", "content": turn.assistant}]
    messages.append({"role": "user", "content": request.prompt})
    arguments: dict[str, Any] = {"conversation": messages, "add_generation_prompt": True, "tokenize": False}

    def render(**extra: Any) -> str | None:
        try:
            return tokenizer.apply_chat_template(**arguments | extra)
        except TemplateError:
            return None

    def offer(name: str, **extra: Any) -> bool:
        taken = render(**extra) not in (None, render())
        if taken:
            arguments.update(extra)
        else:
            dropped.append(name)
        return taken

    if settings.system:
        with_system = [{"role": "system", "content": settings.system}, *messages]
        # It may equal the template's own default, and so change nothing.
        if settings.system.strip() in (render(conversation=with_system) or ""):
            arguments["conversation"] = with_system
        else:
            dropped.append("system")

    offers_tools = False
    if settings.tools and settings.tool_choice != "none":
        offers_tools = offer("tools", tools=[_tool_schema(tool) for tool in settings.tools])
    if settings.tool_choice not in (None, "auto", "none"):
        dropped.append("tool_choice")

    if effort := settings.reasoning_effort:
        if render(enable_thinking=True) != render(enable_thinking=False):
            arguments["enable_thinking"] = effort != "none"
        elif render(reasoning_effort="low") != render(reasoning_effort="high"):
            arguments["reasoning_effort"] = effort
        else:
            dropped.append("reasoning_effort")

    try:
        text = tokenizer.apply_chat_template(**arguments)
    except TemplateError as error:
        message = f"The model's chat template refused the conversation: {error}"
        raise LaneError(Failure(message, "Start a new conversation, or pick another model.")) from error
    return Prompt(text, tokenizer.encode(text, add_special_tokens=False), tuple(dropped), offers_tools)


def _tool_schema(tool: Tool) -> dict[str, Any]:
    parameters = tool.parameters or {"type": "object", "properties": {}}
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function}
