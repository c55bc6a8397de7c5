"""The sentences that lead a comparison, and the advice that follows it."""

from collections.abc import Callable, Iterator

from ....common.text import counted, listed
from .changes import MOVED, Change, Changes, LaneChanges
from .gates import MIN_ROUNDS, MIN_TAIL_ROUNDS

Quote = Callable[[str], str]
_FIGURES_NAMED = 3
_CASES_NAMED = 6


def _moves(lane: LaneChanges, finding: str) -> list[Change]:
    """The main figures with this finding, largest first. A tail is left out if it moved as its median did."""
    moved = {key: each for key, each in lane.changes.items() if each.main and each.finding == finding}
    told = [each for key, each in moved.items() if "." not in key or key.partition(".")[0] not in moved]
    return sorted(told, key=lambda each: (each.unit != "share", -_size(each)))


def _size(change: Change) -> float:
    low, high = sorted((change.before or 0, change.after or 0))
    return 1 - low / high


def _direction(name: str, steps: list[LaneChanges], finding: str) -> Iterator[str]:
    moves = {lane.step: found for lane in steps if (found := _moves(lane, finding))}
    if not moves:
        return
    step = max(moves, key=lambda step: max(map(_size, moves[step])))
    figures = [f"{c.label} {c.row.before} → {c.row.after}" for c in moves[step][:_FIGURES_NAMED]]
    where = f" at {step}" if step else ""
    if len(moves) > 1:
        count = "every step" if len(moves) == len(steps) else f"{len(moves)} of {len(steps)} steps"
        where = f" at {count}. At {step}"
    yield f"{name} got {finding}{where}: {', '.join(figures)}."


def _cases(name: str, lane: LaneChanges, quote: Quote) -> Iterator[str]:
    for worse in (True, False):
        if cases := [each for each in lane.cases if (each.after < each.before) == worse]:
            whole = all({each.before, each.after} == {0, 1} for each in cases)
            verb = (
                ("now fails" if worse else "now passes")
                if whole
                else f"does {'worse' if worse else 'better'} on"
            )
            names = listed([quote(each.case) for each in cases], _CASES_NAMED)
            yield f"{name} {verb} {'case' if len(cases) == 1 else f'{len(cases):,} cases:'} {names}."


def lead(changes: Changes, quote: Quote = str) -> list[str]:
    """What changed, lane by lane. `quote` wraps the names of lanes and cases."""
    found: list[str] = []
    steady: list[str] = []
    for name in dict.fromkeys([*changes.capacity, *(lane.name for lane in changes.lanes)]):
        steps, shown, said = [lane for lane in changes.lanes if lane.name == name], quote(name), len(found)
        if (capacity := changes.capacity.get(name)) and capacity.finding in MOVED:
            found.append(
                f"{shown} now holds {capacity.row.after} at once, against {capacity.row.before} before."
            )
        for lane in [lane for lane in steps if lane.fails_more][-1:]:
            where = f" at {lane.step}" if lane.step else ""
            found.append("{} fails more often{}: {} → {}.".format(shown, where, *lane.failed))
        for finding in ("worse", "better"):
            found += _direction(shown, steps, finding)
        for lane in steps:
            found += _cases(shown + (f" at {lane.step}" if lane.step else ""), lane, quote)
        judged = any(
            c.finding != "undecided" for lane in steps for c in lane.changes.values() if c.unit != "share"
        )
        steady += [shown] if judged and len(found) == said else []
    if found:
        return found + ([f"{listed(steady)} did not change beyond noise."] if steady else [])
    return [
        "No main figure changed beyond noise." if steady else "There are too few rounds to tell what changed."
    ]


def blind_spots(changes: Changes, quote: Quote = str) -> list[str]:
    """What a check that passed did not look at."""
    if not (changes.gates and changes.passed):
        return []
    found: list[str] = []
    unwatched = {
        key: change.label
        for lane in changes.lanes
        for key, change in lane.changes.items()
        # A tail that moved with its median is no news.
        if change.main and change.finding == "worse" and key not in changes.gates
        if "." not in key or lane.changes[key.partition(".")[0]].finding != "worse"
    }
    if unwatched:
        flags = quote(" ".join(f"--fail-if {key}" for key in unwatched))
        labels = listed(list(unwatched.values()), len(unwatched))
        found.append(f"No gate watches {labels}, which got worse. To catch that, add {flags}.")
    for lane in changes.lanes:
        gated = (lane.changes[key] for key in changes.gates if key in lane.changes)
        if labels := [change.label for change in gated if change.before is None]:
            found.append(
                f"{quote(lane.title)} is not checked on {listed(labels)}: the first run has no figure."
            )
    return found


def advice(changes: Changes) -> list[str]:
    """What the comparison could not tell."""
    found, trial = [], "request" if changes.by in ("concurrency", "rate") else "round"
    fewest = min((min(lane.requests) for lane in changes.lanes), default=MIN_TAIL_ROUNDS)
    if fewest < MIN_ROUNDS:
        found.append(
            f"Telling a change from noise takes {counted(MIN_ROUNDS, trial)} in each run: use --{trial}s 5."
        )
    elif fewest < MIN_TAIL_ROUNDS:
        found.append(
            f"A few slow requests can hide behind a median. p95 takes {MIN_TAIL_ROUNDS} {trial}s in each run."
        )
    for lane in changes.lanes:
        for key, change in lane.changes.items():
            if "." in key and change.finding == "within noise" and change.worsening >= 1:
                found.append(
                    f"{change.label.capitalize()} doubled on too few {trial}s to rule out chance. Run more."
                )
            if key == "pass_rate" and change.finding == "undecided" and change.change:
                found.append("A change in so few answers could be chance.")
    return list(dict.fromkeys(found))
