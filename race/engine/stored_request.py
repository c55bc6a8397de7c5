"""Shortens the example of a lane's request, since the run's header already holds its texts."""

from typing import Any

from msgspec.structs import replace

from ...providers.events import Adapted, Ready

_LONGEST_TEXT = 200


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_shortened, value))
    return f"<{len(value):,} characters>" if isinstance(value, str) and len(value) > _LONGEST_TEXT else value


def as_stored(event: Ready | Adapted, is_example: bool) -> Ready | Adapted:
    return replace(event, request=_shortened(event.request) if is_example else None)
