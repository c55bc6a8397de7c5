"""Gives lanes names that are short, and unique within their race."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from ..spec import LaneSpec
from ..vendors.table import PRESETS

_NOISE = re.compile(
    r"(-(instruct|it|versatile|latest|\d{8}|\d{4}-\d\d-\d\d|v\d:\d)|:latest)+$", re.IGNORECASE
)
_LABELS = {"reasoning_effort": "effort", "temperature": "temp", "json_output": "json"}
_LONGEST_VALUE = 16


def name_lanes(lanes: Sequence[LaneSpec]) -> list[str]:
    """Each lane comes with only the start of its name: its provider or host, or nothing."""
    short = [_name(lane, [lane]) for lane in lanes]
    wanted = [
        _name(lane, [other for other, same in zip(lanes, short, strict=True) if same == name])
        for lane, name in zip(lanes, short, strict=True)
    ]
    names: list[str] = []
    for name in wanted:
        unique, number = name, 1
        while unique in names or (number > 1 and unique in wanted):
            number += 1
            unique = f"{name} #{number}"
        names.append(unique)
    return names


def screen_names(lanes: Sequence[LaneSpec], names: Sequence[str]) -> list[str]:
    """The names for a screen, where a server that people run themselves goes by its kind, not its address."""

    def by_kind(lane: LaneSpec, name: str, with_place: bool) -> str:
        vendor, url = PRESETS.get(lane.provider), urlsplit(lane.url or "")
        # Any server may speak a hosted vendor's protocol, so that name would be a false claim.
        if not vendor or vendor.key_required or not url.hostname or lane.entry.options.name:
            return name
        hosts = {urlsplit(other.url or "").hostname for other in lanes if other.provider == lane.provider}
        place = f":{url.port}" if len(hosts) == 1 and url.port else f"@{url.netloc.rpartition('@')[2]}"
        address = rf"\[?{re.escape(url.hostname)}\]?(:\d+)?(?=/)"
        return re.sub(address, lambda _: lane.provider + (place if with_place else ""), name, count=1)

    short = [by_kind(lane, name, False) for lane, name in zip(lanes, names, strict=True)]
    return [
        brief if short.count(brief) == 1 else by_kind(lane, name, True)
        for lane, name, brief in zip(lanes, names, short, strict=True)
    ]


def _name(lane: LaneSpec, namesakes: Sequence[LaneSpec]) -> str:
    """Builds a lane's name, adding only the details that distinguish it from lanes with the same name."""
    options = lane.entry.options
    if chosen := _printable(options.name or ""):
        return chosen
    model = lane.model if len({other.model for other in namesakes}) > 1 else _short(lane.model)
    words = [f"{lane.name}/{model}" if lane.name else model]
    siblings = [other for other in namesakes if other.provider == lane.provider]
    if len(siblings) < len(namesakes):
        words.append(lane.provider)
    for position, detail in enumerate(_details(lane)):
        if detail and len({_details(other)[position] for other in siblings}) > 1:
            words.append(detail)
    given = lane.entry.settings.given()
    words += [f"{_LABELS.get(name, name)}={_brief(value)}" for name, value in given.items()]
    return _printable(" ".join(words))


def _details(lane: LaneSpec) -> tuple[str | None, ...]:
    options = lane.entry.options
    speech = (name and _short(name) for name in (options.whisper, options.voice))
    return lane.api, options.device, options.precision, *speech, options.reply, options.audio_format


def _short(model: str) -> str:
    last = re.split(r"[/\\]", model.rstrip("/\\"))[-1]
    return _NOISE.sub("", last) or model


def _brief(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, dict):
        return "{…}"
    text = ",".join(getattr(item, "name", item) for item in value) if isinstance(value, tuple) else str(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"


def _printable(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())
