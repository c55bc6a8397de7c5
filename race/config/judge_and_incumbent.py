"""Works out who judges and who is to be replaced."""

from collections.abc import Sequence

from ...common.errors import InputError, did_you_mean, located
from ...common.text import excerpt, lane_letter, listed
from ...providers.resolve.display_names import screen_names
from ...providers.resolve.lanes import resolve_lanes
from ...providers.spec import LaneEntry, LaneSpec
from ...providers.vendors.lookup import VendorRows
from ..runs.base import shown_name


def resolve_judge(entry: LaneEntry, vendors: VendorRows) -> LaneSpec:
    with located("The judge"):
        (judge,) = resolve_lanes([entry], vendors)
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
