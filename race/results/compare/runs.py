"""Compares two whole runs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from ....common.errors import InputError
from ....common.text import counted, listed
from ...metrics.definitions import NOTABLY_LONGER
from ...plan.workload import length_label
from ...runs import capacity
from ...runs.load_run import LoadRun
from ..load.verdict import all_lane_steps
from ..standings import counted_rounds
from .changes import Change, Changes, LaneChanges, RunFacts
from .differences import differences, matched_lanes
from .findings import Pair
from .gates import CAPACITY, Gate, regressions
from .sides import Run, capacity_of, sides_of, stepped_by

_KINDS = {
    None: "a race",
    "length": "a sweep of lengths",
    "concurrency": "a load test by concurrency",
    "rate": "a load test by rate",
}


def _facts(run: Run) -> RunFacts:
    size = (
        counted(len(run.steps), "step")
        if isinstance(run, LoadRun)
        else counted(len(counted_rounds(run)), "round")
    )
    return RunFacts(run.header.id, run.name, run.header.created, size)


def _reply_lengths(lanes: list[LaneChanges]) -> list[str]:
    found: dict[str, str] = {}
    for lane in lanes:
        change = lane.changes.get("output_tokens")
        if change and change.before and change.after and change.finding != "within noise":
            low, high = sorted((change.before, change.after))
            if high > low * NOTABLY_LONGER:
                found[lane.name] = f"{lane.name} ({change.row.before} → {change.row.after})"
    differ = "The replies differ in length, which moves total time and cost"
    return [f"{differ}: {listed(list(found.values()))}."] if found else []


def _left_out(run: Run, which: str) -> list[str]:
    steps = all_lane_steps(run) if isinstance(run, LoadRun) else []
    limited = list({each.label: None for each in steps if each.limited})
    return (
        [f"The {which} run was limited by its own machine at {listed(limited)}, which is left out."]
        if limited
        else []
    )


def _capacities(before: Run, after: Run, pairs: dict[int, int]) -> dict[str, Change]:
    found: dict[str, Change] = {}
    limits = [
        {"".join(text.split()) for text in getattr(run.header.load, "goodput", ())} for run in (before, after)
    ]
    if not (isinstance(before, LoadRun) and isinstance(after, LoadRun)) or limits[0] != limits[1]:
        return found
    for (old_lane, new_lane), length in product(pairs.items(), after.lengths):
        old, new = capacity_of(before, old_lane, length), capacity_of(after, new_lane, length)
        if old is None or new is None:
            continue
        # The run that held fewer must have been seen to miss at a level that the other held, or below it.
        run, lane = (before, old_lane) if old < new else (after, new_lane)
        missed = capacity.capacity_of(run, lane, length).missed
        if max(old, new) <= min(old, new) * capacity.PRECISION:
            finding = "within noise"
        elif missed and missed.level <= max(old, new):
            finding = "better" if new > old else "worse"
        else:
            finding = "undecided"
        found[after.names[new_lane] + (f" with {length_label(length)}-token prompts" if length else "")] = (
            Change(
                label=CAPACITY, unit="count", before=old, after=new, finding=finding, higher_is_better=True
            )
        )
    return found


def compare_runs(before: Run, after: Run, gates: Sequence[Gate] = ()) -> Changes:
    changes, (first, second) = (
        _compare(before, after, gates),
        (r.with_screen_names() for r in (before, after)),
    )
    if (first.names, second.names) == (before.names, after.names):
        return changes
    return replace(changes, _renamed=_compare(first, second, gates))


def _compare(before: Run, after: Run, gates: Sequence[Gate]) -> Changes:
    by = stepped_by(after)
    if stepped_by(before) != by:
        raise InputError(
            f"The first run is {_KINDS[stepped_by(before)]} and the second is {_KINDS[by]}. "
            "Compare two of a kind."
        )
    pairs = matched_lanes(before.header.lanes, after.header.lanes)
    if not pairs:
        raise InputError(
            f"The runs have no lane in common: one has {listed(before.names)}, the other "
            f"{listed(after.names)}. Lanes are matched by name, which --set N.name=NAME gives."
        )
    lanes: list[LaneChanges] = []
    lost: dict[str, None] = {}
    gained: dict[str, None] = {}
    for old_lane, new_lane in pairs.items():
        old, new = sides_of(before, old_lane), sides_of(after, new_lane)
        levels = [level for level in new if level in old]
        for level in levels:
            pair = Pair(old[level], new[level], len(levels), by == "rate")
            figures = (gate.figure for gate in gates)
            lanes.append(
                pair.lane_changes(after.names[new_lane], new[level].level, after.header.metric, figures)
            )
        lost |= {side.step: None for level, side in old.items() if level not in new}
        gained |= {side.step: None for level, side in new.items() if level not in old}
    if any(run.header.load and run.header.load.search_up_to for run in (before, after)):
        # A search chooses its own steps, so two seldom have all of them in common.
        lost, gained = {}, {}
    if not lanes:
        first, second = (listed(list(steps), 5) if steps else "none" for steps in (lost, gained))
        raise InputError(f"The runs have no step in common: one has {first}, the other {second}.")

    removed = [name for lane, name in enumerate(before.names) if lane not in pairs]
    added = [name for lane, name in enumerate(after.names) if lane not in pairs.values()]
    only = (("first", [*removed, *lost]), ("second", [*added, *gained]))
    changes = Changes(
        before=_facts(before),
        after=_facts(after),
        by=by,
        lanes=lanes,
        capacity=_capacities(before, after, pairs),
        removed=removed,
        added=added,
        warnings=[
            *(f"Only in the {which} run: {listed(names, 8)}." for which, names in only if names),
            *_left_out(before, "first"),
            *_left_out(after, "second"),
            *differences(before, after, pairs),
            *_reply_lengths(lanes),
        ],
        gates=[gate.figure.key for gate in gates],
        regressions=[],
    )
    faults = [f"The second run has no step at {listed(list(lost), 8)}."] if lost else []
    faults += ["The second run is unfinished."] if after.unfinished else []
    return replace(changes, regressions=regressions(changes, list(gates), faults))
