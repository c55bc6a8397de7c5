"""Finds the speech in a request to a voice lane."""

import asyncio
from typing import TYPE_CHECKING

from ...common.errors import InputError
from ...common.extras import missing
from ..errors import lane_error
from ..request import Attachment, Request

if TYPE_CHECKING:
    from .decode import Recording

NO_TRANSCRIPT = "…"
"""Placeholder for an earlier spoken turn whose audio and transcript are both unavailable."""


def find_recording(files: tuple[Attachment, ...]) -> Attachment | None:
    recordings = [file for file in files if file.kind == "audio"]
    if len(recordings) > 1:
        raise InputError(f"A voice lane takes one recording a turn, and {len(recordings)} are attached.")
    return recordings[0] if recordings else None


def is_spoken_now(request: Request) -> bool:
    """Whether the recording belongs to this turn. With a typed follow-up, it belongs to the first."""
    return not (request.history and request.prompt.strip())


def decoded(file: Attachment, rate: int) -> "Recording":
    try:
        from .decode import decode_recording
    except ImportError:
        raise InputError(missing(f"Reading {file.name} for a voice lane", "voice")) from None
    return decode_recording(file, rate)


async def read_speech(request: Request, rate: int) -> "Recording | None":
    try:
        file = find_recording(request.attachments)
        return await asyncio.to_thread(decoded, file, rate) if file else None
    except InputError as error:
        raise lane_error(str(error), "Attach one recording of speech.", code="bad_audio") from None
