"""Reads a server's refusal: which parts of the request it names, and which values it would allow."""

import math
import re
from collections.abc import Iterator
from typing import Any

from ...protocols.base.error_replies import CONTEXT_EXCEEDED
from ...protocols.base.json_fields import try_json

_LONGEST_COMPLAINT = 2000
_MOST_COMPLAINTS = 20
_PLACE_FIELDS = ("param", "loc", "field", "path")
# Not `input`, in which a validator repeats the request.
_TEXT_FIELDS = ("error", "errors", "message", "Message", "msg", "description", "detail", "details")
_NESTED_FIELDS = (*_TEXT_FIELDS, "metadata", "raw", "fieldViolations")
_ECHO = re.compile(
    r"""['"]input['"]: .*?(?=['"]loc['"]: |$)|input_value=.*?input_type|https?://\S+"""
    # llama.cpp quotes the source of the chat template that refused.
    r"|^.*jinja exception:| at row \d+, column \d+:.*",
    re.DOTALL,
)
# A list of what is accepted names everything but the culprit.
_ACCEPTED_FIELDS = re.compile(
    r"(?:(?<=unknown field)(.*?)expected|(?<!not )\b(?:supported|allowed|valid) (?:param|field|arg)\w*s\b).*"
)
# A tool or a schema may well have a property called "temperature".
_ABOUT_THE_TASK = re.compile(
    r"\b(messages|contents|input|tools|functions|system|response_?format)(\[|\.\w|', )"
    r"|invalid (json.)?schema|schema(\.\w|\[|:| for | is )|\bproperties(\.\w|\[)"
    r"|^`(messages|contents|input|prompt|tools|response_format|text\.format)`"
    r"|function_?declarations|(?<!between )tool call|content (management )?(policy|filter)|flagged"
)
_ABOUT_JSON_OUTPUT = re.compile(
    r"response.?(format|mime.?type|(json.?)?schema)|json.?(mode|object)|json_schema|structured.output"
    r"|(output|text)(.?config)?.?format|`format`|invalid format|grammar"
)
_ABOUT_A_TOOL = re.compile(r"\btools(\[|\.)\d|for (function|tool)|function_?declarations")
_UNKNOWN_FIELD = re.compile(
    r"unsupported|unrecogni[sz]ed|unknown|unexpected|deprecated|instead|extra"
    r"|(not|n't|no longer) (\w+ )?(support|permit|allow|accept|recogni[sz])"
)


def _as_field(word: str) -> str:
    """A pattern for an everyday word, where it is used as the name of a field."""
    kind = "param(?:eter)?s?|arguments?|fields?|property|option|setting|keys?"
    before = (
        rf"(?:{kind}|supplied|invalid|unsupported|supports?|provided|with)(?::? | ?\[)(?:\w+, )*|->\s|\w\.|#/"
    )
    verdict = r"(?:is|are) (?:not|un|in|only|dep|no longer|out)|isn't|not |must|should|can|may|has|value"
    after = rf":|=|\n| (?:{kind}|{verdict}|and \w+ (?:are|can))"
    return rf"(?<=[`'\"]){word}(?=[`'\"])|(?:{before}){word}(?! (?:the|of))|{word}(?={after})"


# In these, an underscore also stands for a space, a dash, or the seam in camel case.
_ANY_PENALTY = r"(?<!presence )(?<!frequency )(?<!repetition )penalt(?:y|ies)"
_NAMES = {
    "temperature": "temperature",
    "top_p": f"top_p|nucleus sampling|{_as_field('p')}",
    "seed": "(?:random_)?seeds?(?! data)",
    "stop": r"stop_(?:sequences?|words?|strings?)|(?<!\bto )(?<!please )stop(?! (?:reason|the\b|\w+ing\b))",
    "presence_penalty": f"presence_penalty|{_ANY_PENALTY}",
    "frequency_penalty": f"frequency_penalty|{_ANY_PENALTY}",
    "logit_bias": "logit_bias",
    "ignore_eos": "ignore_eos",
    "logprobs": "(?:top_)?log_prob(?:s|abilities)?",
    "image_detail": r"image_(?:url\W+)?detail|(?<=\]\.)detail|media_resolution",
    "max_tokens": "max(?:imum)?_(?:(?:completion|output|new)_)?tokens|num_predict",
    "stream_options": "stream_options|include_usage",
    "prompt_cache": "cache_(?:control|points?)|prompt_cach(?:ing|e_breakpoint)",
    "store": _as_field("store"),
    "reasoning_summary": r"summar(?:y|ies)|thinking\W+(?:adaptive\W)?display|include_thoughts",
    "reasoning_effort": (
        r"(?:reasoning_)?effort|thinking_(?:config|level|budget)\w*|budget_tokens|token_budget"
        r"|(?:enable_)?(?:thinking|reasoning)(?!\W*(?:model|summar|display|content|adaptive\Wdisplay))"
        f"|{_as_field('think')}"
        # A gateway may pass on OpenAI's message without the `param` that says what it is about.
        r"|(?<=value: ')(?:none|minimal|xhigh|max)(?='.*'(?:medium|high)')"
    ),
}
# ASCII, because Chinese puts no spaces round a name.
_MENTIONS = {
    name: re.compile(rf"(?<![\w-])(?:{pattern.replace('_', '[_ -]?')})(?![\w-])", re.ASCII)
    for name, pattern in _NAMES.items()
}

_NUMBER = r"[`'\"(]?(-?\d+(?:,\d{3})*(?:\.\d+)?)(?!\w|\.\d)"
_AT_MOST = (
    r"(?:less|lower) (?:than )?or equal to|at most|up to|<=|≤|exceeds?|limit (?:of|is)|limited to|capped at"
    r"|(?:no|(?:not|n't) (?:be|go)) (?:(?:more|greater|larger|higher) than|above|over)(?: \w+=)?"
    r"|max(?:imum)? (?:[a-z]+ ){0,4}(?=\(?\d)|maximum:|\d >"
)
_AT_LEAST = (
    r"greater (?:than )?or equal to|at least|>=|≥|(?:no|not be) (?:less|smaller) than"
    r"|minimum (?:[a-z]+ ){0,4}(?=\(?\d)|minimum:"
)
_BELOW = r"(?<!not )be (?:less than|lower than|below|<)"
_ABOVE = r"(?<!not )be (?:greater than|above|>)"
_END = r"(-?\d+(?:\.\d+)?|[+-]?inf)"
_RANGES = (
    rf"([\[(]) ?{_END}, ?{_END} ?([\])])",
    rf"(between|from|within|range:?|range of) {_NUMBER}(?: \(inclusive\))?"
    rf"(?: and | to |\.\.=?|-){_NUMBER}( \(excl)?",
)


def complaints_in(body: str, model: str) -> list[str]:
    """Each complaint in an error's body, in lower case, without what merely repeats the request."""
    own_name = rf"(?<![\w.-]){re.escape(model.lower())}(?![\w-])"
    texts = [text[:_LONGEST_COMPLAINT].lower() for text in _texts(body)][:_MOST_COMPLAINTS]
    return [re.sub(own_name, "it", _ECHO.sub("", text)) for text in texts]


def names_in(complaint: str) -> list[str]:
    """The settings and fields that a complaint names, with the likeliest culprit first."""
    if CONTEXT_EXCEEDED.search(complaint):
        return []
    text = _ACCEPTED_FIELDS.sub(lambda found: found[1] or "", complaint)
    places = {name: found.start() for name, mention in _MENTIONS.items() if (found := mention.search(text))}
    about_json = _ABOUT_JSON_OUTPUT.search(text) and not _ABOUT_A_TOOL.search(text)
    json_output = ["json_output"] if about_json else []
    if _ABOUT_THE_TASK.search(text):
        return [name for name in places if name in ("image_detail", "prompt_cache")] + json_output
    if "top_p" in places and re.search(r"\bboth\b|only one|together|same time|exclusive(?!\))", text):
        places["top_p"] = -1  # Of the two, people mean their temperature.
    # Thinking is often named only as the reason that another setting is refused.
    return sorted(places, key=lambda name: (name == "reasoning_effort", places[name])) + json_output


def calls_it_unknown(complaint: str) -> bool:
    return bool(_UNKNOWN_FIELD.search(complaint))


def allowed_range(complaint: str, step: float) -> tuple[float, float]:
    """The lowest and highest value that a complaint allows. An excluded end moves inwards by `step`."""

    def number(text: str) -> float:
        return float(text.replace(",", ""))

    def limits(words: str, shift: float = 0) -> list[float]:
        return [number(text) + shift for text in re.findall(rf"(?:{words}) ?{_NUMBER}", complaint)]

    for pattern in _RANGES:
        if found := re.search(pattern, complaint):
            opening, lowest, highest, closing = found.groups()
            open_below, open_above = opening == "(", closing not in (None, "]")
            return number(lowest) + step * open_below, number(highest) - step * open_above
    return (
        max(limits(_AT_LEAST) + limits(_ABOVE, step), default=-math.inf),
        min(limits(_AT_MOST) + limits(_BELOW, -step), default=math.inf),
    )


def _texts(reply: Any, place: str = "", depth: int = 0) -> Iterator[str]:
    """Every message in an error, after the field that it is about. Gateways nest one error in another."""
    if depth > 10:
        return
    if isinstance(reply, str):
        if isinstance(nested := try_json(reply), dict | list):
            yield from _texts(nested, place, depth + 1)
        else:
            yield f"`{place}` {reply}" if place else reply
    elif isinstance(reply, list):
        for item in reply:
            yield from _texts(item, place, depth + 1)
    elif isinstance(reply, dict):
        named = next(filter(None, map(reply.get, _PLACE_FIELDS)), place)
        place = ".".join(map(str, named)) if isinstance(named, list) else str(named)
        for field in _NESTED_FIELDS:
            yield from _texts(reply.get(field), place.removeprefix("body."), depth + 1)
