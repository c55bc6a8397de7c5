"""Adapts a request to what a lane supports, and encodes it."""

import re
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from ...common.limits import MB
from ..errors import lane_error
from ..protocols.base.http import WireProtocol, base64_of, forced_tool, merged
from ..protocols.base.json_fields import Json
from ..protocols.registry import http_protocols
from ..redaction import map_strings, redact_json
from ..request import Request, Settings
from ..spec import LaneSpec
from ..vendors.endpoint import Endpoint
from ..vendors.table import ALL_MEDIA, PRESETS, Vendor

# English runs to about four bytes a token and Chinese to three, so this errs on the large side.
_BYTES_PER_TOKEN = 3


@dataclass(frozen=True)
class EncodedRequest:
    model: str
    url: str
    body: bytes
    shown_body: Json
    """The body for display, with media omitted and secrets redacted."""
    dropped: tuple[str, ...]
    notes: tuple[str, ...]
    tokens: int
    """A rough upper bound on its tokens: the estimated input plus the output cap."""


def encode_request(
    request: Request, spec: LaneSpec, endpoint: Endpoint, protocol: WireProtocol
) -> EncodedRequest:
    vendor = _dialect(spec, endpoint)
    _check_attachments(request, spec, vendor, protocol)
    tokens = _estimate_tokens(request)
    model = _tier(vendor, tokens) if spec.model == "auto" and vendor.tiers else spec.model
    settings, dropped = _fit_settings(request.settings, model, vendor, protocol)
    dropped += tuple(name for name in request.extras() if name not in protocol.extras)
    call = protocol.build(replace(request, settings=settings), model, vendor)
    extra = merged(vendor.extra_body, spec.entry.options.extra_body or {})
    try:
        body = msgspec.json.encode(merged(call.body, extra))
    except (TypeError, UnicodeEncodeError) as error:
        advice = "Check that the prompt is valid text and that extra_body holds only JSON values."
        raise lane_error(f"The request cannot be written as JSON: {error}", advice) from None
    media = {base64_of(file): f"<{file.name}, {len(file.data):,} bytes>" for file in request.files}
    shown = merged(_without_media(call.body, media), redact_json(extra))
    notes = (
        call.note,
        f"auto chose {model} for this prompt." if model != spec.model else "",
        f"Its times include uploading the {len(body) / MB:.1f} MB request." if len(body) > MB else "",
    )
    url = endpoint.url(call.route, model)
    return EncodedRequest(model, url, body, shown, dropped + call.dropped, tuple(filter(None, notes)), tokens)


def _dialect(spec: LaneSpec, endpoint: Endpoint) -> Vendor:
    """The vendor row to encode with. A non-OpenAI model on a third-party server gets no OpenAI quirks."""
    if spec.provider != "openai" or endpoint.official or PRESETS["openai"].claims(spec.model):
        return endpoint.vendor
    generic = {"renamed": {}, "attachments": ALL_MEDIA}
    return replace(endpoint.vendor, **{k: v for k, v in generic.items() if k not in (spec.vendor_row or {})})


def _check_attachments(request: Request, spec: LaneSpec, vendor: Vendor, protocol: WireProtocol) -> None:
    for file in request.files:
        if file.kind in vendor.attachments and file.kind in protocol.attachments:
            continue
        capable = [
            api
            for (family, api), other in http_protocols().items()
            if family == vendor.protocol and file.kind in other.attachments
        ]
        advice = "Race it without the file."
        if capable and file.kind in vendor.attachments:
            advice = (
                f"Write the lane as {spec.provider}/{capable[0]}:{spec.model}, or race it without the file."
            )
        message = f"This lane cannot take {file.kind} files such as {file.name}, so nothing was sent."
        raise lane_error(message, advice, code="unsupported_attachment")


def _estimate_tokens(request: Request) -> int:
    texts = [request.settings.system or "", request.prompt]
    texts += [turn.user + turn.assistant for turn in request.history]
    texts += [str(tool) for tool in request.settings.tools or ()]
    texts += [message.text + "".join(map(str, message.calls)) for message in request.messages]
    passages = [*texts, request.raw or "", *request.inputs]
    size = sum(len(each.encode(errors="replace")) for each in passages if isinstance(each, str))
    ids = sum(len(each) for each in passages if isinstance(each, tuple))
    return size // _BYTES_PER_TOKEN + ids + (0 if request.inputs else request.max_tokens)


def _tier(vendor: Vendor, tokens: int) -> str:
    by_size = sorted(vendor.tiers, key=vendor.tiers.__getitem__)
    return next((model for model in by_size if vendor.tiers[model] >= tokens), by_size[-1])


def _fit_settings(
    settings: Settings, model: str, vendor: Vendor, protocol: WireProtocol
) -> tuple[Settings, tuple[str, ...]]:
    allowed = set(protocol.settings) - set(vendor.unsupported) - _rejected_settings(settings, model, vendor)
    if "tool_choice" not in allowed and settings.tool_choice == "none":
        allowed.discard("tools")  # The only way left to keep them from being called.
    if "tools" not in allowed or not settings.tools:
        allowed.discard("tool_choice")
    if "forced_tool_choice" not in allowed and (settings.tool_choice == "required" or forced_tool(settings)):
        allowed.discard("tool_choice")
    dropped = [name for name in settings.given() if name not in allowed]
    settings = replace(settings, **dict.fromkeys(dropped))
    if "strict" not in allowed and settings.tools and any(tool.strict for tool in settings.tools):
        settings = replace(settings, tools=tuple(replace(tool, strict=False) for tool in settings.tools))
        dropped.append("strict")
    return settings, tuple(dropped)


def _rejected_settings(settings: Settings, model: str, vendor: Vendor) -> set[str]:
    effort = settings.reasoning_effort
    applies = {
        "always": True,
        "effort_given": effort not in (None, "none"),
        "unless_effort_none": effort != "none",
    }
    rules = (rule for rule in vendor.refusals if applies[rule.when] and re.search(rule.models, model))
    return {setting for rule in rules for setting in rule.settings}


def _without_media(body: Json, media: dict[str, str]) -> Json:
    """Replaces each base64 attachment in the body with its label from `media`."""

    def label(_name: str, text: str) -> str:
        head, comma, data = text.rpartition(";base64,")
        return head + comma + media.get(data, data)

    return map_strings(body, label) if media else body
