from msgspec.structs import replace
from readings import caveats_of, report_of, sentences_of
from saved_runs import written
from scripted import failed, header_of, load_of, reply

from streamrace import open_run
from streamrace.providers.events import Facts, Failure, Ready, Responded
from streamrace.providers.lane import Conditions
from streamrace.providers.spec import LaneEntry, LaneSpec
from streamrace.race.plan.load_shape import LoadShape
from streamrace.race.records import Record, RequestDue, RunEnded, StepBegan, StepEnded, WorkerLost
from streamrace.race.results.summary import summarize
from streamrace.race.results.tables import steps_table
from streamrace.race.runs.load_run import LoadRun


def swept(*steps, **shape):
    return load_of(*([requests] for requests in steps), **shape)


def taking(seconds):
    return reply(first=seconds, gap=0)


def test_the_knee_is_where_a_server_fills_up():
    # Four are served at a time, each in a second.
    run = swept(*([taking(1 + n // 4) for n in range(level)] for level in (1, 2, 4, 8, 16)))
    assert [each["requests_per_s"] for each in report_of(run).steps] == [1, 2, 4, 4, 4]
    assert run.knees == {run.cells[2]}
    assert "its knee is near 4 at once (between 2 and 8)." in sentences_of(run)[0]
    assert [row.label for row in steps_table(run).rows][1:3] == ["2 at once", "◆ 4 at once"]


def test_a_server_that_is_full_at_the_first_step_has_its_knee_below_the_second():
    run = swept(*([taking(1 + n // 2) for n in range(level)] for level in (4, 16)))
    assert "grows faster than throughput from the lightest step, 4 at once." in sentences_of(run)[0]


def test_a_pick_at_the_heaviest_step_names_the_lane_that_leads_at_lighter_ones():
    def verdict(*times):
        steps = (
            [[taking(each + n / 1000) for n in range(level)] for each in (seconds, 1)]
            for level, seconds in zip((20, 30, 40), times, strict=True)
        )
        return report_of(load_of(*steps, names=("a", "b"))).summary

    assert verdict(0.5, 0.5, 2).startswith("Pick b")
    assert "a leads at 2 lighter steps, up to 30 at once." in verdict(0.5, 0.5, 2)
    assert "a leads at 20 at once." in verdict(0.5, 1, 2)
    assert "leads" not in verdict(1, 2, 2)


def test_a_server_that_keeps_up_has_no_knee():
    assert not swept(*([taking(1)] * level for level in (1, 4, 16))).knees


def test_goodput_errors_and_utilization():
    refused = [*failed(Failure("Slow down."))[:3], (0.01, Responded(429)), *failed(Failure("Slow down."))[3:]]
    busy = [(0, Facts({"utilization_percent": 80.0})), *taking(0.1)]
    run = swept([busy, taking(0.2), taking(2), refused], goodput=("ttft_ms<500",))
    (step,) = report_of(run).steps
    assert step["errors"] == {"429": 1}
    assert step["throttled"] == 1
    assert step["utilization_percent"] == 80
    assert step["good_requests_per_s"] == 1
    assert step["output_tokens_per_s"] == 15
    assert not run.completed


def test_a_lost_worker_fails_only_its_own_open_requests():
    run = LoadRun(header_of(["one"], load=LoadShape(by="concurrency", steps=(2,))))
    run.apply(Record(0, 0, None, StepBegan((2,))))
    for worker in (0, 1):
        run.apply(Record(0, worker + 1, 0, RequestDue(worker)))
    run.apply(Record(0.5, 0, None, WorkerLost(1, "it died")))
    for at, event in taking(1):
        run.apply(Record(at, 1, 0, event))
    assert run.cells[0].tally.answered == 1
    assert run.cells[0].tally.errors == {"worker lost": 1}
    assert run.open == {}
    assert "Worker 2 was lost (it died)" in caveats_of(run)[0]


def test_two_local_lanes_say_in_each_result_how_they_ran_and_that_they_shared_a_machine(tmp_path):
    lanes = tuple(LaneSpec(entry=LaneEntry(f"local:{n}"), name=n, provider="local", model=n) for n in "ab")
    requests = [
        Record(at, 1, lane, Ready("cpu int8", "cpu") if isinstance(event, Ready) else event)
        for at, event in [(0, RequestDue()), *reply()]
        for lane in (0, 1)
    ]
    records = [Record(0, 0, None, StepBegan((1, 1))), *requests, Record(1, 0, None, StepEnded())]
    for solo in (False, True):
        fields = {"load": LoadShape(by="concurrency", steps=(1,)), "conditions": Conditions(solo=solo)}
        header = replace(header_of("ab", **fields), lanes=lanes)
        report = open_run(written(tmp_path / "run.jsonl", header, [*records, Record(1, 0, None, RunEnded())]))
        assert [(each.label, each.shared_device) for each in report.results] == [("cpu int8", not solo)] * 2
        assert any("shared one machine" in each for each in report.caveats) != solo


def test_a_machine_too_slow_to_keep_requests_open_says_so():
    def after(held_s, first=0.3):
        return load_of([[[(at + held_s, event) for at, event in reply(first, gap=0)]] * 4])

    assert not any(run.cells[0].limited for run in (after(0.02), after(0.001, first=0.001)))
    assert "At 4 at once the test was limited by this machine" in sentences_of(after(0.1))[-1]


def test_a_lane_that_is_refused_at_once_does_not_blame_this_machine_or_void_the_step():
    refused = [(at + 0.02, event) for at, event in failed(Failure("The key was refused."), at=0.003)]
    run = load_of([[taking(0.2)] * 8, [taking(0.9)] * 8, [refused] * 8], names=["quick", "slow", "locked"])
    assert not any(cell.limited for cell in run.cells)
    assert report_of(run).winner == "quick"
    assert [row.out for row in summarize(run).scoreboard.rows] == [False, False, True]
