import pytest

from streamrace import InputError
from streamrace.race.metrics.definitions import METRICS
from streamrace.race.metrics.requirements import explain, parse_requirement, status_of
from streamrace.race.metrics.sample import FAILED, Sample


def sample(values, failures=0, metric="ttft_ms"):
    return Sample.of(METRICS[metric], values, failures)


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
    assert [name for name, value in sample(range(count)).figures().items() if value is not None] == shown


def test_failures_are_not_hidden_from_percentiles():
    mixed = sample(range(1, 91), failures=10)
    assert mixed.percentile(50) == 50.5
    assert mixed.percentile(90) == 90
    assert mixed.percentile(95) == FAILED
    assert mixed.as_data()["on_failures"] == ["p95", "p99"]
    assert mixed.shown(FAILED) == "failed"


def test_the_tail_of_a_speed_is_its_slow_end():
    assert sample(range(1, 101), metric="tokens_per_s").percentile(95) == 6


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
    requirement = parse_requirement(limit)
    assert status_of(requirement, Sample.of(requirement.metric, values, failures)) == ruling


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
    requirement = parse_requirement(limit)
    assert (
        explain(requirement, Sample.of(requirement.metric, values, failures), "round") == f"{limit} ({words})"
    )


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
    limit, measured = parse_requirement("ttft_ms.p95<130"), sample([100] * 7 + [140] * 3)
    assert status_of(limit, measured) == "fail"
    assert explain(limit, measured, "round") == "ttft_ms.p95<130 (3 of 10 missed it)"
