"""A run's results as plain data: what `--json` prints and the Python API returns."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ..metrics.definitions import METRICS
from ..metrics.requirements import RequirementStatus, parse_requirement, rule
from ..runs.race_run import Run
from .caveats import caveats
from .result import Result, result_of
from .standings import Standing, counted_rounds
from .verdict import judge

SCHEMA = 1


@dataclass(frozen=True, kw_only=True)
class Report:
    """A whole race. Results are ordered by round, then as the lanes were given."""

    results: list[Result]
    metric: str
    winner: str | None
    summary: str
    caveats: list[str]
    lanes: list[dict[str, Any]]
    """For each lane: its failure rate, each metric's median, mean and percentiles, and its rulings."""
    run_id: str
    prompt: str
    round_prompts: list[str]
    """Each round's, if they differ."""
    path: Path | None
    """Where the run file is, if it was saved."""

    def to_json(self) -> str:
        results = [
            {field.name: getattr(result, field.name) for field in fields(Result)} for result in self.results
        ]
        verdict = {
            "metric": self.metric,
            "winner": self.winner,
            "summary": self.summary,
            "caveats": self.caveats,
        }
        # ASCII only, so that no model's text can act on the terminal it is printed to.
        return json.dumps(
            {
                "schema": SCHEMA,
                "run": self.run_id,
                "prompt": self.prompt,
                "round_prompts": self.round_prompts,
                "results": results,
                "lanes": self.lanes,
                "verdict": verdict,
            }
        )


def _by_lane(run: Run) -> list[Standing]:
    rounds = counted_rounds(run) if run.timed_rounds else []
    return [Standing(lane, [round_.traces[lane] for round_ in rounds]) for lane in range(len(run.names))]


def rulings(run: Run, standing: Standing) -> dict[str, RequirementStatus]:
    requirements = map(parse_requirement, run.header.workload.require)
    return {each.text: rule(each, standing.sample(each.metric)) for each in requirements}


def passed(run: Run) -> bool:
    """An undecided requirement has not been met."""
    return run.all_ok and all(set(rulings(run, standing).values()) <= {"pass"} for standing in _by_lane(run))


def _lane_summary(run: Run, standing: Standing) -> dict[str, Any]:
    samples = [standing.sample(metric) for metric in METRICS.values()]
    return {
        "lane": run.names[standing.lane],
        "rounds": len(standing.traces),
        "failure_rate": standing.failures / len(standing.traces) if standing.traces else None,
        "metrics": {sample.metric.field: sample.as_data() for sample in samples if sample.good},
        "requirements": rulings(run, standing),
    }


def report_of(run: Run) -> Report:
    verdict = judge(run)
    return Report(
        results=[
            result_of(run, round_, lane) for round_ in run.timed_rounds for lane in range(len(round_.traces))
        ],
        metric=verdict.metric,
        winner=None if verdict.winner is None else run.names[verdict.winner],
        summary=verdict.sentence,
        caveats=caveats(run),
        lanes=[_lane_summary(run, standing) for standing in _by_lane(run)],
        round_prompts=[r.prompt or run.header.prompt for r in run.timed_rounds]
        if any(r.prompt for r in run.rounds)
        else [],
        run_id=run.header.id,
        prompt=run.header.prompt,
        path=None if run.save_error else run.path,
    )
