"""Validates the user's lane entries and resolves each into a `LaneSpec`."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import Any, TypeVar
from urllib.parse import urlsplit

from msgspec.structs import replace

from ...common.errors import InputError, did_you_mean
from ..protocols.registry import WEBSOCKET_APIS, apis_of
from ..redaction import redact_headers, redact_json, redact_url
from ..spec import PIPELINE, LaneEntry, LaneSpec
from ..vendors.api_keys import check_headers, check_variable_name
from ..vendors.endpoint import Endpoint, find_endpoint
from ..vendors.lookup import BUILT_IN, VendorRows, provider_names
from ..vendors.table import Vendor
from ..vendors.urls import is_own_host, origin
from .display_names import name_lanes
from .machines import machine_of
from .syntax import ParsedLane, parse_lane, quoted, split_url

_NO_ROWS: VendorRows = MappingProxyType({})
_Read = TypeVar("_Read")


def resolve_lanes(entries: Sequence[LaneEntry], vendor_rows: VendorRows = _NO_ROWS) -> list[LaneSpec]:
    specs = _for_each(entries, vendor_rows, _resolve)
    return [replace(spec, name=name) for spec, name in zip(specs, name_lanes(specs), strict=True)]


def assign_key_envs(
    entries: Sequence[LaneEntry], key_envs: Sequence[str], vendor_rows: VendorRows = _NO_ROWS
) -> list[LaneEntry]:
    """Applies each `--key-env [LANE=]NAME`. One flag never sends its key to more than one host."""
    assigned = list(entries)
    # Named lanes first, so that a bare NAME applies only to the remaining ones.
    for given in sorted(key_envs, key=lambda given: "=" not in given):
        selector, _, variable = given.rpartition("=")
        check_variable_name(variable)
        for index in _lanes_for_key(assigned, selector, variable, vendor_rows):
            entry = assigned[index]
            assigned[index] = replace(entry, options=replace(entry.options, key_env=variable))
    return assigned


def with_voice(entry: LaneEntry, vendor_rows: VendorRows = _NO_ROWS) -> LaneEntry:
    """Wraps a text lane in a voice pipeline. An invalid lane is left for `resolve_lanes` to report."""
    with suppress(InputError):
        lane = parse_lane(entry.lane, provider_names(vendor_rows), vendor_rows)
        if not (lane.pipeline or (lane.vendor and _stated_api(lane, lane.vendor) in WEBSOCKET_APIS)):
            return replace(entry, lane=f"{PIPELINE}:{entry.lane.strip()}")
    return entry


def redact_spec(spec: LaneSpec) -> LaneSpec:
    """A copy with secrets redacted, for showing or saving. It may no longer be usable for requests."""
    options = spec.entry.options
    options = replace(
        options,
        headers=options.headers and redact_headers(options.headers),
        extra_body=redact_json(options.extra_body),
    )
    head, url = split_url(spec.entry.lane)
    entry = replace(spec.entry, lane=f"{head}@{redact_url(url)}" if url else spec.entry.lane, options=options)
    row = spec.vendor_row and redact_vendor_row(spec.vendor_row)
    return replace(spec, entry=entry, url=spec.url and redact_url(spec.url), vendor_row=row)


def redact_vendor_row(row: dict[str, Any]) -> dict[str, Any]:
    hide = {"headers": redact_headers, "base_url": redact_url, "extra_body": redact_json}
    return {field: hide[field](value) if field in hide else value for field, value in row.items()}


def _for_each(
    entries: Sequence[LaneEntry], rows: VendorRows, read: Callable[[LaneEntry, ParsedLane], _Read]
) -> list[_Read]:
    """Parses and reads each entry. An error names its lane."""
    providers, found = provider_names(rows), list[_Read]()
    for entry in entries:
        try:
            found.append(read(entry, parse_lane(entry.lane, providers, rows)))
        except InputError as error:
            raise InputError(f"Lane {quoted(entry.lane)}: {error}") from None
    return found


def _unnamed(entry: LaneEntry, lane: ParsedLane, prefix: str) -> LaneSpec:
    name = "/".join(filter(None, (PIPELINE if lane.pipeline else "", prefix)))
    return LaneSpec(
        entry=entry, name=name, provider=lane.provider, model=lane.model, url=lane.url, pipeline=lane.pipeline
    )


def _resolve(entry: LaneEntry, lane: ParsedLane) -> LaneSpec:
    _check_options(spec := _hosted(entry, lane, lane.vendor) if lane.vendor else _built_in(entry, lane))
    return spec


def _hosted(entry: LaneEntry, lane: ParsedLane, vendor: Vendor) -> LaneSpec:
    check_headers(entry.options.headers or {})
    api, row = _stated_api(lane, vendor), lane.row
    endpoint = find_endpoint(vendor, lane.url, entry.options)
    # Servers that imitate a vendor all speak its first API (chat), and few speak any other.
    api = api or (vendor.default_api if endpoint.official and not lane.url else apis_of(vendor.protocol)[0])
    is_self_hosted = not (vendor.key_required or row or urlsplit(endpoint.base_url).hostname in vendor.hosts)
    machine = machine_of(endpoint.base_url, is_self_hosted)
    spec = _unnamed(entry, lane, _name_prefix(lane, endpoint))
    always_listens = (vendor.protocol, api) == ("openai", "live")
    return replace(spec, api=api, vendor_row=row, machine=machine, always_listens=always_listens)


def _stated_api(lane: ParsedLane, vendor: Vendor) -> str | None:
    """The API that the lane names, or that its model's name implies."""
    implied = (api for api, pattern in vendor.api_by_model.items() if re.search(pattern, lane.model))
    api = lane.api if lane.api is not None else next(implied, None)
    known = apis_of(vendor.protocol)
    uses_websocket = [name for name in known if name in WEBSOCKET_APIS and lane.api in (None, name)]
    if lane.socket and not uses_websocket:
        raise InputError(
            "A ws:// or wss:// address is only for realtime and live lanes. Use http:// or https://."
        )
    if api is not None:
        _check_api(api, lane.provider, known)
    return uses_websocket[0] if lane.socket and api not in uses_websocket else api


def _check_options(spec: LaneSpec) -> None:
    if spec.pipeline and (spec.uses_websocket or spec.api == "embeddings"):
        raise InputError(f"voice: goes before a lane that answers in text, and this one's API is {spec.api}.")
    is_gemini_live = spec.api == "live" and not spec.always_listens
    for kind, is_of_it, options in (
        ("hosted", spec.provider not in BUILT_IN, ("key_env", "headers", "extra_body", "rpm", "tpm")),
        ("local", spec.local, ("device", "precision", "trust_remote_code")),
        ("voice: pipeline", spec.pipeline, ("whisper", "language")),
        ("realtime, live and voice: pipeline", spec.is_voice, ("voice",)),
        ("realtime and live", spec.uses_websocket, ("reply", "audio_format")),
        ("OpenAI Realtime and GPT-Live", not is_gemini_live, ("audio_format",)),
        ("OpenAI Realtime and Gemini Live", not spec.always_listens, ("reply",)),
    ):
        for option in options:
            if getattr(spec.entry.options, option) and not is_of_it:
                raise InputError(f"The option {option} is only for {kind} lanes.")


def _check_api(api: str, provider: str, known: Sequence[str]) -> None:
    if api not in known:
        raise InputError(
            f"{provider} has no API {api!r}.{did_you_mean(api, known)} It has: {', '.join(known)}."
        )


def _built_in(entry: LaneEntry, lane: ParsedLane) -> LaneSpec:
    if lane.url:
        raise InputError(f"A {lane.provider} lane takes no @URL. For a server, write openai:MODEL@URL.")
    if lane.api is not None:
        _check_api(lane.api, lane.provider, ("chat", "embeddings") if lane.provider == "local" else ("chat",))
    if lane.provider == "fake":
        from ..simulated import PROFILES  # Imports asyncio, which other lanes do not need this early.

        if lane.model not in PROFILES:
            suggestion = did_you_mean(lane.model, PROFILES)
            raise InputError(f"No such simulated lane.{suggestion} There are: {', '.join(PROFILES)}.")
    spec = _unnamed(entry, lane, "simulated" if lane.provider == "fake" else "")
    return replace(spec, api=None if lane.api == "chat" else lane.api)


def _name_prefix(lane: ParsedLane, endpoint: Endpoint) -> str:
    if endpoint.vendor.platform == "azure" and endpoint.official:
        return endpoint.host.partition(".")[0]
    if lane.url or (endpoint.vendor.key_required and not endpoint.official):
        return endpoint.host
    return "" if lane.bare else lane.provider


def _lanes_for_key(entries: Sequence[LaneEntry], selector: str, variable: str, rows: VendorRows) -> list[int]:
    lanes = _for_each(entries, rows, lambda _, lane: lane)
    hosted = {index: lane.vendor for index, lane in enumerate(lanes) if lane.vendor}
    if selector:
        chosen = [index for index in hosted if selector in _selectors(entries[index], lanes[index])]
    else:
        keyless = [index for index in hosted if entries[index].options.key_env is None]
        elsewhere = [n for n in keyless if (url := lanes[n].url) and not is_own_host(hosted[n], url)]
        chosen = elsewhere or keyless
    if not chosen:
        raise InputError(
            f"--key-env for {variable} fits no hosted lane. "
            "In LANE=NAME, LANE is a lane as you wrote it, or its name, provider, model or host."
        )
    if len({origin(url) if (url := lanes[index].url) else lanes[index].provider for index in chosen}) > 1:
        raise InputError(
            f"--key-env would send {variable} to several hosts. Name the one lane: "
            f"--key-env {quoted(f'{redact_url(entries[chosen[0]].lane)}={variable}')}."
        )
    return chosen


def _selectors(entry: LaneEntry, lane: ParsedLane) -> set[str | None]:
    head, _ = split_url(entry.lane)
    host = urlsplit(lane.url).netloc if lane.url else None
    shown = name_lanes([_unnamed(entry, lane._replace(pipeline=False), host or lane.provider)])[0]
    return {entry.lane, head, head.partition(":")[0], shown, lane.provider, lane.model, lane.url, host}
