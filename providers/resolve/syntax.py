"""Parses `provider[/api]:model[@URL]`, or a bare model name, either of which may follow `voice:`."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...common.errors import InputError, did_you_mean
from ..redaction import redact_url
from ..spec import PIPELINE
from ..vendors.lookup import BUILT_IN, VendorRows, configured_vendors, find_row, load_vendor
from ..vendors.table import PRESETS, Vendor
from ..vendors.urls import check_url

_URL = re.compile(r"@(?=(?:https?|wss?)(?::|//))", re.IGNORECASE)
_URL_WITHOUT_SCHEME = re.compile(r"@(localhost|\d+(\.\d+){3}|[\w.-]+:\d{2,5}|[\w-]+(\.[\w-]+)+(?=/))(/|$)")


class ParsedLane(NamedTuple):
    provider: str
    api: str | None
    model: str
    url: str | None
    bare: bool
    """The provider was inferred from the model's name."""
    pipeline: bool
    socket: bool
    """The address was written with ws or wss. `url` has http or https instead, so that origins match."""
    row: dict[str, Any] | None
    vendor: Vendor | None
    """None for a simulated or local lane."""


def split_url(lane: str) -> tuple[str, str | None]:
    head, *url = _URL.split(lane.strip(), maxsplit=1)
    return head, url[0] if url else None


def quoted(lane: str) -> str:
    """The lane string, redacted, shortened and quoted for a message."""
    shown = redact_url(lane)
    return repr(shown if len(shown) <= 200 else f"{shown[:200]}…")


def parse_lane(lane: str, providers: Mapping[str, str], vendor_rows: VendorRows) -> ParsedLane:
    """Splits a lane string into its parts. `providers` is `provider_names(vendor_rows)`."""
    head, url = split_url(lane)
    first, _, rest = head.partition(":")
    pipeline = first.lower() == PIPELINE
    if pipeline and rest.strip().partition(":")[0].lower() in ("", PIPELINE):
        raise InputError("A pipeline needs one text lane, as in voice:groq:MODEL.")
    head = rest.strip() if pipeline else head
    if not head:
        raise InputError("A lane needs a model, as in groq:MODEL or fake:fast.")
    if re.match(r"(https?|wss?)://", head):
        raise InputError("An address alone is not a lane. Write openai:MODEL@URL.")
    prefix, colon, model = head.partition(":")
    name, slash, api = prefix.lower().partition("/")
    if name in providers and (colon or not slash):
        provider, api, model, bare = providers[name], api if slash else None, model.strip(), False
    elif provider := _preset_for(head, url) or _user_vendor_for(head, vendor_rows):
        api, model, bare = None, head, True
    else:
        raise InputError(_unknown_provider(head, providers))
    if not model:
        raise InputError(f"The model is missing. Write {prefix}:MODEL.")
    if not model.isprintable():
        raise InputError("The model's name holds a control character.")
    if provider != "local" and _URL_WITHOUT_SCHEME.search(model, 1):
        raise InputError("The address after @ must start with http:// or https://, or ws:// or wss://.")
    address, socket = re.subn("(?i)^ws", "http", url or "")
    row = find_row(provider, vendor_rows)
    vendor = None if provider in BUILT_IN else load_vendor(provider, row)
    if vendor and address:
        check_url(address, "The URL")
    return ParsedLane(provider, api, model, address or None, bare, pipeline, bool(socket), row, vendor)


def _preset_for(model: str, url: str | None) -> str | None:
    if provider := next((name for name, vendor in PRESETS.items() if vendor.claims(model)), None):
        return provider
    # An unclaimed realtime model, or any model on a given server, is taken to speak OpenAI's protocol.
    return "openai" if "realtime" in model.partition(":")[0] or (url and ":" not in model) else None


def _user_vendor_for(model: str, vendor_rows: VendorRows) -> str | None:
    """The user's own vendor for a bare name. It is tried last, so a pattern cannot divert a lane's key."""
    if ":" in model:  # Probably a misspelt provider, whose key must not go to this vendor.
        return None
    matches = [name for name, vendor in configured_vendors(vendor_rows).items() if vendor.claims(model)]
    if len(matches) > 1:
        raise InputError(f"The name matches bare_models of {' and '.join(matches)}. Write provider:model.")
    return matches[0] if matches else None


def _unknown_provider(head: str, providers: Mapping[str, str]) -> str:
    prefix, colon, _ = head.partition(":")
    name, slash, rest = prefix.partition("/")
    if colon:
        suggestion = did_you_mean(name, providers) or " Write provider:model."
        return f"Unknown provider {name!r}.{suggestion} `streamrace doctor` lists them all."
    if not slash and (suggestion := did_you_mean(name, providers)):
        return f"This is neither a provider nor a recognised model name.{suggestion} Write provider:model."
    if slash and name.lower() in providers:
        return f"A colon comes after the provider. Did you mean '{name.lower()}:{rest}'?"
    return (
        "The name does not say which provider serves it. Write provider:model, "
        "or local:model to run it on this machine."
    )
