"""Makes a race's turns ready to be spoken, and refuses a call that its lanes cannot hold."""

import subprocess
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from ...common.errors import InputError
from ...common.extras import installed, missing
from ...local.machine import module_command
from ...providers.audio.pcm import SAMPLE_BYTES, encode_wav
from ...providers.audio.user_speech import decoded
from ...providers.request import Attachment
from ...providers.spec import LaneSpec
from ..plan.case import Case, Cases, CaseTurn
from ..plan.plan import Plan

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
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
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


def as_spoken(items: Sequence[Case], places: Sequence[str], speak: bool) -> tuple[Case, ...]:
    texts = dict.fromkeys(_to_say(turn, speak) for case in items for turn in case.turns)
    if unsaid := [text for text in texts if text and text not in _said]:
        _say(unsaid)
    found: list[Case] = []
    for index, case in enumerate(items):
        try:
            found.append(replace(case, turns=tuple(_spoken_turn(turn, speak) for turn in case.turns)))
        except InputError as error:
            raise InputError(f"{places[index]}: {error}" if places else str(error)) from None
    return tuple(found)


def must_be_paced(lanes: Sequence[LaneSpec], cases: Cases) -> bool:
    """Then every lane and turn is, or their times could not be compared."""
    return cases.has_barge_ins or any(lane.always_listens for lane in lanes)


def check_calls(plan: Plan) -> None:
    cases, has_file = plan.cases, any(file.kind == "audio" for file in plan.attachments)
    turns = [turn for case in cases.items for turn in case.turns]
    if has_file and any(turn.words for turn in turns):
        raise InputError("The race has a recording, and its turns are spoken too. Leave out one of them.")
    for lane in plan.lanes:
        if cases.has_barge_ins and not lane.speaks:
            raise InputError(f"{lane.name} does not speak, so it cannot be interrupted. Add --voice.")
        if lane.always_listens and any(turn.messages and turn.messages[-1].text.strip() for turn in turns):
            raise InputError(f"{lane.name} takes no typed turn. Add --speak, or give it a recording alone.")
