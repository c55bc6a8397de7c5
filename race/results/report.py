"""A run's results as plain data: what `--json` prints, and what the Python API's reports hold."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from ..figures.cell import Cell
from ..figures.definitions import CURVES, FIGURES, THROUGHPUT
from ..figures.sample import FAILED, STATISTICS
from ..metrics.definitions import METRICS
from ..metrics.metric import Metric
from ..metrics.statistics import Share
from ..runs.base import shown_name
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun
from .findings.finding import VERDICT_KINDS, spaced, written
from .findings.judge import judgements
from .replacing import same_answers
from .rulings import rulings_of
from .verdict import Verdict

SCHEMA = 1
Data = dict[str, Any]


def _rounded(value: float | None, digits: int | None = 9) -> float | None:
    return value and (value if digits is None else round(value, digits))


def _statistics(cell: Cell, metric: Metric) -> Data:
    """One that falls on a failure is null, and is named in `on_failures`."""
    sample, interval = cell.sample(metric), cell.median_interval(metric)
    figures = {name: sample.statistic(name) for name in STATISTICS}
    return {
        "count": len(sample.ranked),
        **{name: None if value == FAILED else _rounded(value) for name, value in figures.items()},
        "median_interval": interval and list(map(_rounded, interval)),
        "on_failures": [name for name, value in figures.items() if value == FAILED],
    }


def _figures(run: RaceRun | LoadRun, cell: Cell, place: Literal["lanes", "steps"]) -> Data:
    metrics = [m for m in METRICS.values() if (m in cell.tally.values if cell.traffic else cell.values(m))]
    figures = (each for each in FIGURES.values() if place in each.in_json)
    return {
        **{each.key: _rounded(each.of(cell), each.digits) for each in figures},
        "metrics": {each.field: _statistics(cell, each) for each in metrics},
        "requirements": {each.requirement.text: each.status for each in rulings_of(run, [cell])},
    }


def _lanes(run: RaceRun) -> Iterator[Data]:
    incumbent = next((cell for cell in run.timed_cells if cell.is_incumbent), None)
    for cell in run.timed_cells:
        interval = cell.pass_interval()
        same = same_answers(cell, incumbent) if incumbent and cell is not incumbent else Share()
        yield {
            "lane": run.names[cell.lane],
            "rounds": cell.tally.requests,
            "checked": cell.tally.checked,
            "pass_interval": interval and [round(bound, 4) for bound in interval],
            "same_answers": same.rate if same.of else None,
            **_figures(run, cell, "lanes"),
        }


def _judge(run: RaceRun) -> Data | None:
    if not run.header.judge:
        return None
    verdicts = [each.passed is not None for each in judgements(run)]
    return {
        "lane": shown_name(run.header.judge),
        "judged": verdicts.count(True),
        "failed": verdicts.count(False),
        "cost_usd": _rounded(run.judge_cost_usd),
    }


def _steps(run: LoadRun) -> Iterator[Data]:
    knees = run.knees
    for cell in run.cells:
        yield {
            "lane": run.names[cell.lane],
            "step": cell.flow.step.index + 1,
            run.shape.by: cell.at.level,
            "length": cell.at.length,
            "whole": cell.flow.step.whole,
            "knee": cell in knees,
            "limited_by_machine": cell.limited,
            "seconds": round(max(cell.flow.seconds, 0), 6),
            "errors": dict(cell.tally.errors),
            "tokens_estimated": cell.tally.counts_estimated > 0,
            "cost_usd": cell.tally.cost_usd,
            "timed_from": "due" if run.from_due(cell.lane) else "sent",
            **_figures(run, cell, "steps"),
        }


def _capacities(run: LoadRun) -> Iterator[Data]:
    """By lane, and then by length in a sweep. There are none without limits."""
    for lane, name in enumerate(run.names if run.limits else ()):
        for length in run.lengths:
            capacity, by_rate = run.capacity(lane, length), run.shape.by == "rate"
            held = capacity.held
            yield {
                "lane": name,
                "concurrency": int(capacity.level) if held and not by_rate else None,
                "requests_per_s": held and round(THROUGHPUT.of(held) or 0, 3),
                "range": [each if by_rate else int(each) for each in (capacity.least, capacity.most)],
                **({"rate": held and held.at.level} if by_rate else {}),
                **({"length": length} if length else {}),
            }


def _lengths(run: RaceRun | LoadRun) -> Iterator[Data]:
    for lane, name in enumerate(run.names):
        for cell in run.by_length(lane):
            medians = {f.key: f.metric and _rounded(cell.sample(f.metric).median, 3) for f in CURVES}
            read = FIGURES["input_tokens"].of(cell)
            yield {"lane": name, "length": cell.at.length, "input_tokens": read, **medians}


def report_data(run: RaceRun | LoadRun, verdict: Verdict) -> Data:
    """Everything but the requests' results, whose list is left empty."""
    data: Data = {"schema": SCHEMA, "run": run.header.id, "prompt": run.header.prompt}
    if isinstance(run, LoadRun):
        data |= {"results": [], "steps": list(_steps(run)), "capacity": list(_capacities(run))}
    else:
        prompts_differ = any(round_.question.prompt != run.header.prompt for round_ in run.rounds)
        data["round_prompts"] = [round_.question.prompt for round_ in run.timed_rounds if prompts_differ]
        data |= {"results": [], "lanes": list(_lanes(run)), "cost_usd": _rounded(run.cost_usd)}
        data["judge"] = _judge(run)
    said = (each.sentence for each in verdict.findings if each.kind in VERDICT_KINDS)
    # A race's failures are in its results, but a load test has too many of those to read.
    kinds = ("caveat", "note", "failure") if run.header.load else ("caveat", "note")
    caveats = (each.sentence for each in verdict.findings if each.kind in kinds)
    return data | {
        "lengths": list(_lengths(run)),
        "verdict": {
            "metric": run.metric.field,
            "outcome": verdict.outcome,
            "winner": None if verdict.winner is None else run.names[verdict.winner],
            "summary": written(spaced(said), run.names),
            "caveats": [written(each, run.names) for each in caveats],
        },
    }


def json_pieces(data: Data, results: Iterable[Data | str]) -> Iterator[str]:
    """The JSON in pieces, since a load test's results may be too many to hold. Each may be JSON already.

    It is all ASCII, so that no model's text can act on the terminal that it is printed to.
    """
    # Inside a text its quotes would be escaped, so this is found only as the key.
    before, key, after = json.dumps(data | {"results": []}).partition('"results": [')
    yield before + key
    for number, each in enumerate(results):
        yield f"{', ' if number else ''}{each if isinstance(each, str) else json.dumps(each)}"
    yield f"{after}\n"
