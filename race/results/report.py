"""A run's results as plain data: what `--json` prints, and what the Python API's `Report` extends."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..metrics.definitions import COST_PER_1K, METRICS, PASS_RATE
from ..metrics.requirements import statuses
from ..runs.race_run import RaceRun
from .lengths import points_of
from .result import Result, result_of
from .standings import Standing, by_lane, counted_rounds
from .summary import Summary, summarize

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
    """For each lane: its failure rate, pass rate and cost, each metric's statistics, and requirements."""
    cost_usd: float | None = None
    """Of the whole run, in the lanes that have a price."""
    lengths: list[dict[str, Any]] = field(default_factory=list)
    """For a sweep, each lane's medians at each length."""
    run_id: str
    prompt: str
    round_prompts: list[str]
    """Each round's prompt, if they differ."""
    path: Path | None
    """Where the run file is, if it was saved."""

    def to_json(self) -> str:
        verdict = {name: getattr(self, name) for name in ("metric", "winner", "summary", "caveats")}
        # ASCII only, so that no model's text can act on the terminal it is printed to.
        return json.dumps(
            {
                "schema": SCHEMA,
                "run": self.run_id,
                "prompt": self.prompt,
                "round_prompts": self.round_prompts,
                "results": list(map(vars, self.results)),
                "lanes": self.lanes,
                "cost_usd": self.cost_usd,
                "lengths": self.lengths,
                "verdict": verdict,
            }
        )


def rounded_usd(cost: float | None) -> float | None:
    return cost and round(cost, 9)


def _lane_summary(run: RaceRun, standing: Standing) -> dict[str, Any]:
    samples = [standing.sample(metric) for metric in METRICS.values()]
    return {
        "lane": run.names[standing.lane],
        "rounds": len(standing.traces),
        "failure_rate": standing.failures / len(standing.traces) if standing.traces else None,
        "pass_rate": standing.value(PASS_RATE),
        "pass_interval": standing.pass_interval and [round(bound, 4) for bound in standing.pass_interval],
        "cost_per_1k_usd": rounded_usd(standing.value(COST_PER_1K)),
        "metrics": {sample.metric.field: sample.as_data() for sample in samples if sample.good},
        "requirements": statuses(run.header.workload.require, standing.sample),
    }


def report_of(run: RaceRun, summary: Summary | None = None) -> Report:
    """`summary` is the run's own, if the caller has it already."""
    rounds, lanes = run.timed_rounds, len(run.names)
    prompts_differ = any(round_.question.prompt != run.header.prompt for round_ in run.rounds)
    return Report(
        results=[result_of(run, round_, lane) for round_ in rounds for lane in range(lanes)],
        **(summary or summarize(run)).verdict_as_json(),
        lanes=[_lane_summary(run, each) for each in by_lane(counted_rounds(run) if rounds else [], lanes)],
        round_prompts=[round_.question.prompt for round_ in rounds] if prompts_differ else [],
        cost_usd=rounded_usd(run.cost_usd),
        lengths=[point.as_data(run.names) for point in points_of(run)],
        run_id=run.header.id,
        prompt=run.header.prompt,
        path=run.saved_path,
    )
