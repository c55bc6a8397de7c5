"""Which lanes of two runs are the same, and what else differs between the runs."""

from collections.abc import Callable, Iterator

import msgspec

from ....common.text import counted, listed
from ....providers.spec import LaneSpec
from ...plan.workload import Length
from ...runs.base import BaseRun, shown_name
from ...runs.race_run import RaceRun
from ..findings.finding import Finding, Name, Quoted, series


def matched_lanes(before: tuple[LaneSpec, ...], after: tuple[LaneSpec, ...]) -> dict[int, int]:
    """Matches lanes by name, then by what they ran, since a lane's name depends on the other lanes."""
    if len(before) == len(after) == 1:
        return {0: 0}
    identities: tuple[Callable[[LaneSpec], object], ...] = (
        shown_name,
        lambda lane: (lane.provider, lane.model, lane.api, lane.url),
        lambda lane: (lane.provider, lane.model, lane.api),
    )
    pairs: dict[int, int] = {}
    for identity in identities:
        for old, lane in enumerate(before):
            alike = (new for new, other in enumerate(after) if identity(other) == identity(lane))
            new = next((new for new in alike if new not in pairs.values()), None)
            if old not in pairs and new is not None:
                pairs[old] = new
    return dict(sorted(pairs.items(), key=lambda pair: pair[1]))


def _in_full(text: str) -> str:
    """One spelling for a length, since 1k is 1000."""
    length = Length.parse(text)
    return f"{length.mean}:{length.spread}" if length.spread else str(length.mean)


def _configuration(run: BaseRun, lane: int) -> dict[str, object]:
    header, spec = run.header, run.header.lanes[lane]
    options = msgspec.structs.asdict(spec.entry.options)
    return {
        "provider": spec.provider,
        "model": spec.model,
        "api": spec.api,
        "address": spec.url,
        "runtime": run.label(lane) or None,
        "conversation": header.history(lane),
        "cache": header.workload.cache_mode,
        "input_tokens": header.workload.input_tokens and _in_full(header.workload.input_tokens),
        "expect": header.workload.expect,
        "judge": header.judge and header.judge.name,
        "against": None if header.against is None else header.lanes[header.against].name,
        "max_steps": header.workload.max_steps,
        "tool_results": [run.cases.tool_results, *(t.tool_results for c in run.cases.items for t in c.turns)]
        if run.cases.has_tasks
        else None,
        "may_call": header.workload.may_call or None,
        **{name: getattr(header.load, name, None) for name in ("arrivals", "requests", "duration_s")},
        "goodput": " and ".join(sorted(header.load.goodput)) or None if header.load else None,
        **header.settings.overridden_by(spec.entry.settings).given(),
        "max_tokens": str(spec.entry.settings.max_tokens or header.cap.of_lane(lane)),
        **msgspec.structs.asdict(header.conditions),
        **{name: value for name, value in options.items() if name not in ("name", "key_env")},
    }


def _difference(name: str, old: object, new: object) -> str:
    shown = ["unset" if value is None else str(value) for value in (old, new)]
    simple = all(isinstance(value, str | int | float | None) for value in (old, new))
    return f"{name} ({shown[0]} → {shown[1]})" if simple and max(map(len, shown)) <= 40 else name


def _prompts(run: BaseRun) -> set[bytes]:
    if not isinstance(run, RaceRun):
        turns = ((turn, run.cases.settings[case.settings]) for case in run.cases.items for turn in case.turns)
        return {msgspec.json.encode([turn.messages, settings]) for turn, settings in turns}
    asked = {round_.question for round_ in run.rounds}
    return {msgspec.json.encode([each.asked.messages, each.settings]) for each in asked}


def differences(before: BaseRun, after: BaseRun, pairs: dict[int, int]) -> Iterator[Finding]:
    if _prompts(before) != _prompts(after):
        yield Finding("caveat", "The prompts differ")
    if [file.sha256 for file in before.header.attachments] != [f.sha256 for f in after.header.attachments]:
        yield Finding("caveat", "The attached files differ")
    lanes_by_difference: dict[str, list[Name]] = {}
    for old_lane, new_lane in pairs.items():
        old, new = _configuration(before, old_lane), _configuration(after, new_lane)
        found = [_difference(k, old.get(k), new.get(k)) for k in old | new if old.get(k) != new.get(k)]
        if found:
            lanes_by_difference.setdefault(", ".join(found), []).append(Name(new_lane))
    for difference, names in lanes_by_difference.items():
        yield Finding("caveat", ("Settings differ for ", series(names)), ": ", (Quoted(difference), "."))
    if before.header.machine != after.header.machine:
        yield Finding("caveat", "The runs were made on different machines, or on one that has changed")
    for which, run in (("first", before), ("second", after)):
        if run.unfinished:
            yield Finding("caveat", f"The {which} run is unfinished")
        if limited := list({cell.label: None for cell in run.cells if cell.limited}):
            claim = f"The {which} run was limited by its own machine at {listed(limited)}"
            yield Finding("caveat", claim, ", ", "which is left out.")
        if unmarked := sum(cell.no_verdicts for cell in run.cells):
            claim = f"In the {which} run the judge gave no verdict on {counted(unmarked, 'answer')}"
            yield Finding("caveat", claim, ", ", "so a pass rate may be too high.")
    if before.stopped_short and not before.unfinished and before.header != after.header:
        yield Finding("caveat", "The first run stopped short")
