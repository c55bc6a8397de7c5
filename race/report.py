"""A run's results as plain data: what `--json` prints and the Python API returns."""

import json
from dataclasses import dataclass, fields
from pathlib import Path

from .caveats import caveats
from .result import Result, result_of
from .run import Run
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
    run_id: str
    prompt: str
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
                "results": results,
                "verdict": verdict,
            }
        )


def report_of(run: Run) -> Report:
    verdict = judge(run)
    return Report(
        results=[result_of(run, round_, lane) for round_ in run.rounds for lane in range(len(round_.traces))],
        metric=verdict.metric,
        winner=None if verdict.winner is None else run.names[verdict.winner],
        summary=verdict.sentence,
        caveats=caveats(run),
        run_id=run.header.id,
        prompt=run.header.prompt,
        path=None if run.save_error else run.path,
    )
