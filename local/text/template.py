"""A model's chat template, and the probes that find out what it can do."""

import json
from collections.abc import Sequence
from itertools import count, pairwise
from typing import Any, get_args

from jinja2 import TemplateError
from msgspec.structs import replace

from ...providers.conversation import CALL, END_CALL
from ...providers.errors import LaneError
from ...providers.protocols.base.http import non_empty, tool_schema
from ...providers.request import Effort, Message, Tool, bad_request
from .call_syntax import PROBE_CALL, CallSyntax, find_syntax

PROBE = Message("user", "Hello.")
# The efforts of a template that would write any word into the prompt, as gpt-oss's does.
USUAL_EFFORTS: tuple[Effort, ...] = ("low", "medium", "high")
# Enough of a prompt's end to hold the tag that hands the turn to the model.
TURN_TAG_LENGTH = 12


class Template:
    """A chat template. It does not declare what it supports, so that is found out by rendering probes."""

    def __init__(self, tokenizer: Any) -> None:
        self.messages: list[Message] = []
        self.options: dict[str, Any] = {}
        self._tokenizer = tokenizer
        self._takes_parts = False
        if PROBE.text not in self.try_render([PROBE]):
            # Some vision models' templates lose a message unless it is a list of parts. That is tried next.
            self._takes_parts = True
            self._takes_parts = PROBE.text in self.try_render([PROBE])

    def render(self, messages: list[Message] | None = None, **options: Any) -> str:
        conversation = [_template_message(each, self._takes_parts) for each in messages or self.messages]
        try:
            return self._tokenizer.apply_chat_template(
                conversation, add_generation_prompt=True, tokenize=False, **self.options | options
            )
        except (TemplateError, TypeError) as error:  # It refuses what it does not expect, or fails on it.
            cause = f"The model's chat template rejected the conversation: {error}"
            raise bad_request("prompt", cause, "Start a new conversation, or pick another model.") from error

    def try_render(self, messages: list[Message] | None = None, **options: Any) -> str:
        try:
            return self.render(messages, **options)
        except LaneError:
            return ""

    def supports_tools(self) -> bool:
        text = self.try_render([PROBE], tools=[_template_tool(Tool("probe"))])
        return bool(text) and text != self.try_render([PROBE])

    def offer(self, tools: Sequence[Tool]) -> None:
        self.options["tools"] = [_template_tool(tool) for tool in tools]

    def call_syntax(self) -> CallSyntax:
        name = PROBE_CALL.name
        call = Message("assistant", "", calls=(PROBE_CALL,))
        result = Message("tool", "Done.", call_id=PROBE_CALL.id, name=name)
        text = self.try_render([PROBE, call, result], tools=[_template_tool(Tool(name))])
        return find_syntax(text, self._tokenizer.backend_tokenizer)

    def set_effort(self, wanted: Effort) -> Effort | None:
        """Pass the nearest reasoning effort that the template has, and return it. None if it has none."""
        # Imported late, since it brings the table of vendors, which would slow every start.
        from ...providers.vendors.thinking import nearest_effort

        switches = self.try_render(enable_thinking=True) != self.try_render(enable_thinking=False)
        if switches:
            self.options["enable_thinking"] = wanted != "none"
        if not (switches and wanted == "none") and (efforts := self._efforts()):
            self.options["reasoning_effort"] = effort = nearest_effort(wanted, efforts)
            return effort
        return wanted if switches else None

    def _efforts(self) -> list[Effort]:
        """The efforts that the template knows. It may refuse, ignore or simply repeat any other."""
        unknown = self.try_render([PROBE], reasoning_effort="probe0x")
        if "probe0x" in unknown.lower():
            return list(USUAL_EFFORTS)
        texts = {effort: self.try_render([PROBE], reasoning_effort=effort) for effort in get_args(Effort)}
        if len(set(texts.values())) == 1:
            return []
        # An effort that is ignored cannot be told from the default, which is taken to be a usual one.
        return [each for each, text in texts.items() if text and (text != unknown or each in USUAL_EFFORTS)]

    def shows_names(self) -> bool:
        return "probe0x" in self.try_render([replace(PROBE, name="probe0x")])

    def lost_messages(self) -> list[Message]:
        """The messages whose text is not rendered. Templates trim and escape text, so markers stand in."""
        marked = [replace(each, text=each.text and f"probe{n}x") for n, each in enumerate(self.messages)]
        text = self.try_render(marked)
        return [each for each, probe in zip(self.messages, marked, strict=True) if probe.text not in text]

    def keep_calls(self, syntax: CallSyntax) -> bool:
        """Rewrite earlier calls until all of them are rendered. Return False if nothing is."""
        if self._loses_calls():
            # gpt-oss's template keeps only a message's first call, and Llama's refuses a second.
            self.messages = _one_call_each(self.messages)
        if self._loses_calls() and self.try_render():
            # LFM2's and Granite's expect a call to be in the message's text, as the model wrote it.
            self.messages = [
                replace(each, text=each.text + "".join(map(syntax.write, each.calls)), calls=())
                for each in self.messages
            ]
        return bool(self.try_render())

    def drop_words_that_end_the_turn(self) -> list[Message]:
        """Gemma 4's template takes words beside a call for the whole answer. Return the messages cut."""
        wordy = [each for each in self.messages if each.calls and each.text]
        silent = [replace(each, text="") if each in wordy else each for each in self.messages]
        if not wordy or self.try_render().endswith(self.try_render(silent)[-TURN_TAG_LENGTH:]):
            return []
        self.messages = silent
        return wordy

    def _loses_calls(self) -> bool:
        names = (f"probe{n}call" for n in count())
        marked = [
            replace(each, calls=tuple(replace(call, name=next(names)) for call in each.calls))
            for each in self.messages
        ]
        text = self.try_render(marked)
        return any(call.name not in text for each in marked for call in each.calls)

    def supports_system(self, system_message: Message) -> bool:
        # Look for the text, not for a change: it may equal the template's default system prompt.
        text = self.try_render([system_message, PROBE])
        return bool(text) and system_message.text.strip() in text


def _one_call_each(messages: list[Message]) -> list[Message]:
    """Give each call a message of its own, with its result straight after it."""
    rest, apart = list(messages), []
    while rest:
        message = rest.pop(0)
        apart.append(replace(message, calls=message.calls[:1]))
        for earlier, call in pairwise(message.calls):
            if result := next((each for each in rest if each.call_id == earlier.id and each.call_id), None):
                rest.remove(result)
                apart.append(result)
            apart.append(Message("assistant", "", calls=(call,)))
    return apart


def describe_tools(tools: Sequence[Tool]) -> str:
    """The tools as plain text in Hermes format, for a template that has no place for them."""
    listed = "\n".join(json.dumps(_template_tool(tool)["function"], ensure_ascii=False) for tool in tools)
    example = f'{CALL}\n{{"name": "the function", "arguments": {{"a parameter": "its value"}}}}\n{END_CALL}'
    return f"You can call these functions:\n{listed}\n\nTo call one, write:\n{example}"


def _template_tool(tool: Tool) -> dict[str, Any]:
    # Templates expect every field, even an empty description.
    fields = {"name": tool.name, "description": tool.description, "parameters": tool_schema(tool.parameters)}
    return {"type": "function", "function": fields}


def _template_message(message: Message, in_parts: bool) -> dict[str, Any]:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    fields = non_empty(name=message.name, tool_calls=calls, tool_call_id=message.call_id)
    content = [{"type": "text", "text": message.text}] if in_parts else message.text
    return {"role": message.role, "content": content, **fields}
