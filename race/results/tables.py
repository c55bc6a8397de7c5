"""Each lane's spread over many rounds as rows of text, for the terminal, the dashboard and exports alike."""

from ...common.text import DASH
from ..metrics.metric import Metric
from ..metrics.requirements import grounds, parse_requirement, rule
from ..runs.race_run import Run
from .standings import Standing


def spread_rows(standings: list[Standing], metric: Metric) -> list[list[str]]:
    """Headings, then a row a lane. A column that no lane's sample can support is left out."""
    rows: list[dict[str, str]] = []
    for standing in standings:
        sample = standing.sample(metric)
        row = {name: sample.shown(value) for name, value in sample.figures().items()}
        row["median, 95% sure"] = " to ".join(map(sample.shown, sample.interval or ())) or DASH
        rows.append(row | {"failed": f"{standing.failures / len(standing.traces):.0%}"})
    headings = [name for name in rows[0] if any(row[name] != DASH for row in rows)]
    return [headings, *([row[name] for name in headings] for row in rows)]


def ruling_lines(run: Run, standings: list[Standing]) -> list[tuple[str, str]]:
    """Each ruling, with the lane and the limit that it is about."""
    return [
        (rule(each, sample), f"{run.names[standing.lane]}: {grounds(each, sample, 'round')}")
        for standing in standings
        for each in map(parse_requirement, run.header.workload.require)
        for sample in [standing.sample(each.metric)]
    ]
