"""Makes a race's turns ready to be spoken, and refuses a call that its lanes cannot hold."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...common.errors import InputError
from ...common.extras import installed, missing
from ...local.worker.messages import DEFAULT_VOICE
from ...providers.audio.pcm import SAMPLE_BYTES, encode_wav
from ...providers.audio.user_speech import decoded
from ...providers.errors import LaneError
from ...providers.request import Attachment
from ...providers.spec import LaneSpec
from ..plan.case import Case, Cases, CaseTurn
from ..plan.plan import Plan

if TYPE_CHECKING:
    from ...local.voice.text_to_speech import Voice

_RATE = 24_000
_PAUSE = bytes(_RATE // 5 * SAMPLE_BYTES)


@cache
def _voice() -> "Voice":
    if not installed("local", "voice"):
        raise InputError(missing("Speaking a typed turn", "local", "voice"))
    from ...local.hub import find_voice
    from ...local.voice.text_to_speech import Voice

    try:
        return Voice(find_voice(DEFAULT_VOICE, lambda at, event: None), threads=0)
    except LaneError as error:
        raise InputError(f"A typed turn cannot be spoken: {error.failure.full_message}") from None


# Piper never says a thing the same way twice, and the dashboard plans a race again for each start.
@lru_cache(maxsize=1024)
def _said(text: str) -> Attachment:
    if not (sentences := list(_voice().synthesize(text))):
        raise InputError(f"There is nothing to say in {text[:40]!r}.")
    pcm = b"".join(each.pcm for each in sentences)
    return Attachment("spoken.wav", "audio/wav", encode_wav(pcm, sentences[0].rate))


def _spoken_turn(turn: CaseTurn, speak: bool) -> CaseTurn:
    last = turn.messages[-1] if turn.messages else None
    if not last or last.role != "user":
        return turn
    cuts_in = turn.barge_in_ms is not None
    if (speak or cuts_in) and last.text.strip() and not last.attachments:
        turn, last = replace(turn, words=last.text), replace(last, text="", attachments=(_said(last.text),))
    if not turn.words:
        return turn
    # Decoding it now refuses a bad recording before any model loads.
    recording = decoded(file := last.attachments[0], _RATE)
    if cuts_in:  # It is to be heard at its moment, so it must begin with its first sound.
        pcm = recording.pcm[round(recording.lead_s * _RATE) * SAMPLE_BYTES :] + _PAUSE
        last = replace(last, attachments=(Attachment(file.name, "audio/wav", encode_wav(pcm, _RATE)),))
    return replace(turn, messages=(*turn.messages[:-1], last))


def as_spoken(items: Sequence[Case], places: Sequence[str], speak: bool) -> tuple[Case, ...]:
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
