"""Type-checked access to untrusted JSON from a server.

Content of the wrong type is an error. A number of the wrong type is treated as missing.
"""

from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from ....common.files import nested_too_deep
from ....common.limits import MAX_JSON_DEPTH, MB
from ....common.text import excerpt
from ...errors import LaneError, lane_error
from .surrogates import replace_halves

Json = dict[str, Any]

_LARGEST_NUMBER = 10**15
_decode = msgspec.json.Decoder().decode


def malformed(cause: str) -> LaneError:
    advice = "Check that the lane's provider and API are the ones that this server speaks."
    return lane_error(cause, advice, code="malformed_reply")


def oversized(what: str, limit: int) -> LaneError:
    advice = "Lower --max-tokens. If that does not help, the server is at fault."
    return lane_error(f"{what} is over the limit of {limit // MB} MB.", advice, code="oversized_reply")


def decode_json(text: str, stand_in: Callable[[int], str] | None = None) -> Any:
    """Half of a surrogate pair becomes what `stand_in` gives for it, or else "�"."""
    if nested_too_deep(text):
        raise malformed(f"The server sent JSON nested more than {MAX_JSON_DEPTH} levels deep.")
    try:
        return _decode(text)
    except ValueError:
        with suppress(ValueError):
            return _decode(replace_halves(text, stand_in))
        raise malformed(f"The server sent broken JSON: {excerpt(text)}") from None


def try_json(text: str) -> Any:
    try:
        return decode_json(text)
    except LaneError:
        return None


def encode_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def as_text(value: Any) -> str:
    if type(value) is str:
        return value
    if value is None:
        return ""
    raise _unexpected(value, "text")


def as_object(value: Any) -> Json:
    if type(value) is dict:
        return value
    if value is None:
        return {}
    raise _unexpected(value, "an object")


def as_list(value: Any) -> list[Any]:
    if type(value) is list:
        return value
    if value is None:
        return []
    raise _unexpected(value, "a list")


def as_objects(value: Any) -> list[Json]:
    return [as_object(item) for item in as_list(value)]


def as_audio(value: Any) -> bytes:
    try:
        return b64decode("".join(as_text(value).split()), validate=True)
    except ValueError:
        raise malformed("The server sent audio that is not base64.") from None


def as_vector(value: Any) -> tuple[float, ...]:
    try:
        return msgspec.convert(value, tuple[float, ...])
    except (msgspec.ValidationError, OverflowError):
        raise _unexpected(value, "a list of numbers") from None


def dig(value: Any, *path: str) -> Any:
    """Follows a path of keys through nested objects. None if any step is missing."""
    for name in path:
        if type(value) is not dict:
            return None
        value = value.get(name)
    return value


def as_number(value: Any) -> float | None:
    return value if type(value) in (int, float) and abs(value) < _LARGEST_NUMBER else None


def as_amount(value: Any, scale: float = 1) -> float | None:
    number = as_number(value)
    return number * scale if number is not None and number >= 0 else None


def _unexpected(value: Any, wanted: str) -> LaneError:
    return malformed(f"The server sent {excerpt(encode_json(value), 60)} where {wanted} belongs.")
