import pytest
from readings import report_of
from scripted import failed, reply, run_of

from streamrace import InputError
from streamrace.providers.events import Failure
from streamrace.race.figures.cell import At, Cell
from streamrace.race.figures.definitions import parse_figure
from streamrace.race.figures.requirements import parse_requirement
from streamrace.race.figures.sample import FAILED, Sample
from streamrace.race.figures.tally import Tally
from streamrace.race.metrics.definitions import METRICS, as_waited


def sample(values, failures=0, metric="ttft_ms"):
    return Sample(values, failures, METRICS[metric].better == "higher")


def cell(values, failures=0):
    """Every metric has these values."""
    tally = Tally()
    tally.values, tally.errors["500"] = (
        dict.fromkeys([*METRICS.values(), *map(as_waited, METRICS.values())], values),
        failures,
    )
    return Cell(0, At(), tally)


@pytest.mark.parametrize(
    ("count", "shown"),
    [
        (1, ["median", "mean"]),
        (9, ["median", "mean"]),
        (10, ["median", "mean", "p90"]),
        (99, ["median", "mean", "p90", "p95"]),
        (100, ["median", "mean", "p90", "p95", "p99"]),
    ],
)
def test_no_percentile_is_shown_that_the_sample_cannot_support(count, shown):
    names = ("median", "mean", "p90", "p95", "p99")
    assert [name for name in names if sample(range(count)).statistic(name) is not None] == shown


def test_failures_are_not_hidden_from_percentiles():
    mixed = sample(range(1, 91), failures=10)
    assert mixed.statistic("p50") == 50.5
    assert mixed.statistic("p90") == 90
    assert mixed.statistic("p95") == FAILED
    run = run_of(*[[reply()]] * 90, *[[failed(Failure("no"))]] * 10)
    assert report_of(run).lanes[0]["metrics"]["ttft_ms"]["on_failures"] == ["p95", "p99"]
    assert parse_figure("ttft_ms.p95").shown(run.cells[0]) == "failed"


def test_the_tail_of_a_speed_is_its_slow_end():
    assert sample(range(1, 101), metric="tokens_per_s").statistic("p95") == 6


@pytest.mark.parametrize(
    ("limit", "values", "failures", "ruling"),
    [
        ("ttft_ms.p95<500", [100] * 20, 0, "pass"),
        ("ttft_ms.p95<500", [100] * 19, 0, "undecided"),
        ("ttft_ms.p95<500", [100] * 19 + [600], 0, "undecided"),
        ("ttft_ms.p95<500", [100] * 15 + [600] * 5, 0, "fail"),
        ("ttft_ms.p95<500", [100] * 15, 5, "fail"),
        ("ttft_ms.p95<500", [100] * 198 + [600] * 2, 0, "pass"),
        ("TTFT_ms < 500", [100] * 3, 0, "pass"),
        ("ttft_ms<500", [100], 0, "undecided"),
        ("ttft_ms<500", [600] * 3, 0, "fail"),
        ("ttft_ms.mean<500", [100, 110, 120], 0, "pass"),
        ("ttft_ms.mean<500", [100, 480, 900], 0, "undecided"),
        ("tokens_per_s>40", [50] * 5, 0, "pass"),
        ("tokens_per_s>40", [30] * 5, 0, "fail"),
        ("failure_rate<5%", [1] * 20, 0, "pass"),
        ("failure_rate<5%", [1] * 5, 0, "undecided"),
        ("failure_rate<5%", [1] * 10, 10, "fail"),
    ],
)
def test_rulings(limit, values, failures, ruling):
    assert parse_requirement(limit).status(cell(values, failures)) == ruling


@pytest.mark.parametrize(
    ("limit", "values", "failures", "words"),
    [
        ("ttft_ms.p95<500", [100] * 15 + [600] * 5, 0, "measured 600 ms"),
        ("ttft_ms.p95<500", [100] * 5, 0, "needs 20 rounds"),
        ("ttft_ms<500", [100], 0, "measured 100 ms; needs 3 rounds"),
        ("ttft_ms.mean<500", [100, 480, 920], 0, "measured 500 ms; within noise, so needs more rounds"),
        ("ttft_ms.p95<500", [100] * 15, 5, "5 failures in 20"),
        ("failure_rate<5%", [1] * 10, 0, "0 of 10 failed; needs 20 rounds"),
    ],
)
def test_a_ruling_gives_its_grounds(limit, values, failures, words):
    assert parse_requirement(limit).evidence(cell(values, failures)) == words


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("ttft_ms", "not a limit"),
        ("ttft_ms<500ms", "no unit"),
        ("ttft<5", "ttft_ms"),
        ("ttft_ms.p97<5", "statistics are"),
        ("failure_rate>5%", "upper limit"),
    ],
)
def test_a_bad_limit_is_explained(limit, cause):
    with pytest.raises(InputError, match=cause):
        parse_requirement(limit)


def test_a_limit_that_fails_on_too_few_rounds_for_its_percentile_counts_the_misses():
    limit, measured = parse_requirement("ttft_ms.p95<130"), cell([100] * 7 + [140] * 3)
    assert limit.status(measured) == "fail"
    assert limit.evidence(measured) == "3 of 10 missed it"
