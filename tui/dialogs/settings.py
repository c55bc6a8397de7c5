"""The forms for a race's settings, and for one lane's."""

from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec.structs import asdict

from ...common.errors import InputError
from ...common.text import counted, one_line
from ...providers.redaction import redact_url
from ...providers.request import DEFAULT_MAX_TOKENS, TOOL_MODES, Effort, Settings
from ...providers.spec import LaneEntry, LaneSpec
from ...race.config.judge_and_incumbent import lane_named, resolve_judge
from ...race.config.keys import BadKey, with_keys, with_lane_keys
from ...race.config.setup import Setup
from ...race.metrics.definitions import METRICS
from .form import Field, Form

_PROVIDERS = "the provider's default"


def _words(*words: str) -> dict[str, str | None]:
    return {"default": None} | {word: word for word in words}


def _request_fields(unset: str = "") -> list[Field]:
    return [
        Field("system", "System prompt", unset or "none", "lines"),
        Field("max_tokens", "Token cap", unset or f"{DEFAULT_MAX_TOKENS:,}"),
        Field("temperature", "Temperature", unset or _PROVIDERS),
        Field("top_p", "Top-p", unset or _PROVIDERS),
        Field("seed", "Seed", unset or "none"),
        Field("reasoning_effort", "Reasoning", _words(*get_args(Effort))),
    ]


def _race_sections(settings: Settings) -> dict[str, list[Field]]:
    metrics = {"default": None} | {metric.label: field for field, metric in METRICS.items()}
    return {
        "Request": _request_fields(),
        "Race": [
            Field("rounds", "Rounds", "one for each prompt or case"),
            Field("warmup", "Warm-up rounds"),
            Field("metric", "Winner by", metrics),
            Field("budget", "Budget, $", "none"),
        ],
        "Cases": [
            Field("cases_file", "Cases file", "none; a .jsonl, .json, .csv or .txt file", "path"),
            Field("expect", "Expect", "nothing; text that a right answer contains"),
            Field("judge", "Judge", "none; a lane that marks the answers"),
            Field("against", "Lane to replace", "none; its name, letter or number"),
            Field("every_turn", "Recorded turns", {"the last": False, "every one": True}),
            Field("cache", "Prompt cache", _words("none", "prefix", "all")),
        ],
        "Tools and JSON": [
            Field("tools", "Tools file", "none", "path"),
            Field("tool_choice", "Tool choice", _words(*TOOL_MODES, *(t.name for t in settings.tools or ()))),
            Field("tool_results", "Tool results", "none; a file of them makes cases tasks", "path"),
            Field("tasks", "Logged calls", {"one step": False, "whole tasks": True}),
            Field("max_steps", "Most steps"),
            Field("json_output", "JSON output", {"off": None, "on": True}),
            Field("schema", "Schema file", "none", "path"),
        ],
        "Connection": [
            Field("timeout", "Time-out, s"),
            Field("retries", "Retries"),
            Field("cold", "Connect", {"before the start": False, "cold, on the clock": True}),
            Field("solo", "Shared machine", {"lanes run together": False, "solo, in turn": True}),
            Field("paced", "Speech is sent", {"at once": False, "paced, as spoken": True}),
        ],
    }


def _values(setup: Setup) -> dict[str, object]:
    """What the form shows. A file whose path is no longer known is described."""
    settings, cases, workload = setup.settings, setup.cases, setup.workload
    cases_file, results = None, setup.tool_results
    if cases and not cases.are_typed:
        cases_file = (
            cases.written if isinstance(cases.written, Path) else f"({counted(len(cases.items), 'case')})"
        )
    return {
        **asdict(setup) | asdict(settings) | asdict(setup.conditions) | asdict(workload),
        "cases_file": cases_file,
        "tool_results": results and (results.written if isinstance(results.written, Path) else "(as listed)"),
        "judge": setup.judge and redact_url(setup.judge.lane),
        "expect": workload.expect and msgspec.json.encode(workload.expect).decode(),
        "tools": f"({', '.join(tool.name for tool in settings.tools)})" if settings.tools else None,
        "json_output": True if settings.json_output else None,
        "schema": "(a schema)" if isinstance(settings.json_output, dict) else None,
    }


def settings_form(setup: Setup) -> Form[Setup]:
    def accept(changes: dict[str, Any]) -> Setup:
        if "schema" in changes:
            changes["json_output"] = changes.pop("schema") or changes.get("json_output", True)
        defaults = _values(Setup())
        changed = with_keys(
            setup, {key: defaults[key] if new is None else new for key, new in changes.items()}
        )
        for key, check in (
            ("judge", lambda: changed.judge and resolve_judge(changed.judge, changed.vendors)),
            ("against", lambda: changed.against and lane_named(changed.against, changed.specs())),
        ):
            try:
                check()
            except InputError as error:
                raise BadKey(key, str(error)) from None
        return changed

    return Form("Settings", _race_sections(setup.settings), _values(setup), accept)


def lane_form(spec: LaneSpec, name: str) -> Form[LaneEntry]:
    entry, price = spec.entry, spec.entry.options.price
    prices = {"input": price and price.input, "output": price and price.output}
    lane = [
        Field("name", "Name", one_line(name)),
        Field("input", "Input price", "dollars per million tokens"),
        Field("output", "Output price", "dollars per million tokens"),
        *([Field("precision", "Precision", _words("int8", "bf16", "fp16", "fp32"))] if spec.local else []),
    ]

    def accept(changes: dict[str, Any]) -> LaneEntry:
        if given := {key: changes.pop(key) for key in prices if key in changes}:
            missing = [key for key, value in (prices | given).items() if value is None]
            if len(missing) == 1:
                raise BadKey(missing[0], "A price needs both parts: input and output.")
            changes["price"] = None if missing else (asdict(price) if price else {}) | given
        return with_lane_keys(entry, changes)

    sections = {"Lane": lane, "Its own settings": _request_fields("as in the race")}
    return Form(one_line(name), sections, asdict(entry.options) | asdict(entry.settings) | prices, accept)
