"""Turns one record of a cases file, in any of the forms that people have, into a `Case`."""

import os
import re
from pathlib import Path
from typing import Any
from unicodedata import normalize

from msgspec.structs import replace

from ....common.errors import InputError
from ....common.files import user_path
from ....common.limits import MAX_TEXT_BYTES, MB
from ....providers.request import Message, Settings
from ...plan.case import Case, CaseTurn, Expect
from ..attachments import is_recording, read_attachment
from ..expectations import read_expect
from ..fields import Fields, as_text, milliseconds, plain_key, unpacked
from ..tools_file import json_output_of, tool_choice_of, tools_in
from .chat_log import is_chat, read_chat, read_message
from .options import right_option, take_options
from .tool_results import read_results

Row = tuple[int, Any]
"""A line, and the record that starts there or the `InputError` that says why it cannot be read."""

_PROMPT_KEYS = ("prompt", "prompts", "question")
# Beside an instruction, these hold what it is about.
_INPUT_KEYS = ("text", "input")
_CHAT_KEYS = ("messages", "conversations", "conversation")
_BODY_KEYS = ("body", "params", "request")
QUESTION_KEYS = (*_PROMPT_KEYS, *_INPUT_KEYS, *_CHAT_KEYS, "turns", "instruction", "audio")

_USUAL_EARLIEST_MS, _LATEST_BARGE_IN_MS = 50, 120_000
_ID_KEYS = ("id", "custom_id", "case_id", "question_id", "conversation_id")
EXPECT_KEYS = ("expect", "expected", "expected_output", "expected_answer")
_REFERENCE_KEYS = ("reference", "output", "response", "answer", "completion")
_SYSTEM_KEYS = ("system", "system_prompt", "instructions")
KNOWN_KEYS = frozenset((*QUESTION_KEYS, *_ID_KEYS, *EXPECT_KEYS, *_REFERENCE_KEYS, *_SYSTEM_KEYS)) - {"text"}
_LIKE_MESSAGES = re.compile(
    r"""\s*\[\s*\{(?=.*?["']role["']\s*:)(?=.*?["']content["']\s*:).*\]\s*""", re.DOTALL
)
NO_QUESTION = 'there is nothing to ask. A case is text, or has a "prompt", "messages" or "turns".'


def fields_of(record: Any) -> Fields:
    if isinstance(record, str) or is_chat(record):
        return Fields({"prompt" if isinstance(record, str) else "messages": record})
    if not isinstance(record, dict):
        raise InputError(NO_QUESTION)
    fields = Fields(record)
    # A batch file or a log holds the request as it was sent.
    for key in _BODY_KEYS if fields.peek(*_PROMPT_KEYS, "instruction") else (*_BODY_KEYS, "input"):
        asking = {"messages"} if key == "input" else {"messages", "input", "prompt"}
        if isinstance(body := unpacked(fields.peek(key)), dict) and body.keys() & asking:
            fields.take(key)
            fields.add(body, f"{key}.")
    return fields


def _names_recording(value: Any) -> bool:
    return isinstance(value, str) and is_recording(Path(value.strip()))


def _recording_in(folder: Path, name: str) -> Path:
    """Cases and their recordings are often copied from Windows or macOS, which spell paths otherwise."""
    spellings = (name, *(normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD")))
    paths = [folder / user_path(each) for each in spellings]
    return next(filter(os.path.exists, paths), paths[0])


def with_whole_paths(record: Any, folder: Path, found: list[Path]) -> Any:
    """The record with the path of each recording counted from `folder`. They are added to `found`."""
    if not isinstance(record, dict):
        return record
    changed = {}
    for key, value in record.items():
        if plain_key(key) == "audio" and _names_recording(value):
            found.append(_recording_in(folder, value.strip()).absolute())
            changed[key] = str(found[-1])
        elif plain_key(key) == "turns" and isinstance(turns := unpacked(value), list):
            changed[key] = [with_whole_paths(turn, folder, found) for turn in turns]
    return record | changed


def read_case(fields: Fields) -> tuple[Case, Settings]:
    script = unpacked(fields.take("turns"))
    chat = script if is_chat(script) else None
    if script is None:
        chat = unpacked(fields.take(*_CHAT_KEYS))
        chat = _chat_in_prompt(fields) if chat is None else chat
    system, scripted = "", script is not None and chat is None
    options = {} if scripted or chat is not None else take_options(fields)
    if scripted:
        turns = _script(script, fields)
    elif chat is None and _names_recording(fields.peek("audio")):
        turns = [_asked(fields)]
    else:
        system, turns = read_chat(_prompt_as_chat(fields, options) if chat is None else chat, fields)
    last = turns[-1]
    expect = last.expect or _expect(fields, options)
    turns[-1] = replace(last, expect=expect, reference=last.reference or _reference(fields))
    if any(turn.expect and turn.expect.yields is not None and turn.barge_in_ms is None for turn in turns):
        raise InputError("expect.yields is only for a turn that has barge_in_ms.")
    if results := read_results(fields.take("tool_results"), fields.notices).entries:
        turns = [replace(turn, tool_results=(*turn.tool_results, *results)) for turn in turns]
    if any(len(message.text.encode()) > MAX_TEXT_BYTES for turn in turns for message in turn.messages):
        raise InputError(f"the prompt is too long: the limit is {MAX_TEXT_BYTES // MB} MB.")
    return Case(tuple(turns), fields.text(*_ID_KEYS).strip(), scripted), _settings(fields, system)


def _chat_in_prompt(fields: Fields) -> Any:
    """The messages that stand in the place of a prompt, as a list or as JSON text. None if there are none."""
    keys = _PROMPT_KEYS if fields.peek("instruction") else (*_PROMPT_KEYS, *_INPUT_KEYS)
    chat = unpacked(fields.peek(*keys))
    if is_chat(chat):
        fields.take(*keys)
        return chat
    if isinstance(chat, str) and _LIKE_MESSAGES.fullmatch(chat):
        raise InputError("its list of messages is not valid JSON, which puts text in double quotes.")
    return None


def _expect(fields: Fields, options: dict[str, str]) -> Expect | None:
    """Beside options, `answer` or a plain `expect` says which is right."""
    given = fields.take(*EXPECT_KEYS)
    if not options or isinstance(unpacked(given), dict | list):
        expect = read_expect(given, fields.notices)
        if expect and expect.choice and options:
            right_option(expect.choice, options)
        return expect
    given = fields.take("answer", "correct_answer") if given is None else given
    return None if given is None else Expect(choice=right_option(given, options))


def _prompt(fields: Fields) -> str:
    if fields.peek(*_PROMPT_KEYS) is None and (instruction := fields.text("instruction")):
        return "\n\n".join(filter(None, [instruction, fields.text("input", "context")]))
    if not (prompt := fields.text(*_PROMPT_KEYS, *_INPUT_KEYS)):
        raise InputError(NO_QUESTION)
    return prompt


def _prompt_as_chat(fields: Fields, options: dict[str, str]) -> list[Any]:
    """Alpaca files may hold earlier turns, as pairs."""
    history = fields.peek("history")
    is_pairs = isinstance(history, list) and all(isinstance(p, list) and len(p) == 2 for p in history)
    earlier = fields.take("history") if is_pairs or is_chat(history) else []
    if is_pairs:
        pairs = (zip(("user", "assistant"), pair, strict=True) for pair in earlier)
        earlier = [{"role": role, "content": text} for pair in pairs for role, text in pair]
    listed = "\n".join(f"{letter}. {words}" for letter, words in options.items())
    return [*earlier, {"role": "user", "content": "\n\n".join(filter(None, [_prompt(fields), listed]))}]


def _asked(fields: Fields) -> CaseTurn:
    if fields.peek("yields") is not None:
        raise InputError('yields is a check, so write "expect": {"yields": false}.')
    if not _names_recording(given := fields.peek("audio")):
        if given is not None and fields.peek(*_PROMPT_KEYS, *_INPUT_KEYS) is None:
            raise InputError("audio must be the path of a sound file, such as a .wav, .flac or .mp3.")
        return CaseTurn.asking(_prompt(fields))
    file = read_attachment(Path(fields.take("audio")))
    message = Message("user", fields.text(*_PROMPT_KEYS), (file,))
    return CaseTurn((message,), words=f"[{file.name}]")


def _barge_in_ms(given: Any, is_first: bool, notices: list[str]) -> float | None:
    if given is None:
        return None
    if is_first:
        raise InputError("barge_in_ms needs an earlier turn, whose reply it cuts into.")
    return milliseconds(given, "barge_in_ms", _USUAL_EARLIEST_MS, _LATEST_BARGE_IN_MS, notices)


def _script(given: Any, record: Fields) -> list[CaseTurn]:
    if not (isinstance(given, list | tuple) and given):
        raise InputError("turns must be a list of prompts.")
    references = record.peek(*_REFERENCE_KEYS)
    one_each = isinstance(references, list) and len(references) == len(given)
    references = record.take(*_REFERENCE_KEYS) if one_each else [None] * len(given)
    turns: list[CaseTurn] = []
    for each, reference in zip(given, references, strict=True):
        try:
            values = each if isinstance(each, dict) else {"prompt": each}
            fields = record.inner({"reference": reference} | values, "turns.")
            turn = replace(
                _asked(fields),
                expect=read_expect(fields.take(*EXPECT_KEYS), record.notices),
                reference=_reference(fields),
                tool_results=read_results(fields.take("tool_results"), record.notices).entries,
                barge_in_ms=_barge_in_ms(fields.take("barge_in_ms"), not turns, record.notices),
            )
            turns.append(turn)
        except InputError as error:
            cause = "it has no prompt." if str(error) == NO_QUESTION else error
            raise InputError(f"turn {len(turns) + 1}: {cause}") from None
    return turns


def _reference(fields: Fields) -> Message | None:
    """A recorded reply: text, a message, or a whole response of OpenAI's. Anything else is left unused."""
    match fields.peek(*_REFERENCE_KEYS):
        case str() | int() | float():
            return Message("assistant", as_text(fields.take(*_REFERENCE_KEYS), "the reference"))
        case {"choices": [{"message": {"role": "assistant"} as said}, *_]} | ({"role": "assistant"} as said):
            fields.take(*_REFERENCE_KEYS)
            return list(read_message(said, Fields({})))[-1]
    return None


def _settings(fields: Fields, system_in_chat: str) -> Settings:
    system = fields.take(*_SYSTEM_KEYS)
    if isinstance(system, list):
        system = next(read_message({"role": "system", "content": system}, fields)).text
    parts = dict.fromkeys(filter(None, [as_text(system or "", "system"), system_in_chat]))
    tools = unpacked(fields.take("tools", "functions"))
    json_output = unpacked(fields.take("json_output", "response_format", "schema"))
    return Settings(
        system="\n\n".join(parts) or None,
        tools=tools_in(tools, fields) if tools else None,
        tool_choice=tool_choice_of(fields.take("tool_choice", "function_call")),
        json_output=None if json_output is None else json_output_of(json_output),
    )
