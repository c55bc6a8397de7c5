"""Finds the speech in a request to a voice lane."""

import asyncio
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...common.errors import InputError
from ...common.extras import missing
from ..conversation import gathered
from ..errors import lane_error
from ..request import Attachment, Message, Request

if TYPE_CHECKING:
    from .decode import Recording


def find_recording(files: tuple[Attachment, ...]) -> Attachment | None:
    recordings = [file for file in files if file.kind == "audio"]
    if len(recordings) > 1:
        raise InputError(f"A voice lane takes one recording a turn, and {len(recordings)} are attached.")
    return recordings[0] if recordings else None


def with_speech_in_place(request: Request) -> Request:
    """The gathered request. Its recording is the last message if that is blank, or else part of the first."""
    *earlier, last = request.messages
    if last.role == "user" and not last.text.strip() and not last.attachments:
        last = replace(last, attachments=tuple(file for file in request.attachments if file.kind == "audio"))
        others = tuple(file for file in request.attachments if file.kind != "audio")
        request = replace(request, messages=(*earlier, last), attachments=others)
    return gathered(request)


def decoded(file: Attachment, rate: int) -> "Recording":
    try:
        from .decode import decode_recording
    except ImportError:
        raise InputError(missing(f"Reading {file.name} for a voice lane", "voice")) from None
    return decode_recording(file, rate)


async def read_speech(message: Message, rate: int) -> "Recording | None":
    try:
        file = find_recording(message.attachments)
        return await asyncio.to_thread(decoded, file, rate) if file else None
    except InputError as error:
        raise lane_error(str(error), "Attach one recording of speech.", code="bad_audio") from None
