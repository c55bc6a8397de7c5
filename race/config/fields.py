"""`Fields`: an object from a user's file, whose keys go by several names and may not all be used."""

import contextlib
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from ...common.errors import InputError
from ...common.files import nested_too_deep
from ...common.text import excerpt


def plain_key(key: object) -> str:
    return "_".join(str(key).lower().replace("-", " ").split())


def unpacked(value: Any) -> Any:
    """Spreadsheets and datasets hold a list or an object as JSON text, and logs may quote that again."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{", '"') and not nested_too_deep(value):
        with contextlib.suppress(ValueError):
            inner = unpacked(msgspec.json.decode(value))
            return value if isinstance(inner, str) else inner
    return value


def as_text(value: Any, what: str) -> str:
    if isinstance(value, dict | list | tuple):
        raise InputError(f"{what} must be text.")
    return str(value).lower() if isinstance(value, bool) else str(value)


def milliseconds(given: Any, key: str, usual_least: int, most: int, notices: list[str]) -> float:
    """It may be written as text. Under `usual_least`, it is likelier that seconds were meant."""
    try:
        ms = msgspec.convert(given, Annotated[float, msgspec.Meta(ge=0, le=most)], strict=False)
    except msgspec.ValidationError:
        raise InputError(f"{key} is a number from 0 to {most:,}, not {excerpt(repr(given), 40)}.") from None
    if 0 < ms < usual_least:
        notices.append(f"{key} counts milliseconds. If you mean {ms:g} seconds, write {ms * 1000:g}.")
    return ms


class Fields:
    """A key matches in any letter case, and one that is null, blank or pandas' NaN counts as missing."""

    def __init__(self, values: Mapping[Any, Any], prefix: str = "") -> None:
        self._left: dict[str, tuple[str, Any]] = {}
        self._inner: list[Fields] = []
        self.notices: list[str] = []
        """What the user should hear about it, though it is no fault."""
        self.add(values, prefix)

    def add(self, values: Mapping[Any, Any], prefix: str) -> None:
        for key, value in values.items():
            if value is not None and value == value and not (isinstance(value, str) and not value.strip()):
                name = plain_key(key)
                self._left[name if name not in self._left else f"{name} again"] = f"{prefix}{key}", value

    def inner(self, values: Mapping[Any, Any], prefix: str) -> "Fields":
        """A nested object, whose unused keys count among this one's."""
        self._inner.append(Fields(values, prefix))
        return self._inner[-1]

    def peek(self, *names: str) -> Any:
        return next((self._left[name][1] for name in names if name in self._left), None)

    def take(self, *names: str) -> Any:
        """The value of the first of these keys that is there, which then counts as used."""
        return next((self._left.pop(name)[1] for name in names if name in self._left), None)

    def text(self, *names: str) -> str:
        value = self.take(*names)
        return "" if value is None else as_text(value, names[0])

    def unused(self) -> list[str]:
        nested = (key for each in self._inner for key in each.unused())
        return [*(key for key, _ in self._left.values()), *nested]
