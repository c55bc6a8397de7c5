"""Makes a race's turns ready to be spoken."""

import subprocess
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from ...common.errors import InputError, located
from ...common.extras import installed, missing
from ...common.text import last_line
from ...local.machine import module_command
from ...providers.audio.pcm import SAMPLE_BYTES, encode_wav
from ...providers.audio.user_speech import decoded
from ...providers.request import Attachment
from ..plan.case import Case, CaseTurn
from .cases.given import GivenCases

_RATE = 24_000
_PAUSE = bytes(_RATE // 5 * SAMPLE_BYTES)
_said: dict[str, Attachment] = {}
"""Piper never says a thing the same way twice, and the dashboard plans a race again for each start."""


def _say(texts: list[str]) -> None:
    if not installed("local", "voice"):
        raise InputError(missing("Speaking a typed turn", "local", "voice"))
    done = subprocess.run(
        module_command("voice.caller"), input=msgspec.json.encode(texts), capture_output=True
    )
    if done.returncode:
        cause = last_line(done.stderr.decode(errors="replace"))
        raise InputError(f"The typed turns could not be spoken: {cause}")
    for text, file in zip(texts, msgspec.json.decode(done.stdout, type=list[bytes]), strict=True):
        _said[text] = Attachment("the spoken turn", "audio/wav", file)


def _to_say(turn: CaseTurn, speak: bool) -> str:
    last = turn.messages[-1] if turn.messages else None
    is_typed = last and last.role == "user" and last.text.strip() and not last.attachments
    return last.text if last and is_typed and (speak or turn.barge_in_ms is not None) else ""


def _spoken_turn(turn: CaseTurn, speak: bool) -> CaseTurn:
    text = _to_say(turn, speak)
    if not (turn.words or text):
        return turn
    last, cuts_in = turn.messages[-1], turn.barge_in_ms is not None
    if text:
        turn, last = replace(turn, words=text), replace(last, text="", attachments=(_said[text],))
    # Decoding it now refuses a bad recording before any model loads.
    recording = decoded(file := last.attachments[0], _RATE)
    if cuts_in:  # It is to be heard at its moment, so it must begin with its first sound.
        pcm = recording.pcm[round(recording.lead_s * _RATE) * SAMPLE_BYTES :] + _PAUSE
        last = replace(last, attachments=(Attachment(file.name, "audio/wav", encode_wav(pcm, _RATE)),))
    return replace(turn, messages=(*turn.messages[:-1], last))


def as_spoken(items: Sequence[Case], given: GivenCases, speak: bool) -> tuple[Case, ...]:
    texts = dict.fromkeys(_to_say(turn, speak) for case in items for turn in case.turns)
    if unsaid := [text for text in texts if text and text not in _said]:
        _say(unsaid)
    found: list[Case] = []
    for index, case in enumerate(items):
        with located(given.place(index)):
            found.append(replace(case, turns=tuple(_spoken_turn(turn, speak) for turn in case.turns)))
    return tuple(found)
