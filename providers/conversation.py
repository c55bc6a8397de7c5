"""Puts a conversation, as any vendor may have recorded it, into a form that a given lane accepts.

Nothing is left out: what a lane has no place for is written as text. Apart from the last few messages, a
conversation that grows keeps the form that it had, so that prompt caches go on matching it.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, count, groupby, takewhile

from msgspec.structs import replace

from .request import CalledTool, Extra, Message, Request, bad_request

FILLER = "…"
"""Stands for a message that is empty or missing, where vendors demand one."""
NO_RESULT = "(no result)"
CALL, END_CALL = "<tool_call>", "</tool_call>"

_MISTRAL = r"m(is|ix|inis|agis)tral|(code|dev)stral|(pi|vo)xtral"
# Whoever serves these models, they refuse or lose a system message that is not the first.
_NO_LATE_SYSTEM = re.compile(rf"{_MISTRAL}|gpt-oss|qwen-?3[.p][5-9]", re.IGNORECASE)
# These refuse a user's message straight after a tool's result. Llama and Palmyra do so only on Bedrock.
_MUST_ANSWER_RESULTS = re.compile(rf"{_MISTRAL}|meta\.llama|writer\.palmyra", re.IGNORECASE)
# It reads the ids of calls as part of its prompt, and stops calling tools when they are not in its own form.
_KIMI_K2 = re.compile(r"kimi-?k2", re.IGNORECASE)
_AS_TEXT_NOTES: dict[Extra, str] = {
    "tool_messages": "Earlier tool calls and their results were sent to it as plain text.",
    "late_system": "It takes a system message only at the start, so a later one was sent as the user's text.",
}
_NO_RESULT_NOTE = f"An earlier tool call had no result, so it was answered with {NO_RESULT!r}."


def fit_conversation(
    request: Request, supported: Collection[Extra], model: str = ""
) -> tuple[Request, tuple[str, ...]]:
    """The request with messages that the lane accepts, and notes on what had to be rewritten."""
    request = gathered(request)
    messages, notes = list(request.messages), []
    if "speaker_names" not in supported:
        messages = [each if each.role == "tool" else replace(each, name="") for each in messages]
    if not request.verbatim:
        messages = _with_results_in_order(_joined(messages))
        if any(each.role == "tool" and each.text == NO_RESULT for each in messages):
            notes.append(_NO_RESULT_NOTE)

    as_text = set(replace(request, messages=tuple(messages)).extras()).intersection(_AS_TEXT_NOTES)
    refused = {"late_system"} if _NO_LATE_SYSTEM.search(model) and not request.verbatim else set()
    as_text -= set(supported) - refused
    if "tool_messages" in as_text:
        messages = [_tools_as_text(each) for each in messages]
    if "late_system" in as_text:
        messages = [_tagged("system", each) if each.role == "system" else each for each in messages]
    notes += [note for extra, note in _AS_TEXT_NOTES.items() if extra in as_text]

    if not request.verbatim:
        messages = _with_own_ids(_without_gaps(_joined(messages), model), model)
    return replace(request, messages=tuple(messages)), tuple(notes)


def gathered(request: Request) -> Request:
    """The same request, with only `messages` and the system prompt holding its conversation and files."""
    messages, settings = list(request.messages), request.settings
    if opening := [*takewhile(lambda each: each.role == "system" and not request.verbatim, messages)]:
        settings = replace(settings, system=paragraphs([settings.system, *(each.text for each in opening)]))
        messages = messages[len(opening) :] or [Message("user", FILLER)]
    if request.attachments:
        if not any(each.role == "user" for each in messages):
            messages.insert(0, Message("user", ""))
        at, first = next((at, each) for at, each in enumerate(messages) if each.role == "user")
        messages[at] = replace(first, attachments=request.attachments + first.attachments)
    for each in messages:
        if each.attachments and each.role in ("system", "assistant"):
            file = each.attachments[0]
            cause = f"{file.name} is in a message of the {each.role}'s, which cannot hold a file."
            raise bad_request("prompt", cause, "Move it to a message of the user's.")
    return replace(request, attachments=(), settings=settings, messages=tuple(messages))


def dropped_extras(request: Request, supported: Collection[Extra]) -> tuple[Extra, ...]:
    """What the lane leaves out. A message that it gets as text counts only if the request is verbatim."""
    kept = {*supported, *(() if request.verbatim else _AS_TEXT_NOTES)}
    return tuple(name for name in request.extras() if name not in kept)


def text_to_embed(request: Request) -> str:
    first, *rest = request.messages
    if rest:
        cause = "An embedding model takes one text, not a conversation."
        raise bad_request("prompt", cause, "Race it on single prompts.")
    return first.text


def transcript(request: Request) -> str:
    """Flattens the conversation, for protocols that take a single prompt string."""
    messages = request.messages
    if len(messages) == 1:
        return messages[0].text
    return "\n\n".join([*(f"{message.role.title()}: {message.text}" for message in messages), "Assistant:"])


def paragraphs(texts: Iterable[str | None]) -> str:
    return "\n\n".join(text for text in texts if text and not text.isspace())


def _joined(messages: list[Message]) -> list[Message]:
    """Joins one speaker's consecutive messages, since many models insist on taking turns."""
    joined: list[Message] = []
    for (role, name), group in groupby(messages, lambda each: (each.role, each.name)):
        run = list(group)
        if role == "tool" or len(run) == 1:
            joined += run
            continue
        files = tuple(file for each in run for file in each.attachments)
        calls = tuple(call for each in run for call in each.calls)
        joined.append(Message(role, paragraphs(each.text for each in run), files, calls, name=name))
    return joined


def _with_results_in_order(messages: list[Message]) -> list[Message]:
    """Follows each reply with one result for each of its calls, in the order of the calls."""
    ordered: list[Message] = []
    unanswered: list[int] = []
    for message in messages:
        if message.role == "assistant":
            ordered.append(message)
            unanswered = [len(ordered) + number for number in range(len(message.calls))]
            ordered += [Message("tool", NO_RESULT, call_id=call.id, name=call.name) for call in message.calls]
        elif message.role != "tool":
            ordered.append(message)
        elif (at := next((at for at in unanswered if _answers(message, ordered[at])), None)) is None:
            # Its call is not in the last reply, and vendors take a result nowhere else.
            ordered.append(_tools_as_text(message))
        else:
            unanswered.remove(at)
            text = message.text if message.text.strip() else "(empty)"
            ordered[at] = replace(ordered[at], text=text, is_error=message.is_error)
            # Few vendors take a file in a result.
            if message.attachments:
                ordered.append(Message("user", f"From the tool {ordered[at].name}.", message.attachments))
    return ordered


def _answers(result: Message, awaited: Message) -> bool:
    # Some vendors record no ids.
    return result.call_id == awaited.call_id if result.call_id else result.name in ("", awaited.name)


def _tools_as_text(message: Message) -> Message:
    """Writes a call or a result in the Hermes format, which many models know."""
    if message.role == "tool":
        return _tagged("tool_response", message)
    calls = (
        json.dumps({"name": c.name, "arguments": c.arguments}, ensure_ascii=False) for c in message.calls
    )
    lines = [message.text, *(f"{CALL}\n{call}\n{END_CALL}" for call in calls)]
    return replace(message, text="\n".join(filter(None, lines)), calls=(), carried=None)


def _tagged(tag: str, message: Message) -> Message:
    return Message("user", f"<{tag}>\n{message.text}\n</{tag}>", message.attachments)


def _without_gaps(messages: list[Message], model: str) -> Iterator[Message]:
    """Fills in the messages that vendors refuse to see empty or missing."""
    if messages[0].role == "assistant":
        yield Message("user", FILLER)
    previous = None
    for message in messages:
        if (previous, message.role) == ("tool", "user") and _MUST_ANSWER_RESULTS.search(model):
            yield Message("assistant", FILLER)
        previous = message.role
        if message.text.strip() or len(messages) == 1:
            yield message
        else:
            yield replace(message, text="" if message.calls or message.attachments else FILLER)


def _with_own_ids(messages: Iterable[Message], model: str) -> list[Message]:
    """Numbers the calls, except those that have a unique id from the lane's own vendor.

    Nine letters and digits is the one form of id that every vendor accepts.
    """
    form = "functions.{name}:{number}" if _KIMI_K2.search(model) else "call{number:05}"
    used: set[str] = set()

    def with_id(call: CalledTool, vendors_ids: tuple[str, ...]) -> CalledTool:
        made_up = (form.format(name=call.name, number=number) for number in count(len(used)))
        choices = chain([call.id] if call.id in vendors_ids else [], made_up)
        used.add(chosen := next(each for each in choices if each not in used))
        return replace(call, id=chosen)

    ids = iter(())
    numbered: list[Message] = []
    for message in messages:
        if message.calls:
            vendors_ids = message.carried.call_ids if message.carried else ()
            calls = tuple(with_id(call, vendors_ids) for call in message.calls)
            message, ids = replace(message, calls=calls), (call.id for call in calls)
        elif message.role == "tool":
            message = replace(message, call_id=next(ids))
        numbered.append(message)
    return numbered
