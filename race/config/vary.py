"""`vary`: races each lane once for each value of some of its keys."""

import math
from itertools import product
from typing import Any

from msgspec.structs import replace

from ...common.errors import InputError, located
from ...common.limits import MAX_LANES
from ...common.text import excerpt
from ...providers.spec import LaneEntry
from .keys import KEYS, with_lane_keys
from .setup import Setup

_LONGEST_NAME = 80


def varied(setup: Setup) -> Setup:
    """The setup with its `vary` spelt out as lanes."""
    if not (setup.vary and setup.lanes):
        return setup
    count = len(setup.lanes) * math.prod(map(len, setup.vary.values()))
    if count > MAX_LANES:
        raise InputError(f"vary makes {count:,} lanes, which are too many: the limit is {MAX_LANES}.")
    choices = [dict(zip(setup.vary, values, strict=True)) for values in product(*setup.vary.values())]
    specs = setup.specs()
    with located("vary"):
        lanes = [_variant(spec.entry, spec.name, each) for spec in specs for each in choices]
    return setup.replace(lanes=tuple(lanes), vary={})


def _variant(entry: LaneEntry, name: str, values: dict[str, Any]) -> LaneEntry:
    variant = with_lane_keys(entry, values)
    # A lane with no name of its own is already named by its settings.
    if not entry.options.name and all(key in KEYS and KEYS[key].part == "settings" for key in values):
        return variant
    suffix = " ".join(f"{key}={excerpt(str(value), 20)}" for key, value in values.items())
    name = f"{excerpt(name, max(_LONGEST_NAME - len(suffix) - 2, 10))} {suffix}"[:_LONGEST_NAME]
    return replace(variant, options=replace(variant.options, name=name))
