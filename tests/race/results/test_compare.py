import random

import pytest
from scripted import failed, reply, run_of

from streamrace.common.errors import InputError
from streamrace.providers.events import Failure
from streamrace.providers.request import Settings
from streamrace.race.results.compare import compare_runs, differ, parse_gate, regressions


def raced(*firsts, **fields):
    return run_of(*([reply(first=first) if first else failed(Failure("no"))] for first in firsts), **fields)


STEADY = (0.100, 0.104, 0.098, 0.101)


@pytest.mark.parametrize(
    ("firsts", "finding"),
    [
        ((0.2, 0.21, 0.19), "worse"),
        ((0.05, 0.051, 0.049), "better"),
        ((0.05, 0.12, 0.3), "within noise"),
        ((0.9, 0.9), "undecided"),
    ],
)
def test_findings(firsts, finding):
    assert compare_runs(raced(*STEADY), raced(*firsts)).lanes[0].changes["ttft_ms"].finding == finding


def test_noise_alone_rarely_passes_for_a_change():
    draw = random.Random(1).lognormvariate
    alarms = sum(differ(*([draw(5, 0.3) for _ in range(n)] for n in (4, 6))) for _ in range(1000))
    assert alarms <= 60


@pytest.mark.parametrize(
    ("firsts", "gate", "expected"),
    [
        ((0.15, 0.151, 0.149), "ttft_ms", "beyond noise"),
        ((0.15, 0.151, 0.149), "ttft_ms:60%", ""),
        ((0.15,), "ttft_ms:20", "too few rounds"),
        ((0.05, 0.05, 0.05, None), "ttft_ms", "failed 0 of 4 before and 1 of 4 after"),
    ],
)
def test_gates(firsts, gate, expected):
    found = " ".join(regressions(compare_runs(raced(*STEADY), raced(*firsts)), [parse_gate(gate)]))
    assert expected in found
    assert bool(found) == bool(expected)


@pytest.mark.parametrize(("gate", "cause"), [("ttft_ms", "cannot tell"), ("cost_usd", "nothing to check")])
def test_a_gate_that_could_never_fail_is_refused(gate, cause):
    with pytest.raises(InputError, match=cause):
        regressions(compare_runs(raced(0.1), raced(0.5)), [parse_gate(gate)])


def test_different_settings_are_named():
    (warning,) = compare_runs(raced(0.1), raced(0.1, settings=Settings(max_tokens=5))).warnings
    assert "max_tokens (1024 → 5)" in warning
