"""Adapts a request to what a lane supports, and encodes it."""

import re

import msgspec
from msgspec.structs import replace

from ....common.limits import MB
from ...conversation import dropped_extras, fit_conversation, gathered
from ...errors import lane_error
from ...protocols.base.http import WireProtocol, merged
from ...protocols.base.json_fields import Json
from ...protocols.base.parser import Parser
from ...protocols.registry import http_protocols, load_protocol
from ...redaction import HIDDEN, map_strings, named_strings, redact_json
from ...request import Extra, Request, Settings
from ...spec import LaneSpec
from ...vendors.endpoint import Endpoint
from ...vendors.table import ALL_MEDIA, PRESETS, Vendor
from ...vendors.thinking import family_of, nearest_effort
from .adaptation import Adaptation, changed_value_note
from .json_output import fit_json_output

# English runs to about four bytes a token and Chinese to three, so this errs on the large side.
_BYTES_PER_TOKEN = 3
_SIGNED = re.compile(r"[sS]ignature$|^(encrypted_content|data)$")
_RESPONSES_NOTE = "It takes tools only over the Responses API, so that was used in place of chat."


class EncodedRequest(msgspec.Struct, frozen=True):
    model: str
    url: str
    body: bytes
    shown_body: Json | None
    """The body for display, without media, signatures or secrets. A task's later steps have none."""
    dropped: tuple[str, ...]
    notes: tuple[str, ...]
    tokens: int
    """A rough upper bound on its tokens: the estimated input plus the output cap."""
    settings: Settings
    """The settings as they are sent, with the token cap filled in."""
    own_body: Json
    """The body without anyone's `extra_body`."""
    parser: type[Parser]
    in_task: bool
    adaptation: Adaptation


def encode_request(
    request: Request,
    spec: LaneSpec,
    endpoint: Endpoint,
    protocol: WireProtocol,
    adaptation: Adaptation | None = None,
) -> EncodedRequest:
    """With no `adaptation`, each setting is sent as it was asked for, or else listed as dropped."""
    vendor = _dialect(spec, endpoint)
    if moved := adaptation and _needs_responses(request, spec, vendor, adaptation):
        protocol = load_protocol("openai", "responses")
    _check_attachments(request, spec, vendor, protocol)
    request = gathered(request)
    tokens = _estimate_tokens(request)
    model = vendor.model_for(spec.model, tokens)
    asked = replace(request.settings, ignore_eos=request.settings.ignore_eos or None)
    settings, effort_note = _with_allowed_effort(asked, model) if adaptation else (asked, "")
    adapts, adaptation = adaptation is not None, adaptation or Adaptation()
    cap = min(request.max_tokens, adaptation.largest_cap or request.max_tokens)
    settings = replace(settings, **adaptation.values, max_tokens=cap)
    lacking = {*_lacking(settings, model, vendor), *adaptation.lacking}
    settings = _fit_settings(settings, set(protocol.settings) - lacking)
    dropped = (*_left_out(asked, settings), *adaptation.omitted_fields)
    extras: set[Extra] = {name for name in protocol.extras if name not in vendor.unsupported}
    dropped += dropped_extras(request, extras)
    if protocol.history_needs_tools and (not settings.tools or settings.tool_choice == "none"):
        extras.discard("tool_messages")
    takes_marks = "prompt_cache" not in adaptation.omitted_fields
    cache, cache_turns = takes_marks and request.cache, takes_marks and (request.cache or request.in_task)
    request, json_note = replace(request, settings=settings, cache=cache, cache_turns=cache_turns), ""
    if adapts and (settings.json_output or settings.tools):
        request, json_note = fit_json_output(request, model, protocol, lacking)
    fitted, rewritten = fit_conversation(request, extras, model)
    call = protocol.build(fitted, model, vendor)
    own_body = adaptation.edit(_in_vendors_words(call.body, vendor))
    extra = merged(vendor.extra_body, spec.entry.options.extra_body or {})
    try:
        body = msgspec.json.encode(merged(own_body, extra))
    except (TypeError, UnicodeEncodeError) as error:
        advice = "Check that the prompt is valid text and that extra_body holds only JSON values."
        raise lane_error(f"The request cannot be written as JSON: {error}", advice) from None
    shown = None if request.continues_task else merged(_for_display(own_body, request), redact_json(extra))
    notes = (
        call.note,
        _RESPONSES_NOTE if moved else "",
        json_note,
        *rewritten,
        "" if "reasoning_effort" in dropped + call.dropped else effort_note,
        *adaptation.notes,
        f"auto chose {model} for this prompt." if model != spec.model else "",
        f"Its times include uploading the {len(body) / MB:.1f} MB request." if len(body) > MB else "",
    )
    url = endpoint.url(call.route, model)
    unsent = dict.fromkeys(set(call.dropped) & settings.given().keys())
    sent = replace(request.settings, max_tokens=cap, **unsent)
    dropped, notes = dropped + call.dropped, tuple(filter(None, notes))
    parser, in_task = protocol.parser, request.in_task
    return EncodedRequest(
        model, url, body, shown, dropped, notes, tokens, sent, own_body, parser, in_task, adaptation
    )


def _needs_responses(request: Request, spec: LaneSpec, vendor: Vendor, adaptation: Adaptation) -> bool:
    """A lane that names its API keeps it."""
    if not (vendor.tools_need_responses and request.settings.tools and spec.api == "chat"):
        return False
    is_known = re.search(vendor.tools_need_responses, spec.model, re.IGNORECASE)
    return bool(is_known or adaptation.uses_responses) and "/chat:" not in spec.entry.lane.lower()


def _dialect(spec: LaneSpec, endpoint: Endpoint) -> Vendor:
    """The vendor row to encode with. A non-OpenAI model on a third-party server gets no OpenAI quirks."""
    if spec.provider != "openai" or endpoint.official or PRESETS["openai"].claims(spec.model):
        return endpoint.vendor
    generic = {"renamed": {}, "attachments": ALL_MEDIA, "takes_ignore_eos": True}
    return replace(endpoint.vendor, **{k: v for k, v in generic.items() if k not in (spec.vendor_row or {})})


def _check_attachments(request: Request, spec: LaneSpec, vendor: Vendor, protocol: WireProtocol) -> None:
    for file in request.files:
        if file.kind in vendor.attachments and file.kind in protocol.attachments:
            continue
        able = (key for key, other in http_protocols().items() if file.kind in other.attachments)
        api = next((api for family, api in able if family == vendor.protocol), None)
        advice = "Race it without the file."
        if api and file.kind in vendor.attachments:
            advice = f"Write the lane as {spec.provider}/{api}:{spec.model}, or race it without the file."
        message = f"This lane cannot take {file.kind} files such as {file.name}, so nothing was sent."
        raise lane_error(message, advice, code="unsupported_attachment")


def _estimate_tokens(request: Request) -> int:
    texts = [request.settings.system or "", *map(str, request.settings.tools or ())]
    texts += [message.text + "".join(map(str, message.calls)) for message in request.messages]
    passages = [*texts, request.raw or "", *request.inputs]
    size = sum(len(each.encode(errors="replace")) for each in passages if isinstance(each, str))
    ids = sum(len(each) for each in passages if isinstance(each, tuple))
    return size // _BYTES_PER_TOKEN + ids + (0 if request.inputs else request.max_tokens)


def _with_allowed_effort(settings: Settings, model: str) -> tuple[Settings, str]:
    """The settings with the nearest effort that the model is known to take, and a note if that is another."""
    wanted = settings.reasoning_effort
    if not wanted or not (family := family_of(model)) or wanted in (family.efforts or [wanted]):
        return settings, ""
    effort = nearest_effort(wanted, family.efforts)
    return replace(settings, reasoning_effort=effort), changed_value_note("reasoning_effort", wanted, effort)


def _in_vendors_words(body: Json, vendor: Vendor) -> Json:
    if body.get("reasoning_effort") != "none" or not vendor.thinking_off:
        return body
    return {name: value for name, value in body.items() if name != "reasoning_effort"} | vendor.thinking_off


def _fit_settings(settings: Settings, allowed: set[str]) -> Settings:
    if "tool_choice" not in allowed and settings.tool_choice == "none":
        allowed.discard("tools")  # The only way left to keep them from being called.
    if "tools" not in allowed or not settings.tools:
        allowed.discard("tool_choice")
    if "forced_tool_choice" not in allowed and settings.forces_call:
        allowed.discard("tool_choice")
    settings = settings.only(allowed)
    if "strict" not in allowed and settings.tools:
        settings = replace(settings, tools=tuple(replace(tool, strict=False) for tool in settings.tools))
    return settings


def _left_out(asked: Settings, sent: Settings) -> list[str]:
    names = [name for name in asked.given() if getattr(sent, name) is None]
    return [*names, "strict"] if sent.tools and sent.tools != asked.tools else names


def _lacking(settings: Settings, model: str, vendor: Vendor) -> set[str]:
    """The settings and features that the vendor's row denies to this request."""
    effort = settings.reasoning_effort
    applies = {
        "always": True,
        "effort_given": effort not in (None, "none"),
        "unless_effort_none": effort != "none",
        "temperature_given": settings.temperature is not None,
    }
    rules = (rule for rule in vendor.refusals if applies[rule.when] and re.search(rule.models, model))
    lacking = {*vendor.unsupported, *(setting for rule in rules for setting in rule.settings)}
    return lacking if vendor.takes_ignore_eos else lacking | {"ignore_eos"}


def _for_display(body: Json, request: Request) -> Json:
    """Replaces each base64 attachment with a label, and each signature from an earlier turn's task."""
    carried = named_strings([each.carried.blocks for each in request.messages if each.carried])
    labels = {text: HIDDEN for name, text in carried if text and _SIGNED.search(name)}
    labels |= {file.base64(): f"<{file.name}, {len(file.data):,} bytes>" for file in request.files}

    def label(_name: str, text: str) -> str:
        head, comma, data = text.rpartition(";base64,")
        return head + comma + labels.get(data, data)

    return map_strings(body, label) if labels else body
