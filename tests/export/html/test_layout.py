"""No text overlaps, is clipped or is too faint, in any kind of page or card."""

from pathlib import Path

import pytest
from decisions import LANES, load_run, support_run, sweep_run
from saved_runs import exported, saved
from scripted import failed, reply

from streamrace import compare
from streamrace.providers.events import Failure

pytestmark = pytest.mark.slow

FAULTS = (Path(__file__).parents[2] / "support/drivers/text_faults.js").read_text("utf-8")
NAMES = [name for name, *_ in LANES]
RUNS = {
    "cases": support_run,
    "eight lanes": lambda path: support_run(path, lanes=8),
    "race": lambda path: saved(
        path, [reply(), reply(), reply(first=2), failed(Failure("No."))], names=NAMES[4:], prompt="Why? " * 90
    ),
    "rounds": lambda path: saved(path, *[[reply(), reply(first=0.3)]] * 6, names=NAMES[4:6]),
    "capacity": load_run,
    "load": lambda path: load_run(path, goodput=()),
    "sweep": sweep_run,
}
COMPARISONS = {
    "cases compared": (support_run, lambda path: support_run(path, names=NAMES[3::-1])),
    "loads compared": (load_run, lambda path: load_run(path, slowness=2)),
}


def export_of(kind, folder, suffix, **options):
    if kind in RUNS:
        return exported(RUNS[kind](folder / "run.jsonl"), suffix, **options)
    runs = (make(folder / f"{n}.jsonl") for n, make in enumerate(COMPARISONS[kind]))
    return compare(*runs).export(folder / f"out{suffix}")


@pytest.mark.parametrize("kind", RUNS | COMPARISONS)
def test_a_page_reads_at_every_width(visit, tmp_path, kind):
    page, faults = visit(export_of(kind, tmp_path, ".html")), {}
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    for place in ["", *["round-4"] * (kind in ("cases", "eight lanes"))]:
        page.evaluate("(place) => (location.hash = place)", place)
        page.wait_for_selector(f"#{place} .pane" if place else "h1")
        for width, scheme in ((320, "light"), (390, "dark"), (844, "light"), (1280, "dark"), (1280, "light")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            faults |= dict.fromkeys(page.evaluate(FAULTS), f"{width} {scheme} {place}")
    assert not faults


@pytest.mark.parametrize("kind", RUNS | COMPARISONS)
def test_a_card_reads(visit, tmp_path, kind):
    page = visit(export_of(kind, tmp_path, ".svg", **({"card": True} if kind in RUNS else {})))
    page.evaluate("document.fonts.ready")
    assert not page.evaluate(FAULTS)


def test_the_check_finds_each_kind_of_fault(visit, tmp_path):
    (path := tmp_path / "bad.html").write_text(
        "<p>under<b style='margin-left:-30px'>over</b><p style='width:30px;overflow:hidden'>overflowing"
        "<p style='width:9px;overflow-wrap:anywhere'>narrow<p style='color:#aaa'>pale"
    )
    found = visit(path).evaluate(FAULTS)
    assert found == ["overlap: over | under", "clipped: overflowing", "squeezed: narrow", "faint: pale"]
