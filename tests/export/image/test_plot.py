"""The SVG drawer of plots."""

import random
import re

import pytest
from decisions import load_run, sweep_run
from saved_runs import read_run

from streamrace.export.image.plot import drawn
from streamrace.race.results.plot import Axis, Limit, Plot, Series
from streamrace.race.results.summary import summarize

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


def test_lines_that_run_together_take_turns():
    series = [Series(lane, [(1, 100), (2, 100), (4, end)]) for lane, end in enumerate((10, 50, 90))]
    picture = drawn(Plot("", Axis(levels={1: "1", 2: "2", 4: "4"}), Axis("ms"), series), "abc", 200, 400)
    dashes = re.findall(r'ink-(\d)" stroke-dasharray="9 (\d+)" stroke-dashoffset="(-?\d+)"', picture)
    assert sorted(dashes, key=lambda each: each[1] == "0") == [
        ("0", "18", "0"),
        ("1", "18", "-9"),
        ("2", "18", "-18"),
        *((n, "0", "0") for n in "012"),
    ]


def test_plots_of_a_load_test_and_a_sweep_draw_their_limits(tmp_path):
    second = Limit(1000, is_ceiling=True, label="limit 1.00 s")
    goodput = ("ttft_ms<1000", "total_ms<900000")
    plots = summarize(read_run(load_run(tmp_path / "load.jsonl", goodput=goodput, levels=(8, 20, 40)))).plots
    assert {each.title: each.limit for each in plots if each.limit} == {
        "Requests within limits": Limit(0.95, label="95% needed"),
        "Median first token": second,
        "First token p95": second,
    }
    assert re.search(r'y1="10" y2="10" class="limit"', drawn(plots[0], "abc", 200))
    assert summarize(read_run(sweep_run(tmp_path / "sweep.jsonl"))).curves[0].limit == second
