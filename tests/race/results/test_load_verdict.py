import pytest
from scripted import failed, header_of, load_of, reply

from streamrace.providers.events import Facts, Failure, Responded
from streamrace.race.plan.load_shape import LoadShape
from streamrace.race.records import Record, RequestDue, StepBegan, WorkerLost
from streamrace.race.results.load import caveats as load_caveats
from streamrace.race.results.load import verdict as load_verdict
from streamrace.race.results.tables import steps_table
from streamrace.race.runs.load_run import LoadRun


def swept(*steps, **shape):
    return load_of(*([requests] for requests in steps), **shape)


def taking(seconds):
    return reply(first=seconds, gap=0)


def test_the_knee_is_where_a_server_fills_up():
    # Four are served at a time, each in a second.
    run = swept(*([taking(1 + n // 4) for n in range(level)] for level in (1, 2, 4, 8, 16)))
    assert [o.per_s(o.stats.ok) for o in run.lane_steps(0)] == [1, 2, 4, 4, 4]
    assert load_verdict.knee(run, 0).index == 2
    assert "its knee is near 4 at once (between 2 and 8)." in load_verdict.sentences(run)[0]
    assert [row.cells[0].text for row in steps_table(run).rows][1:3] == ["2 at once", "◆ 4 at once"]


def test_a_server_that_is_full_at_the_first_step_has_its_knee_below_the_second():
    run = swept(*([taking(1 + n // 2) for n in range(level)] for level in (4, 16)))
    assert "its knee is near 4 at once (below 16)." in load_verdict.sentences(run)[0]


def test_a_server_that_keeps_up_has_no_knee():
    assert load_verdict.knee(swept(*([taking(1)] * level for level in (1, 4, 16))), 0) is None


def test_goodput_errors_and_utilization():
    refused = [*failed(Failure("Slow down."))[:3], (0.01, Responded(429)), *failed(Failure("Slow down."))[3:]]
    busy = [(0, Facts({"utilization_percent": 80.0})), *taking(0.1)]
    run = swept([busy, taking(0.2), taking(2), refused], goodput=("ttft_ms<500",))
    (outcome,) = run.lane_steps(0)
    assert outcome.stats.errors == {"429": 1}
    assert outcome.stats.throttled == 1
    assert outcome.utilization_percent == 80
    assert outcome.per_s(outcome.stats.good) == pytest.approx(1)
    assert outcome.per_s(outcome.stats.output_tokens) == pytest.approx(15)
    assert not load_verdict.completed(run)


def test_a_lost_worker_fails_only_its_own_open_requests():
    run = LoadRun(header_of(["one"], load=LoadShape(by="concurrency", steps=(2,))))
    run.apply(Record(0, 0, None, StepBegan((2,))))
    for worker in (0, 1):
        run.apply(Record(0, worker + 1, 0, RequestDue(worker)))
    run.apply(Record(0.5, 0, None, WorkerLost(1, "it died")))
    for at, event in taking(1):
        run.apply(Record(at, 1, 0, event))
    assert run.steps[0].lane_stats[0].ok == 1
    assert run.steps[0].lane_stats[0].errors == {"worker lost": 1}
    assert run.open == {}
    assert "Worker 2 was lost (it died)" in load_caveats.caveats(run)[0]


def test_a_machine_too_slow_to_keep_requests_open_says_so():
    def after(held_s, first=0.3):
        return load_of([[[(at + held_s, event) for at, event in reply(first, gap=0)]] * 4])

    assert not any(run.lane_steps(0)[0].limited for run in (after(0.02), after(0.001, first=0.001)))
    assert "At 4 at once the test was limited by this machine" in load_verdict.sentences(after(0.1))[-1]
