"""Replies that once made the verdict false, in races and in load tests."""

import pytest
from msgspec.structs import replace
from readings import caveats_of, column_of, report_of, sentences_of
from scripted import SENT, failed, header_of, load_of, records_of, reply, run_of, trace_of

from streamrace.common.errors import InputError
from streamrace.providers.events import (
    Audio,
    Cost,
    End,
    Failure,
    Reasoning,
    ServedBy,
    Text,
    TextWasReasoning,
    ToolCall,
    Usage,
    Yielded,
)
from streamrace.providers.request import Message
from streamrace.race.figures.definitions import FIGURES, metric_named
from streamrace.race.metrics.definitions import METRICS
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect
from streamrace.race.plan.workload import Workload
from streamrace.race.records import LaneFinished, RoundBegan
from streamrace.race.results.status_text import yield_in_words
from streamrace.race.results.summary import summarize
from streamrace.race.runs.race_run import RaceRun

WORD = " word"


def words(count, first, gap):
    return reply(first, gap, [WORD] * count)


def ending(reason, *contents, usage=None):
    last = contents[-1][0]
    return [
        *SENT,
        *contents,
        (last, End(reason)),
        *([(last, usage)] if usage else []),
        (last, LaneFinished()),
    ]


def stream(kind, count, first, gap, text=WORD, **fields):
    return [(first + gap * index, kind(text, **fields)) for index in range(count)]


def costing(usd):
    return [*reply(), (1, Cost(usd))]


def measured(field, events):
    return METRICS[field].of(trace_of(events))


def sentence(run):
    return " ".join(sentences_of(run))


def notes(run):
    return " ".join(caveats_of(run))


TERSE_AND_SLOW, AMPLE_AND_QUICK = words(10, 0.28, 0.024), words(80, 0.1, 0.01)


def test_the_same_length_is_the_shortest_answer_that_can_win():
    filtered = ending("filtered", *stream(Text, 2, 0.01, 0.01))
    results = report_of(run_of([TERSE_AND_SLOW, AMPLE_AND_QUICK, filtered])).results
    assert [result.same_length_ms for result in results] == [496, 190, None]


def test_time_spent_thinking_counts_towards_the_same_length_and_its_text_does_not():
    thinker = ending("stop", *stream(Reasoning, 50, 0.1, 0.01), *stream(Text, 20, 0.6, 0.01))
    assert report_of(run_of([thinker, words(10, 0.1, 0.01)])).results[0].same_length_ms == 690


@pytest.mark.parametrize("rounds", [1, 4])
def test_a_lead_from_a_shorter_answer_is_never_called_faster(rounds):
    said = sentence(run_of(*[[TERSE_AND_SLOW, AMPLE_AND_QUICK]] * rounds, names=["terse", "ample"]))
    assert "faster" not in said
    assert said.startswith("terse finished first")
    assert "because it wrote less: 49 characters against 399" in said
    assert "At the same length, ample was 2.6× quicker than terse" in said


def test_a_load_test_says_when_the_leader_wrote_less():
    said = sentence(load_of([[TERSE_AND_SLOW] * 8, [AMPLE_AND_QUICK] * 8], names=["terse", "ample"]))
    assert "terse finished first at 8 at once, because it wrote less" in said
    assert "At the same length, ample was 2.6× quicker than terse." in said


def test_reasoning_is_no_part_of_an_answers_length():
    thinker = ending("stop", *stream(Reasoning, 20, 0.1, 0.01), *stream(Text, 10, 0.3, 0.01))
    assert "Answers differ" not in notes(run_of([thinker, words(10, 0.3, 0.01)]))


def test_content_after_an_end_marker_reopens_the_reply():
    early = [(0.1, Reasoning("Hm.")), (0.101, End())]
    assert measured("total_ms", ending("stop", *early, (1, Text("Blue.")))) == 1000
    assert measured("total_ms", [*SENT, *early, (1, Text("Blue.")), (3, LaneFinished())]) == 1000


def test_a_filtered_reply_keeps_its_status_cannot_win_and_is_named():
    filtered = ending("filtered", *stream(Text, 3, 0.1, 0.01))
    run = run_of([filtered, words(50, 0.2, 0.01)], names=["strict", "open"])
    summary = summarize(run)
    assert (summary.winner, report_of(run).results[0].status) == (1, "ok")
    assert "A content filter or a refusal stopped strict" in notes(run)
    assert summary.tables[0].rows[1].note == "filtered"
    assert load_of([[filtered] * 2]).cells[0].tally.errors == {"filtered": 2}


def test_an_answer_cut_by_the_cap_is_named_in_the_table_and_the_caveats():
    cut = ending("length", *stream(Text, 10, 0.1, 0.01))
    run = run_of([cut, words(10, 0.5, 0.01)], names=["capped", "whole"])
    row = summarize(run).tables[0].rows[0]
    assert (row.place, row.note) == ("1st", ("cut off",))
    assert "The token cap cut off capped." in notes(run)
    load = load_of([[cut] * 3])
    assert "cut off" in summarize(load).tables[0].headings
    assert "The token cap cut off one in 3 requests." in notes(load)


OPEN_THINKER = ending("stop", *stream(Reasoning, 80, 0.1, 0.01), *stream(Text, 10, 0.9, 0.01))
HIDDEN_THINKER = ending("stop", *stream(Text, 10, 0.9, 0.01), usage=Usage(12, 90, reasoning_tokens=80))


@pytest.mark.parametrize("thinker", [OPEN_THINKER, HIDDEN_THINKER], ids=["streamed", "hidden"])
def test_first_answer_is_shown_whenever_a_lane_thought(thinker):
    plain = words(10, 0.9, 0.01)
    for run, heading in (
        (run_of([thinker, plain]), "first answer"),
        (load_of([[thinker], [plain]], names=["a", "b"]), "answer p50"),
    ):
        assert heading in summarize(run).tables[0].headings
        assert "compare first answer" in notes(run)
    assert "first answer" not in summarize(run_of([plain, plain])).tables[0].headings


def test_a_summary_of_reasoning_is_no_part_of_the_speed():
    contents = [*stream(Reasoning, 4, 0.5, 0.1, summary=True), *stream(Text, 101, 1, 0.005)]
    events = ending("stop", *contents, usage=Usage(12, 501, reasoning_tokens=400))
    assert measured("tokens_per_s", events) == pytest.approx(200)


def test_an_answer_is_timed_from_a_closing_tag_that_had_no_opening_one():
    events = ending("stop", (0.1, Text("thought")), (0.5, TextWasReasoning()), (0.6, Text("Blue.")))
    trace = trace_of(events)
    assert (trace.reasoning, trace.text) == ("thought", "Blue.")
    assert (measured("ttft_ms", events), measured("first_answer_ms", events)) == (100, 600)


def test_blank_text_does_not_begin_an_answer():
    events = ending("stop", (0.1, Text("\n\n")), (0.2, Reasoning("Hm.")), (0.7, Text("Blue.")))
    assert measured("first_answer_ms", events) == 700


@pytest.mark.parametrize("text", [" a", " word", " longer"])
def test_a_count_that_the_text_cannot_hold_gives_an_estimated_speed(text):
    (result,) = report_of(
        run_of([ending("stop", *stream(Text, 26, 1, 0.02, text), usage=Usage(9, 526))])
    ).results
    assert (result.tokens_per_s, result.speed_estimated, result.output_tokens) == (50, True, 526)


@pytest.mark.parametrize("gap", [0, 0.00005])
def test_a_first_flush_only_starts_the_clock(gap):
    contents = [*stream(Text, 50, 1, gap), *stream(Text, 15, 1.02 + 49 * gap, 0.02)]
    assert measured("tokens_per_s", ending("stop", *contents, usage=Usage(9, 65))) == pytest.approx(50)


def test_an_undefined_figure_is_left_out_everywhere_and_counted():
    call = ending("tool_call", (0.1, ToolCall(0, "look", "{}")))
    rounds = [[call] if n % 3 == 0 else [reply(0.3 + n / 100, texts=["Yes."])] for n in range(15)]
    run = run_of(*rounds, metric="first_sentence_ms")
    standings, spread = summarize(run).tables
    assert column_of(standings, "first sentence") == column_of(spread, "median") == ["375 ms"]
    assert "a figure for first sentence count towards it: 10 of 15 for lane-0." in notes(run)
    (lane,) = report_of(run).lanes
    assert (lane["failure_rate"], lane["metrics"]["first_sentence_ms"]["count"]) == (0, 10)


@pytest.mark.parametrize("rounds", [1, 3])
def test_zero_is_a_value_that_wins(rounds):
    run = run_of(*[[costing(0.02), costing(0)]] * rounds, metric="cost_usd")
    assert summarize(run).winner == 1
    assert "$0.00 against $20.00 per 1,000 requests" in sentence(run)


def test_a_limit_reads_the_tail_that_it_guards():
    rounds = [[words(150 if n < 6 else 20, 0.1, 0.001)] for n in range(20)]
    (result,) = summarize(run_of(*rounds, workload=Workload(require=("output_tokens.p95<100",)))).rulings
    assert result.status == "fail"
    assert "measured 150 tok" in result.evidence


def test_a_load_test_with_no_answer_is_not_too_close_to_call():
    run = load_of([[failed(Failure("no"))] * 2] * 2, names=["a", "b"])
    assert sentence(run).startswith("No winner: no lane finished with an answer")


@pytest.mark.parametrize(
    ("served", "named"), [("m", False), ("m-2026-08-07", False), ("maker/M:latest", False), ("m-mini", True)]
)
def test_another_model_is_named_but_not_a_dated_name(served, named):
    events = [*SENT, (0.05, ServedBy(served)), *reply()[len(SENT) :]]
    assert report_of(run_of([events])).results[0].served_model == served
    for run in (run_of([events]), load_of([[events]])):
        assert (f"answered by {served}, not by the model" in notes(run)) == named


def test_an_answer_that_was_cut_off_is_not_called_whole():
    said = sentence(run_of([failed(Failure("no")), ending("length", *stream(Text, 3, 0.1, 0.01))]))
    assert said == "lane-1 gave the only answer, in one sample: cut off after 120 ms."


def test_a_lane_that_finished_last_is_not_said_to_have_finished_first():
    said = sentence(run_of([TERSE_AND_SLOW, AMPLE_AND_QUICK], metric="same_length_ms"))
    assert said.startswith("lane-1 got to the same length first, in one sample")


def test_cases_that_were_asked_unequally_often_are_pointed_out():
    def said(*asked):
        turns = (CaseTurn((Message("user", text),), Expect(contains=(text,))) for text in ("word", "other"))
        run = RaceRun(header_of(["a"], cases=Cases(tuple(Case((turn,)) for turn in turns))))
        for each in records_of(*[[reply()]] * len(asked)):
            is_start = type(each.event) is RoundBegan
            run.apply(
                replace(each, event=RoundBegan(len(asked), case=asked[each.round - 1])) if is_start else each
            )
        return notes(run)

    assert "Cases were asked from 1 to 2 times each" in said(0, 1, 0)
    assert "Cases were asked" not in said(0, 1, 0, 1)


def test_a_figure_of_a_whole_lane_is_refused_as_a_metric_with_what_to_use():
    with pytest.raises(InputError, match=r"only --require takes it\. Use cost_usd"):
        metric_named("cost_per_right_usd")
    with pytest.raises(InputError, match="only --require takes it"):
        metric_named("failure_rate")


def test_a_stall_in_one_reply_of_four_does_not_show_as_none():
    def spoken(second_at):
        sound = Audio(b"\x00\x40\x00\xc0" * 4000, 16000)
        return ending("stop", (0.1, sound), (second_at, sound))

    (cell,) = run_of(*([spoken(at)] for at in (0.2, 0.2, 0.2, 0.9))).cells
    assert (FIGURES["stalls"].of(cell), FIGURES["stalls"].shown(cell)) == (0, "1/4")


def test_a_lane_that_was_already_silent_has_no_time_to_yield():
    trace = trace_of([*SENT, (1, Yielded(True, 0))])
    assert (METRICS["yield_ms"].of(trace), yield_in_words(trace)) == (None, "yielded in a pause")


def test_one_users_speed_is_not_headed_as_the_whole_steps():
    headings = summarize(load_of([[reply()] * 40], goodput=("tokens_per_s>10",))).tables[0].headings
    assert [each for each in headings if "tok/s" in each] == ["user tok/s p95", "tok/s"]
