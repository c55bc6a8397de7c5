"""Reads an image, a recording, a video or a PDF to send with the prompt."""

import base64
import re
from pathlib import Path

from ...common.errors import InputError
from ...common.files import read_limited
from ...common.limits import MAX_ATTACHMENT_BYTES
from ...providers.request import Attachment

# Spelled as providers want them; `mimetypes` answers differently from one machine to the next.
MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".wav": "audio/wav",
    ".mp3": "audio/mpeg",
    ".flac": "audio/flac",
    ".ogg": "audio/ogg",
    ".oga": "audio/ogg",
    ".opus": "audio/ogg",
    ".aif": "audio/aiff",
    ".aiff": "audio/aiff",
    ".au": "audio/basic",
    ".caf": "audio/x-caf",
    ".aac": "audio/aac",
    ".m4a": "audio/m4a",
    ".mp4": "video/mp4",
    ".mov": "video/quicktime",
    ".webm": "video/webm",
    ".mkv": "video/x-matroska",
    ".mpeg": "video/mpeg",
    ".pdf": "application/pdf",
}
_EXTENSIONS = {media_type: extension for extension, media_type in MEDIA_TYPES.items()}
_DATA_URL = re.compile(r"data:([\w/.+-]+)(?:;[^;,]*)*?;base64,")


def is_recording(path: Path) -> bool:
    return MEDIA_TYPES.get(path.suffix.lower(), "").startswith("audio/")


def read_attachment(path: Path) -> Attachment:
    data = read_limited(path, MAX_ATTACHMENT_BYTES)
    if not data:
        raise InputError(f"{path} is empty.")
    media_type = MEDIA_TYPES.get(path.suffix.lower())
    if media_type is None:
        raise InputError(
            f"Cannot attach {path}: its name must end in one of {' '.join(MEDIA_TYPES)}. "
            "Text belongs in the prompt."
        )
    return Attachment("".join(char if char.isprintable() else "_" for char in path.name), media_type, data)


def from_data_url(
    url: str, refusal: str = "no URL is fetched. Give the file as a base64 data: URL."
) -> Attachment:
    if not (head := _DATA_URL.match(url)):
        raise InputError(refusal)
    return from_base64(head[1].lower(), url[head.end() :])


def from_base64(media_type: str, data: str) -> Attachment:
    if media_type not in _EXTENSIONS:
        raise InputError(f"the file's type must be one of {', '.join(_EXTENSIONS)}.")
    try:
        return Attachment(f"file{_EXTENSIONS[media_type]}", media_type, base64.b64decode(data, validate=True))
    except ValueError:
        raise InputError("the data is not base64.") from None
