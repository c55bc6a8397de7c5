"""Compares two whole runs."""

from collections.abc import Iterator, Sequence
from itertools import product

from ....common.errors import InputError
from ....common.text import listed
from ...figures.capacity import PRECISION, Capacity
from ...figures.cell import Cell
from ...figures.definitions import CAPACITY
from ...metrics.definitions import NOTABLY_LONGER
from ...plan.workload import length_label
from ...runs.base import BaseRun
from ...runs.load_run import LoadRun
from ..findings.finding import Finding, Name, Words, series
from .changes import CapacityChange, Changes, LaneChanges, Movement
from .differences import case_identities, differences, matched_lanes
from .gates import Gate, breaches
from .pair import Pair
from .wording import advice, gate_findings, lead

_KINDS = {
    None: "a race",
    "length": "a sweep of lengths",
    "concurrency": "a load test by concurrency",
    "rate": "a load test by rate",
}


def comparable_cells(run: BaseRun, lane: int) -> dict[str, Cell]:
    """A lane's cells by their labels, from the lightest."""
    return {cell.label: cell for cell in run.cells_of(lane) if cell.tally.finished and not cell.limited}


def known_capacity(run: BaseRun, lane: int, length: int | None = None) -> Capacity | None:
    """In requests at once, if the run can say."""
    if not (isinstance(run, LoadRun) and run.limits and run.shape.by == "concurrency"):
        return None
    return found if (found := run.capacity(lane, length)).held or found.missed else None


def _capacities(before: BaseRun, after: BaseRun, pairs: dict[int, int]) -> Iterator[CapacityChange]:
    limits = [
        {"".join(text.split()) for text in getattr(run.header.load, "goodput", ())} for run in (before, after)
    ]
    lengths = (after.header.workload.lengths or [None]) if limits[0] == limits[1] else []
    for (old_lane, new_lane), length in product(pairs.items(), lengths):
        old, new = known_capacity(before, old_lane, length), known_capacity(after, new_lane, length)
        if not (old and new):
            continue
        lower, higher = sorted((new, old), key=lambda each: each.level)
        finding: Movement = "undecided"
        if higher.level <= lower.level * PRECISION:
            finding = "within noise"
        elif lower.falls_short_of(higher.level):
            finding = "better" if higher is new else "worse"
        prompts = f" with {length_label(length)}-token prompts" if length else ""
        yield CapacityChange(
            figure=CAPACITY,
            before=old.level,
            after=new.level,
            finding=finding,
            lane=new_lane,
            prompts=prompts,
        )


def _reply_lengths(lanes: list[LaneChanges]) -> Iterator[Finding]:
    found: dict[int, Words] = {}
    for lane in lanes:
        change = lane.changes.get("output_tokens")
        if change and change.before and change.after and change.finding != "within noise":
            low, high = sorted((change.before, change.after))
            if high > low * NOTABLY_LONGER:
                found[lane.lane] = Name(lane.lane), " ({} → {})".format(*change.shown)
    if found:
        grounds = "which moves total time and cost: ", series(list(found.values())), "."
        yield Finding("caveat", "The replies differ in length", ", ", grounds)


def _left_out(run: BaseRun, which: str) -> Iterator[Finding]:
    if limited := list({cell.label: None for cell in run.cells if cell.limited}):
        claim = f"The {which} run was limited by its own machine at {listed(limited)}"
        yield Finding("caveat", claim, ", ", "which is left out.")


def _faults(changes: Changes, removed: list[Name], lost: list[str], unfinished: bool) -> Iterator[Finding]:
    """What breaches any gate."""
    yield from (Finding("breach", (name, " is missing from the second run")) for name in removed)
    for lane in changes.lanes:
        if lane.fails_more:
            yield Finding("breach", (lane.title, " failed {} before and {} after".format(*lane.failed)))
    if lost:
        yield Finding("breach", f"The second run has no step at {listed(lost, 8)}")
    if unfinished:
        yield Finding("breach", "The second run is unfinished")


def compare_runs(before: BaseRun, after: BaseRun, gates: Sequence[Gate] = ()) -> Changes:
    if before.stepped_by != after.stepped_by:
        raise InputError(
            f"The first run is {_KINDS[before.stepped_by]} and the second is {_KINDS[after.stepped_by]}. "
            "Compare two of a kind."
        )
    if not (pairs := matched_lanes(before.header.lanes, after.header.lanes)):
        raise InputError(
            f"The runs have no lane in common: one has {listed(before.names)}, the other "
            f"{listed(after.names)}. Lanes are matched by name, which --set N.name=NAME gives."
        )
    gated, identities = [gate.figure for gate in gates], list(map(case_identities, (before, after)))
    lanes: list[LaneChanges] = []
    lost: dict[str, None] = {}
    gained: dict[str, None] = {}
    for old_lane, new_lane in pairs.items():
        old, new = comparable_cells(before, old_lane), comparable_cells(after, new_lane)
        steps = [step for step in new if step in old]
        for step in steps:
            pair = Pair(old[step], new[step], len(steps), identities)
            lanes.append(pair.lane_changes(after.names[new_lane], after.metric, set(gated) - {CAPACITY}))
        # A search chooses its own steps, so two seldom have all of them in common.
        if not any(run.header.load and run.header.load.search_up_to for run in (before, after)):
            lost |= {step: None for step in old if step not in new}
            gained |= {step: None for step in new if step not in old}
    if not lanes:
        first, second = (listed(list(steps), 5) if steps else "none" for steps in (lost, gained))
        raise InputError(f"The runs have no step in common: one has {first}, the other {second}.")

    removed = [name for lane, name in enumerate(before.names) if lane not in pairs]
    added = [lane for lane in range(len(after.names)) if lane not in pairs.values()]
    changes = Changes(
        before=before.header.id,
        after=after.header.id,
        names=[*after.names, *removed],
        by=after.stepped_by,
        lanes=lanes,
        capacity={after.names[each.lane] + each.prompts: each for each in _capacities(before, after, pairs)},
        removed=removed,
        added=[after.names[lane] for lane in added],
        gates=gated,
    )
    gone = list(map(Name, range(len(after.names), len(changes.names))))
    only = {"first": [*gone, *lost], "second": [*map(Name, added), *gained]}
    findings = [
        *lead(changes),
        *breaches(changes, gates, list(_faults(changes, gone, list(lost), after.unfinished))),
        *(
            Finding("caveat", f"Only in the {which} run", ": ", (series(each, 8), "."))
            for which, each in only.items()
            if each
        ),
        *_left_out(before, "first"),
        *_left_out(after, "second"),
        *differences(before, after, pairs),
        *_reply_lengths(lanes),
        *dict.fromkeys(advice(changes)),
    ]
    return changes.with_findings([*findings, *gate_findings(changes.with_findings(findings))])
