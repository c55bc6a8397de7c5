"""Compares two whole runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from ....common.errors import InputError
from ....common.text import listed
from ...figures.capacity import PRECISION, Capacity
from ...figures.cell import Cell
from ...figures.definitions import CAPACITY, FAILURE_RATE, PASS_RATE
from ...figures.figure import Figure
from ...figures.significance import SIGNIFICANCE
from ...metrics.definitions import NOTABLY_LONGER
from ...metrics.statistics import Share
from ...plan.workload import length_label
from ...runs.base import BaseRun
from ...runs.load_run import LoadRun
from ..findings.finding import Finding, Name, Words, series, written
from .cases import shared_cases
from .changes import CapacityChange, Changes, LaneChanges, Movement
from .differences import differences, matched_lanes
from .gates import Gate, rule_on
from .pair import Levels, Pair, can_fail_more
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


def _capacities(
    before: BaseRun, after: BaseRun, pairs: dict[int, int], level: float
) -> Iterator[CapacityChange]:
    goodputs = (getattr(run.header.load, "goodput", ()) for run in (before, after))
    first, second = ({"".join(limit.split()) for limit in each} for each in goodputs)
    lengths = (after.header.workload.lengths or [None]) if first == second else []
    for (old_lane, new_lane), length in product(pairs.items(), lengths):
        old, new = known_capacity(before, old_lane, length), known_capacity(after, new_lane, length)
        if not (old and new):
            continue
        lower, higher = sorted((new, old), key=lambda each: each.level)
        finding: Movement = "undecided"
        if higher.level <= lower.level * PRECISION:
            finding = "within noise"
        elif (chance := higher.chance_of_lead(lower)) is not None:
            finding = "within noise" if chance >= level else "better" if higher is new else "worse"
        prompts = f" with {length_label(length)}-token prompts" if length else ""
        yield CapacityChange(CAPACITY, old.level, new.level, finding, lane=new_lane, prompts=prompts)


def _other_checks(cells: Sequence[tuple[Cell, Cell]], lanes: list[LaneChanges]) -> Iterator[Finding]:
    for pair, lane in zip(cells, lanes, strict=True):
        change = lane.changes.get(PASS_RATE.key)
        if change and (change.before, change.after) != tuple(map(PASS_RATE.of, pair)):
            claim = "Pass rates go by the cases that both runs checked"
            claim += "" if pair[1].traffic else ", each counted once"
            own = " → ".join(str(Share(cell.tally.passed, cell.tally.checked)) for cell in pair)
            yield Finding("caveat", claim, ". ", ("By request, ", lane.title, f" has {own}."))
            return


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


def _faults(before: BaseRun, after: BaseRun, removed: list[Name], lost: list[str]) -> Iterator[Finding]:
    """What breaches any gate."""
    yield from (Finding("breach", (name, " is missing from the second run")) for name in removed)
    if lost:
        yield Finding("breach", f"The second run has no step at {listed(lost, 8)}")
    if after.unfinished:
        yield Finding("breach", "The second run is unfinished")
    elif after.stopped_short and after.header != before.header:
        yield Finding("breach", "The second run stopped short")


def _levels(cells: Sequence[tuple[Cell, Cell]], gated: Sequence[Figure], lanes: int) -> Levels:
    """All that the gates look at share one chance of a false alarm."""
    tests = len(cells) * len(set(gated) - {CAPACITY, FAILURE_RATE}) + lanes * (CAPACITY in gated)
    tests += sum(can_fail_more(*each) for each in cells)
    return Levels(SIGNIFICANCE / 2 / len(cells), SIGNIFICANCE / max(tests, 1))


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
    gated = [gate.figure for gate in gates]
    cells: list[tuple[Cell, Cell]] = []
    lost: dict[str, None] = {}
    gained: dict[str, None] = {}
    for old_lane, new_lane in pairs.items():
        old, new = comparable_cells(before, old_lane), comparable_cells(after, new_lane)
        cells += [(old[step], new[step]) for step in new if step in old]
        # A search chooses its own steps, so two seldom have all of them in common.
        if not any(run.header.load and run.header.load.search_up_to for run in (before, after)):
            lost |= {step: None for step in old if step not in new}
            gained |= {step: None for step in new if step not in old}
    if not cells:
        first, second = (listed(list(steps), 5) if steps else "none" for steps in (lost, gained))
        raise InputError(f"The runs have no step in common: one has {first}, the other {second}.")

    levels = _levels(cells, gated, len(pairs) * max(len(after.header.workload.lengths), 1))
    compared = (Pair(old, new, gated, levels, shared_cases(before, old, after, new)) for old, new in cells)
    lanes = [each.lane_changes(after) for each in compared]
    capacities = _capacities(before, after, pairs, levels.gate if CAPACITY in gated else SIGNIFICANCE)
    removed = [name for lane, name in enumerate(before.names) if lane not in pairs]
    added = [lane for lane in range(len(after.names)) if lane not in pairs.values()]
    changes = Changes(
        before=before.header.id,
        after=after.header.id,
        names=[*after.names, *removed],
        by=after.stepped_by,
        lanes=lanes,
        capacity={after.names[each.lane] + each.prompts: each for each in capacities},
        removed=removed,
        added=[after.names[lane] for lane in added],
        gates=gated,
    )
    gone = list(map(Name, range(len(after.names), len(changes.names))))
    only = {"first": [*gone, *lost], "second": [*map(Name, added), *gained]}
    ruled = rule_on(changes, gates, list(_faults(before, after, gone, list(lost))))
    findings = [*lead(changes), *(each for each in ruled if each.kind == "breach")]
    for which, each in only.items():
        if each:
            findings.append(Finding("caveat", f"Only in the {which} run", ": ", (series(each, 8), ".")))
    findings += [*differences(before, after, pairs), *_other_checks(cells, lanes), *_reply_lengths(lanes)]
    findings += [*dict.fromkeys(advice(changes)), *gate_findings(changes, ruled)]
    undecided = [written(each.sentence, changes.names) for each in ruled if each.kind == "doubt"]
    return replace(changes, findings=findings, undecided=undecided)
