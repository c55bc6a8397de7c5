"""Every output of a run names the same outcome, winner and figures as its JSON."""

import html
import json
import re

import pytest
from dashboard import plain
from random_runs import random_run
from saved_runs import exported

import streamrace
from streamrace.cli.output.results import print_brief, print_details
from streamrace.common.text import figure
from streamrace.race.figures.definitions import figure_for
from streamrace.race.results.summary import summarize
from streamrace.race.runs.playback import Playback
from streamrace.render.load_frame import draw_load
from streamrace.render.palette import DARK
from streamrace.render.race_frame import RaceFrame
from streamrace.render.view import View, ViewOptions, styles_of


def words(text):
    return f" {' '.join(re.sub(r'[`*|│]|[.,:;](?![0-9])', ' ', text).lower().split())} "


def without_tags(markup):
    markup = re.sub(r"<(style|script|title)\b.*?</\1>|</?(bdi|tspan)\b[^>]*>", "", markup, flags=re.DOTALL)
    return html.unescape(re.sub(r"<[^>]*>", " ", markup))


def screen_of(run):
    if run.header.load:
        return plain(draw_load(styles_of(DARK), run, run.last_at, 300, 60, grow=True))
    return plain(RaceFrame().draw(View(run, run.last_at, ViewOptions()), 300, 60))


def deciding_figures(report, run):
    """Each lane's deciding figure as the JSON has it, where the run has one for a lane."""
    if run.stepped_by:
        return []
    shown = figure_for(run.metric)
    values = (
        lane.get(shown.key) or lane["metrics"].get(shown.key, {}).get("median") for lane in report.lanes
    )
    return [figure(value, shown.unit) for value in values if value]


@pytest.mark.parametrize("seed", range(24))
def test_every_output_agrees(seed, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    path = random_run(tmp_path / "run.jsonl", seed)
    report, run = streamrace.open_run(path), Playback.open(path).final
    summary, outputs = summarize(run), {"screen": screen_of(run)}
    for show in (print_brief, print_details):
        show(run)
        outputs[show.__name__] = capsys.readouterr().out
    outputs |= {
        "markdown": exported(path, ".md").read_text("utf-8"),
        "page": without_tags(page := exported(path, ".html").read_text("utf-8")),
        "card": without_tags(exported(path, ".svg", card=True).read_text("utf-8")),
        "notebook": without_tags(report._repr_html_()),
    }

    claim = summary.text(summary.findings[0].claim)
    assert report.summary.startswith(claim)
    for name, text in outputs.items():
        for said in (claim, *deciding_figures(report, run)):
            assert words(said) in words(text.replace("~", "")), name

    marked = [report.winner] if report.winner and len(run.names) > 1 else []
    assert re.findall(r"✓  [A-D] (\w+)", outputs["print_brief"]) == marked
    assert re.findall(r'class="entry pick".*?<bdi>(\w+)', page, flags=re.DOTALL) == marked
    for entry in (each for row in summary.scoreboard.narrowed(2).rows for each in row.entries):
        for name in ("print_brief", "page", *([] if summary.headline_plot else ["card"])):
            assert words(entry.text) in words(outputs[name]), name

    shared = json.loads(exported(path, ".json", numbers_only=True).read_text("utf-8"))
    assert (shared["verdict"]["winner"], shared["verdict"]["summary"]) == (report.winner, report.summary)
    assert summary.passed == report.passed
