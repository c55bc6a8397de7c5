"""Which models think, and at which efforts. A model is known by its name, whoever serves it."""

import re
from collections.abc import Collection
from typing import NamedTuple, get_args

from ..protocols.registry import load_protocol
from ..request import Effort
from ..spec import LaneSpec
from .lookup import load_vendor

EFFORTS: tuple[Effort, ...] = get_args(Effort)


class Family(NamedTuple):
    models: str
    """A regular expression, searched for in the name in lower case, with dots and colons as dashes."""
    efforts: tuple[Effort, ...]
    """The efforts that it takes. Without "none" it cannot stop thinking; if empty, no effort changes that."""
    thinks_unasked: bool = True


def _span(lowest: Effort, highest: Effort, *, off: bool = False) -> tuple[Effort, ...]:
    levels = EFFORTS[EFFORTS.index(lowest) : EFFORTS.index(highest) + 1]
    return ("none", *levels) if off else levels


# The first match wins. A model newer than these gets its maker's last habit, and a refusal corrects that.
_FAMILIES = (
    Family(r"non-(reasoning|thinking)", (), False),
    # OpenAI
    Family(r"gpt-oss", _span("low", "high")),
    Family(r"gpt-([34]|audio|5-(chat|search))|chatgpt", (), False),
    Family(r"(^|/|ft-)o[134](-|$)", _span("low", "high")),
    Family(r"gpt-5-\d-chat(-latest|$)", ("medium",)),
    Family(r"gpt-5-pro(-|$)", ("high",)),
    Family(r"gpt-5-\d-pro(-|$)", _span("medium", "xhigh")),
    Family(r"gpt-5(-1)?-codex", _span("low", "high")),
    Family(r"gpt-5-1(?!\d)", _span("low", "high", off=True), False),
    Family(r"gpt-5-[234](?!\d)", _span("low", "xhigh", off=True), False),
    Family(r"gpt-5-5(?!\d)", _span("low", "xhigh", off=True)),
    Family(r"gpt-(5-[6-9](?!\d)|6-(sol|luna)|6-1-terra)", _span("low", "max", off=True)),
    Family(r"gpt-5", _span("minimal", "high")),
    Family(r"gpt-[6-9]", _span("low", "max")),
    # Anthropic. Up to 4.5 an effort becomes a budget, so any will do.
    Family(r"claude-(instant|v?2|3-(?!7))", (), False),
    Family(r"claude-([a-z]+-)?4-6(?!\d)", ("none", "low", "medium", "high", "max"), False),
    Family(r"claude-([a-z]+-)?4-[7-9](?!\d)", _span("low", "max", off=True), False),
    Family(r"claude-([a-z]+-)?[34]", EFFORTS, False),
    Family(r"claude-(fable|mythos)", _span("low", "max")),
    Family(r"claude-(opus-(5-[5-9](?!\d)|[6-9])|sonnet-(5-[6-9](?!\d)|[6-9]))", _span("low", "max")),
    Family(r"claude-", _span("low", "max", off=True)),
    # Google
    Family(r"gemini-(1|2-0|2-5-flash-image)|gemma-?[23]", (), False),
    Family(r"gemini-2-5-pro", _span("minimal", "max")),
    Family(r"gemini-2-5-flash-lite", EFFORTS, False),
    Family(r"gemini-2-5", EFFORTS),
    Family(r"gemini-.*flash-lite", _span("minimal", "high"), False),
    Family(r"gemini-3-([56]-)?flash", _span("minimal", "high")),
    Family(r"gemini-3-pro", ("low", "high")),
    Family(r"gemini-4-(hydrogen|neon)", _span("low", "xhigh")),
    Family(r"gemini-helium", _span("minimal", "xhigh", off=True)),
    Family(r"gemini-", _span("low", "high")),
    # Others
    Family(r"grok-2", (), False),
    Family(r"grok-3-mini", ("none", "low", "high")),
    Family(r"grok-(4-20|code|build-0)", ()),
    Family(r"grok-(4-[5-9](?!\d)|[5-9]|build)", _span("low", "high")),
    Family(r"grok-", _span("low", "high", off=True)),
    Family(r"deepseek-(flash|v[4-9])", ("none", "low", "high", "max")),
    Family(r"kimi-k[3-9]|glm-(5[-p][3-9](?!\d)|[6-9](?!b)|latest|5-latest)", ("low", "high", "max")),
    Family(r"kimi-k2[-p]7", ()),
    Family(r"kimi-k2[-p][56]|glm-(4[-p][5-9](?![\db])|5)", EFFORTS),
    Family(r"mistral-large-(4|latest)", _span("low", "high")),
    Family(r"mistral-(small|medium)($|-(latest|3|26))", ("none", "high"), False),
    Family(r"magistral", ("none", "high")),
    Family(r"command-a-(reasoning|plus)", EFFORTS),
    Family(r"muse-(spark|wonder|ember)", _span("minimal", "max")),
    Family(r"(^|/)step-(3-[5-9]|[4-9])", _span("low", "high")),
    Family(r"thinking|reason(ing|er)|(^|[-/_])r1(?![a-z0-9])|qwq|minimax-m(2(?!-her)|3-1)", ()),
    Family(r"qwen-?3.*(instruct|coder|embed|rerank)", (), False),
    Family(r"qwen-?[3-9](?![\db])|minimax-m[3-9]|nemotron-3-(super|ultra)|smollm3|(^|/)hy[34]", EFFORTS),
    Family(r"(^|[-/])llama-?[2-4]|smollm|qwen-?2|mi(ni|x)s?tral|codestral|command-(r|a-03)", (), False),
)
# The same for models that are reached over a WebSocket. Those with no efforts refuse the whole setting.
_VOICE_FAMILIES = (
    Family(r"gpt-realtime-[2-9](?!\d)", _span("minimal", "xhigh")),
    Family(r"gpt-.*realtime", ()),
    Family(r"gemini-.*native-audio", EFFORTS),
    Family(r"gemini-.*extended-thinking", _span("low", "high")),
    Family(r"gemini-(live-2|2|3-8-live)", ()),
    Family(r"gemini-", _span("minimal", "high")),
)


def family_of(model: str, voice: bool = False) -> Family | None:
    name = re.sub(r"[.:]", "-", model.lower())
    families = _VOICE_FAMILIES if voice else _FAMILIES
    return next((family for family in families if re.search(family.models, name)), None)


def never_thinks(model: str) -> bool:
    family = family_of(model)
    return family is not None and not (family.efforts or family.thinks_unasked)


def nearest_effort(wanted: Effort, allowed: Collection[Effort]) -> Effort:
    """The closest allowed level, and the lower of two as close. Any thinking is closer than none at all."""

    def distance(effort: Effort) -> tuple[bool, int, int]:
        level = EFFORTS.index(effort)
        return (effort == "none") != (wanted == "none"), abs(level - EFFORTS.index(wanted)), level

    return min(allowed, key=distance)


def is_known_to_think(spec: LaneSpec, effort: Effort | None) -> bool:
    """Whether the lane's model will spend tokens on thinking when it is asked for this effort."""
    if spec.simulated or spec.uses_websocket or spec.api == "embeddings":
        return False
    model = spec.model
    if not spec.local:
        vendor = load_vendor(spec.provider, spec.vendor_row)
        model = vendor.model_for(model, 0)
        sent = load_protocol(vendor.protocol, spec.api or vendor.default_api).settings if effort else ()
        if "reasoning_effort" not in sent or "reasoning_effort" in vendor.unsupported:
            effort = None
    family = family_of(model)
    if family is None:
        return effort not in (None, "none")
    if effort is None or not family.efforts:
        return family.thinks_unasked
    return nearest_effort(effort, family.efforts) != "none"
