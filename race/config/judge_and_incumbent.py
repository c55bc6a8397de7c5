"""Works out who judges and who is to be replaced, and refuses a race in which they could not."""

from collections.abc import Sequence

from ...common.errors import InputError, did_you_mean
from ...common.text import excerpt, lane_letter, listed
from ...providers.resolve.display_names import screen_names
from ...providers.resolve.lanes import resolve_lanes
from ...providers.spec import LaneEntry, LaneSpec
from ...providers.vendors.lookup import VendorRows
from ..plan.plan import Plan
from ..runs.base import shown_name


def resolve_judge(entry: LaneEntry, vendors: VendorRows) -> LaneSpec:
    try:
        (judge,) = resolve_lanes([entry], vendors)
    except InputError as error:
        raise InputError(f"The judge: {error}") from None
    if judge.is_voice or judge.api == "embeddings":
        raise InputError(f"The judge must be a lane that answers in text, and {judge.name} is not.")
    return judge


def lane_named(given: str, lanes: Sequence[LaneSpec]) -> int:
    """By its name, or else its letter or number, or else as it was written or by its model."""
    names = list(map(shown_name, lanes))
    for candidates in (
        names,
        screen_names(lanes, names),
        [lane.name for lane in lanes],
        [lane_letter(index) for index in range(len(lanes))],
        [lane_letter(index).lower() for index in range(len(lanes))],
        [str(index + 1) for index in range(len(lanes))],
        [lane.entry.lane for lane in lanes],
        [lane.model for lane in lanes],
    ):
        if candidates.count(given.strip()) == 1:
            return candidates.index(given.strip())
    each = listed([f"{lane_letter(index)} {name}" for index, name in enumerate(names)], 8)
    cause = f"No one lane is named {excerpt(given, 60)!r}.{did_you_mean(given, names)}"
    raise InputError(f"{cause} Give its name, letter or number: {each}.")


def check_judging(plan: Plan, watched: bool = False) -> None:
    """In the dashboard, a later prompt may bring something to judge."""
    has_criteria = plan.cases.asks_for_judge(plan.workload.expect)
    if plan.load and (plan.judge or plan.against is not None or has_criteria):
        raise InputError(
            "A load test keeps no answers, so it takes no judge and no lane to replace. Race the cases with "
            "`streamrace run`, or turn these off with --set judge= --set against=."
        )
    if has_criteria and not plan.judge:
        raise InputError('A case expects "judge", but there is no judge. Name one with --judge LANE.')
    if plan.against is not None and (len(plan.lanes) < 2 or plan.workload.lengths):
        raise InputError("--against needs another lane to compare, and does not go with --lengths.")
    if plan.judge and not (watched or has_criteria or plan.against is not None or plan.cases.has_references):
        raise InputError(
            "The judge has nothing to hold an answer to. Give cases with recorded replies, "
            'an "expect" with "judge", or --against LANE.'
        )
