"""The SVG drawer of plots."""

import random
import re

import pytest

from streamrace.export.image.plot import drawn
from streamrace.race.results.plot import Axis, Plot, Series

LABEL = re.compile(
    r'<svg x="100[.0]*%" y="([\d.]+)".*?translate\(20 (-?[\d.]+)\).*?>([A-D])</text>', re.DOTALL
)


@pytest.mark.parametrize("seed", range(20))
def test_the_labels_of_lines_that_end_close_together_keep_their_order(seed):
    dice = random.Random(seed)
    ends = dict(
        zip("ABCD", dice.sample(range(start := dice.choice([1, 40, 88]), start + 12), 4), strict=True)
    )
    series = [Series(lane, [(1, 100), (2, end)]) for lane, end in enumerate(ends.values())]
    picture = drawn(Plot("", Axis(levels={1: "1", 2: "2"}), Axis("ms"), series), "abcd", 200, 400)
    heights = {letter: float(y) + float(lift) for y, lift, letter in LABEL.findall(picture)}
    assert sorted(heights, key=heights.get) == sorted(ends, key=ends.get, reverse=True)
