"""Every output prints the same summary, and takes what it says of a metric from that metric's row."""

import html
import re

import pytest
import scenes
from dashboard import plain
from decisions import support_run
from msgspec.structs import replace
from readings import column_of, report_of, sentences_of
from saved_runs import exported, saved
from scripted import failed, load_of, reply, run_of

from streamrace.cli.output.results import print_details
from streamrace.export.options import ExportOptions
from streamrace.export.privacy import redacted
from streamrace.export.write import export_run
from streamrace.providers.events import Cost, Failure
from streamrace.providers.request import Message
from streamrace.race.figures.definitions import FIGURES
from streamrace.race.figures.figure import Figure, summing_up
from streamrace.race.metrics.definitions import METRICS
from streamrace.race.metrics.metric import Metric, Priority
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect
from streamrace.race.plan.workload import Workload
from streamrace.race.results.compare.gates import parse_gate
from streamrace.race.results.compare.runs import compare_runs
from streamrace.race.results.compare.summary import summarize_changes
from streamrace.race.results.summary import summarize
from streamrace.race.results.tables import steps_table
from streamrace.race.runs.playback import Playback
from streamrace.render.race_frame import RaceFrame
from streamrace.render.view import View, ViewOptions


def words(text):
    """A headline ends with no punctuation, and the rest of its sentence begins with a capital."""
    return " ".join(re.sub(r"[.,:;](?=\s|$)", " ", text.replace("`", "")).lower().split())


@pytest.mark.parametrize("name", ["format-1", "format-1-presented", "format-1-load", "format-1-cluster"])
def test_the_terminal_markdown_and_the_page_say_all_that_the_summary_says(
    name, request, tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("COLUMNS", "300")  # A narrow terminal leaves off the last columns of a load test.
    playback = Playback.open(request.config.rootpath / "tests" / "released" / f"{name}.jsonl")
    summary = summarize(playback.final)
    said = [summary.text(each.sentence) for each in (*summary.findings, *summary.rulings)]
    said += [each.text for table in summary.tables for row in table.rows for each in row.entries]
    print_details(playback.final)
    for suffix in ("md", "html"):
        export_run(playback, tmp_path / f"out.{suffix}", ExportOptions())
    page = html.unescape(
        re.sub(r"<[^>]*>", " ", re.sub("</?bdi[^>]*>", "", (tmp_path / "out.html").read_text()))
    )
    for output in (capsys.readouterr().out, (tmp_path / "out.md").read_text(), page):
        assert [text for text in said if words(text) not in words(output)] == []


@pytest.fixture
def patience(monkeypatch):
    """A time of which more is better, which its unit would never suggest."""
    metric = Metric(
        "patience_ms",
        "patience shown",
        "ms",
        METRICS["ttft_ms"].of,
        "How long it waited",
        better="higher",
        comparative="calmer",
        headings=("calmness", "calm"),
        priority=Priority.HIGH,
    )
    monkeypatch.setitem(METRICS, metric.field, metric)
    monkeypatch.setitem(FIGURES, metric.field, summing_up(metric))
    return metric


def test_a_new_metric_decides_in_its_own_direction_and_words(patience):
    run = run_of([reply(0.1), reply(0.3)], metric="patience_ms")
    assert sentences_of(run) == [
        "lane-1 came first, in one sample: 3.0× calmer than lane-0 on patience shown."
    ]


def test_a_new_metric_gets_a_column_by_its_priority(patience, tmp_path):
    lanes = [reply(0.1), reply(0.3)]
    run, run_file = run_of(lanes), saved(tmp_path / "run.jsonl", lanes)
    view = View(run, run.last_at, ViewOptions())
    lines, in_colour_of_b = RaceFrame().draw(view, 240, 50), view.styles(view.lanes[1].colour, bold=True)
    assert "calmness" in plain(lines)
    best = [part.text.strip() for line in lines for part in line if part.style == in_colour_of_b]
    assert "300 ms" in best
    assert "| calmness |" in exported(run_file, ".md").read_text()
    assert ">calmness</th>" in exported(run_file, ".html").read_text()


def test_a_new_metric_is_compared_in_its_own_direction(patience):
    before, after = (run_of(*[[reply(first)]] * 3) for first in (0.1, 0.3))
    changes = compare_runs(before, after).lanes[0].changes
    assert changes["patience_ms"].finding == "better"
    assert changes["ttft_ms"].finding == "worse"


def test_a_new_figure_for_a_lane_is_one_row(monkeypatch, tmp_path, capsys):
    row = Figure("wordiness", "wordiness", "count", lambda cell: cell.tally.characters, better="lower")
    monkeypatch.setitem(FIGURES, row.key, row)
    lanes, limit = [reply(texts=["a" * 123]), reply(texts=["a" * 456])], Workload(require=("wordiness<200",))
    run, run_file = run_of(lanes, workload=limit), saved(tmp_path / "run.jsonl", lanes)

    assert [(each["wordiness"], each["requirements"]) for each in report_of(run).lanes] == [
        (123, {"wordiness<200": "pass"}),
        (456, {"wordiness<200": "fail"}),
    ]
    assert report_of(load_of([lanes])).steps[0]["wordiness"] == 579
    assert column_of(steps_table(load_of([lanes])), "wordiness") == ["579"]
    print_details(run)
    frame = plain(RaceFrame().draw(View(run, run.last_at, ViewOptions()), 240, 50))
    for text in (
        capsys.readouterr().out,
        frame,
        *(exported(run_file, s).read_text() for s in (".md", ".html")),
    ):
        assert "wordiness" in text
        assert "456" in text
    changes = compare_runs(run_of(lanes[:1]), run_of(lanes[1:]), [parse_gate("wordiness:50%")])
    assert changes.regressions[0].startswith("lane-0: wordiness went from 123 to 456")


def test_a_load_table_shows_the_metric_that_decides(patience):
    run = scenes.load_sweep([1, 2], [1])
    run.metric = patience
    assert "calm p50" in steps_table(run).headings


@pytest.mark.parametrize("expect", [None, Expect(contains=("a",))])
def test_a_verdict_on_a_log_with_no_checks_says_that_a_wrong_lane_can_win(expect):
    turn = CaseTurn((Message("user", "Why?"),), expect, reference=Message("assistant", "So."))
    headline = sentences_of(run_of([reply(), reply(first=2)], cases=Cases((Case((turn,)),))))[0]
    assert ("No answer was checked" in headline) == (expect is None)


def test_a_race_on_cost_spreads_the_cost_of_a_thousand_requests():
    run = run_of(*[[[*reply(), (0.2, Cost(0.0000026))]]] * 3, metric="cost_usd")
    standings, spread = summarize(run).tables
    assert {"cost", "per 1,000"}.intersection(standings.headings) == {"per 1,000"}
    assert (spread.title, column_of(spread, "median")) == ("spread of cost of 1,000 requests", ["$0.0026"])


def bars_of(run):
    return summarize(run).method.facts.get("Cannot win")


def test_the_method_states_the_rule_that_bars_a_lane():
    yes, no, down = reply(texts=["yes"]), reply(texts=["no"]), failed(Failure("no"))
    checked = Workload(expect=Expect(contains=("yes",)))
    assert bars_of(run_of(*[[yes, yes]] * 3, workload=checked)) is None
    assert bars_of(run_of([yes, no], workload=checked)) == "a lane that has no right answer"
    assert bars_of(run_of([yes, yes], *[[yes, no]] * 12, workload=checked)) == (
        "a lane that is right less often than another, beyond chance, on the cases where the two differ"
    )
    assert bars_of(run_of(*[[yes, yes], [yes, down], [yes, yes]] * 12)) == (
        "a lane that fails more often than another, beyond chance"
    )
    assert bars_of(run_of([yes, down])) == "a lane that fails in half of its requests or more"
    limited = replace(checked, require=("ttft_ms<500", "pass_rate>90%"))
    assert bars_of(run_of(*[[yes, no, reply(1, texts=["yes"])]] * 3, workload=limited)) == (
        "a lane that misses a limit (median first token under 500 ms); "
        "a lane that misses a limit (over 90% right)"
    )


def test_cases_are_still_called_cases_without_their_text(tmp_path):
    playback = Playback.open(support_run(tmp_path / "run.jsonl", lanes=2, cases=3))
    assert summarize(redacted(playback).final).subject == "2 lanes on 3 cases"


def test_a_comparisons_scoreboard_marks_the_lane_that_got_worse():
    before, after = (run_of(*[list(map(reply, each))] * 3) for each in ([0.2] * 3, [0.2, 0.6, 0.05]))
    summary = summarize_changes(compare_runs(before, after), before, after)
    marks = [(row.tone, summary.text(row.standing)) for row in summary.scoreboard.rows]
    assert marks[::2] == [("", "")] * 3
    assert marks[1::2] == [("", ""), ("worse", "got worse"), ("better", "got better")]
