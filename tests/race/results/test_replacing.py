"""What is said and marked when one lane might replace another."""

import pytest
from readings import caveats_of, report_of
from scripted import header_of, records_of, reply, run_of

from streamrace.providers.events import End
from streamrace.providers.request import Message
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect
from streamrace.race.records import Judged, Record
from streamrace.race.results.summary import summarize
from streamrace.race.runs.race_run import RaceRun
from streamrace.race.runs.run_file import fold

YES = Expect(contains=("yes",))


def cases(*expects):
    return Cases(tuple(Case((CaseTurn((Message("user", f"Q{n}"),), e),)) for n, e in enumerate(expects)))


def rounds(old, new, count):
    def answer(seconds, right):
        return reply(first=seconds, texts=["yes" if right else "not"])

    return [[answer(0.6, n < old), answer(0.3, n < new)] for n in range(count)]


def raced(*each, **fields):
    fields |= {"cases": cases(*[YES] * len(each)), "against": 0}
    return run_of(*each, names=["old", "new"], case_per_round=True, **fields)


def marks(run):
    summary = summarize(run)
    rows = [[(row.place, row.out) for row in each.rows] for each in (summary.scoreboard, summary.tables[0])]
    assert rows[0] == rows[1]
    return summary.winner, rows[0]


def test_a_lane_as_right_as_a_reference_that_misses_the_bar_is_not_marked_as_beaten():
    run = raced(*rounds(7, 7, 10))
    assert report_of(run).summary == (
        "new is no less often right than old, but misses the bar of 90%: right in 7 of 10 turns, "
        "2.0× sooner. old itself is under 90% too, with 7 of 10 right. "
        "To lower the bar, use --require 'pass_rate>=70%'."
    )
    assert marks(run) == (None, [("?", False), ("?", False)])


def test_a_lane_that_is_less_often_right_is_out_by_a_bar_that_is_named():
    run = raced(*rounds(10, 4, 10))
    said = "new cannot replace old: wrong in 6 of 10 turns, so it misses the bar of 90%."
    assert report_of(run).summary.startswith(said)
    assert marks(run) == (0, [("1st", False), ("", True)])


def test_too_few_cases_mark_no_winner_and_promise_no_pass():
    run = raced(*rounds(12, 9, 12))
    assert "about 20 cases would show that it misses the bar of 90%." in report_of(run).summary
    assert marks(run) == (None, [("?", False), ("?", False)])


def test_answers_that_were_cut_off_are_not_called_wrong():
    cut = [(at, End("length") if type(e) is End else e) for at, e in reply(texts=["well"])]
    run = raced(*([old, cut] for old, _ in rounds(10, 0, 10)))
    assert "not right in 10 of 10 turns (10 cut off)" in report_of(run).summary


def test_scores_out_of_different_totals_are_set_side_by_side():
    judge = header_of(["judge"]).lanes[0]
    header = header_of(["old", "new"], cases=cases(*[YES] * 10, None, None), against=0, judge=judge)
    *records, end = records_of(*rounds(7, 7, 12), case_per_round=True)
    passes = [Record(end.at, n, 1, Judged(passed=True, reason="")) for n in (*range(1, 8), 11, 12)]
    said = report_of(fold(RaceRun(header), [*records, *passes, end])).summary
    assert "right in 9 of 12 turns" in said
    assert (
        "old itself is under 90% too, with 7 of 10 right. The judge does not mark old, and in the 10 turns "
        "checked in both, new has 7 right." in said
    )


@pytest.mark.parametrize("count", [1, 10])
def test_ranking_by_cost_with_no_price_asks_for_one(count):
    said = " ".join(caveats_of(raced(*rounds(10, 10, count), metric="cost_usd")))
    assert "No price is known for any lane" in said
    assert "Only the rounds" not in said
