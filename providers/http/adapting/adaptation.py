"""What a lane changes in its requests after a refusal. The task itself is never changed."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ...protocols.base.carried import ENCRYPTED_REASONING
from ...protocols.base.json_fields import Json, dig
from ...request import Effort, Settings
from ...vendors.thinking import EFFORTS, nearest_effort
from .complaints import allowed_range, calls_it_unknown, names_in
from .json_output import JSON_FEATURES

# The numeric settings, with the step by which each stays clear of a limit that is itself not allowed.
_STEPS = {"temperature": 0.01, "top_p": 0.01, "presence_penalty": 0.01, "frequency_penalty": 0.01}
_STEPS |= {"seed": 1, "logprobs": 1}
ADAPTABLE = (*_STEPS, "stop", "logit_bias", "image_detail", "reasoning_effort", "ignore_eos")
"""The settings that may be changed or left out. The token cap may only be lowered."""

# Fields that protocols add unasked, and where each puts them.
_OPTIONAL_FIELDS = {
    "stream_options": [("stream_options",)],
    "store": [("store",)],
    "prompt_cache": [],  # Its marks are all over the body, which is built again without them.
    "encrypted_reasoning": [],  # It is one member of a list.
    "reasoning_summary": [
        ("reasoning", "summary"),
        ("thinking", "display"),
        ("additionalModelRequestFields", "thinking", "display"),
        ("generationConfig", "thinkingConfig", "includeThoughts"),
    ],
}
_CLAUDES_THINKING = (("thinking",), ("additionalModelRequestFields", "thinking"))
_CAP_NAMES = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_MOST_EFFORT_GUESSES = 3
_ABOUT_INCLUDE = re.compile(r"reasoning\.encrypted|encrypted content is not supp|[`'\"]include[`'\"\[.]")
_MUST_THINK = re.compile(
    r"mandatory|disabl|(turned|switched) off|only works in thinking|(budget|budget to) 0"
    r"|always (think|reason|engage)|requires \w* ?thinking|must be enabled"
)


class Adaptation(Struct, frozen=True):
    values: Mapping[str, Any] = {}
    """The value to send for a setting, or None to leave it out."""
    omitted_fields: tuple[str, ...] = ()
    largest_cap: int | None = None
    renames_cap: bool = False
    refused_efforts: tuple[Effort, ...] = ()
    lacking: tuple[str, ...] = ()
    """The ways of asking for JSON that the server has refused."""
    thinks_between_tools: bool = False
    uses_responses: bool = False
    notes: tuple[str, ...] = ()

    def edit(self, body: Json) -> Json:
        for name in self.omitted_fields:
            for path in _OPTIONAL_FIELDS[name]:
                body = _put(body, path, None)
        if "encrypted_reasoning" in self.omitted_fields:
            rest = [each for each in body.get("include", ()) if each != ENCRYPTED_REASONING]
            body = _put(body, ("include",), rest or None)
        if self.thinks_between_tools and (path := _disabled_thinking(body)):
            body = _put(body, (*path, "type"), "between_tools")
        names = _CAP_NAMES if self.renames_cap else {}
        return {names.get(name, name): value for name, value in body.items()}

    def after(self, complaint: str, sent: Settings, body: Json) -> "Adaptation":
        """Adds one change, to the likeliest culprit among what was sent. With no culprit, returns itself."""
        if "between_tools" in complaint and _disabled_thinking(body):
            note = "It cannot switch thinking off, so was asked to think only between tool calls."
            return replace(self, thinks_between_tools=True, notes=(*self.notes, note))
        if ENCRYPTED_REASONING in body.get("include", ()) and _ABOUT_INCLUDE.search(complaint):
            return replace(self, omitted_fields=(*self.omitted_fields, "encrypted_reasoning"))
        for name in names_in(complaint):
            if name == "max_tokens":
                # Whatever else it names is only a reason, so nothing else is blamed.
                return self._with_other_cap(complaint, sent.max_tokens or 0, body)
            if name == "prompt_cache" and name not in self.omitted_fields:
                return replace(self, omitted_fields=(*self.omitted_fields, name))
            if name in _OPTIONAL_FIELDS:
                # Without `store: false`, a server that knows the field would keep the conversation.
                safe = name != "store" or calls_it_unknown(complaint)
                if safe and any(dig(body, *path) is not None for path in _OPTIONAL_FIELDS[name]):
                    return replace(self, omitted_fields=(*self.omitted_fields, name))
            elif (value := getattr(sent, name)) is None:
                continue
            elif name == "json_output":
                return self._with_weaker_json(complaint, sent)
            elif name == "reasoning_effort":
                refused = replace(self, refused_efforts=(*self.refused_efforts, value))
                return refused._with(name, value, _other_effort(complaint, refused.refused_efforts))
            else:
                allowed = _within_range(complaint, value, _STEPS[name]) if name in _STEPS else None
                return self._with(name, value, allowed)
        return self

    def _with(self, name: str, refused: object, value: object) -> "Adaptation":
        notes = () if value is None else (changed_value_note(name, refused, value),)
        return replace(self, values={**self.values, name: value}, notes=self.notes + notes)

    def _with_weaker_json(self, complaint: str, sent: Settings) -> "Adaptation":
        beside_tools = ("json_with_tools",) if sent.tools and re.search(r"tool|function", complaint) else ()
        untried = [name for name in (*beside_tools, *JSON_FEATURES) if name not in self.lacking]
        return replace(self, lacking=(*self.lacking, untried[0])) if untried else self

    def _with_other_cap(self, complaint: str, cap: int, body: Json) -> "Adaptation":
        lowest, highest = allowed_range(complaint, 1)
        if 1 <= highest < cap:
            note = f"Its cap is at most {int(highest):,} tokens, the server's limit."
            return replace(self, largest_cap=int(highest), notes=(*self.notes, note))
        # Only OpenAI's chat has two names for the cap, and the refusal must be of the one that was sent.
        refused = next((name for name in _CAP_NAMES if name in body and name in complaint), None)
        if not refused or self.renames_cap or lowest > cap or not calls_it_unknown(complaint):
            return self
        # A server that did not ask for the newer name might ignore it, and write without a cap.
        if refused == "max_tokens" and _CAP_NAMES[refused] not in complaint:
            return self
        note = f"It takes its token cap as {_CAP_NAMES[refused]}."
        return replace(self, renames_cap=True, notes=(*self.notes, note))


def changed_value_note(name: str, refused: object, value: object) -> str:
    return f"It does not take {name}={refused}, so was asked for {value} instead."


def _disabled_thinking(body: Json) -> tuple[str, ...] | None:
    return next((path for path in _CLAUDES_THINKING if dig(body, *path, "type") == "disabled"), None)


def _within_range(complaint: str, value: float, step: float) -> float | None:
    lowest, highest = allowed_range(complaint, step)
    nearest = min(max(value, lowest), highest)
    if nearest == value or lowest > highest or not abs(nearest) < 2**63:
        return None
    return int(nearest) if step == 1 else round(nearest, 6)


def _other_effort(complaint: str, refused: tuple[Effort, ...]) -> Effort | None:
    """The nearest level that the complaint offers, or the next to try if it objects only to this one."""
    words = re.findall(r"[a-z]+", re.sub(r"max[_ ]\w*tokens", "", complaint))
    untried: set[Effort] = set(EFFORTS).difference(refused)
    if offered := untried.intersection(words):
        return nearest_effort(refused[0], offered)
    objects_to_level = refused[-1] in words or (refused[-1] == "none" and _MUST_THINK.search(complaint))
    if not objects_to_level or len(refused) > _MOST_EFFORT_GUESSES:
        return None
    # The levels at either end are the ones that models lack, so guess towards the middle.
    middle, last = EFFORTS.index("medium"), EFFORTS.index(refused[-1])
    guess = EFFORTS[last + (1 if last <= middle else -1)]
    return guess if guess in untried else None


def _put(body: Json, path: tuple[str, ...], value: object) -> Json:
    """A copy with the value at this path, or for None with nothing there."""
    name, rest = path[0], path[1:]
    if rest:
        return body | {name: _put(body[name], rest, value)} if isinstance(body.get(name), dict) else body
    return body | {name: value} if value else {key: each for key, each in body.items() if key != name}
