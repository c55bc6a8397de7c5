"""What the page and the Markdown both say of a run, as plain text that each then escapes."""

from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from ...common.text import counted, figure, listed, one_line, printable, size
from ...providers.protocols.base.json_fields import encode_json
from ...providers.request import Settings
from ..metrics.definitions import METRICS
from ..metrics.metric import Metric
from ..metrics.trace import Trace
from ..plan.load_shape import LoadShape
from ..plan.workload import Workload
from ..runs.load_run import LoadRun
from ..runs.race_run import Run
from .standings import Standing, best_lanes, counted_rounds, rank, shown_metrics


class Figure(NamedTuple):
    text: str
    best: bool


@dataclass(frozen=True)
class TableRow:
    standing: Standing
    figures: list[Figure]


@dataclass(frozen=True)
class Table:
    metrics: list[Metric]
    rows: list[TableRow]
    basis: str


def standings_table(run: Run, every_metric: bool = False) -> Table:
    rounds, deciding = counted_rounds(run), METRICS[run.header.metric]
    standings = rank(rounds, deciding)
    measured = [metric for metric in METRICS.values() if any(s.value(metric) for s in standings)]
    best = {
        m: best_lanes(standings, m)
        for m in (measured if every_metric else shown_metrics(standings, deciding))
    }
    rows = [
        TableRow(
            s,
            [
                Figure(figure(s.value(m), m.unit, s.is_estimated(m)), s.lane in lanes)
                for m, lanes in best.items()
            ],
        )
        for s in standings
    ]
    basis = f"Medians of {counted(len(rounds), 'round')}" if len(rounds) > 1 else "One round"
    return Table(list(best), rows, f"{basis}, ranked by {deciding.label}")


def reply_of(trace: Trace) -> str:
    """The answer, with whatever was not text said in words."""
    calls = [f"→ {call}" for call in trace.written_calls]
    vector = [f"A vector of {trace.dimensions:,} dimensions."] if trace.dimensions else []
    return printable("\n".join([trace.text.strip(), *calls, *vector]).strip())


def settings_in_words(settings: Settings) -> str:
    shown = settings.given() | ({"tools": [tool.name for tool in settings.tools]} if settings.tools else {})
    return ", ".join(f"{name} {one_line(encode_json(value), 200)}" for name, value in shown.items())


def _traffic(shape: LoadShape) -> str:
    ends = [counted(shape.requests, "request")] if shape.requests else []
    ends += [f"{shape.duration_s:g} s"] if shape.duration_s else []
    levels = [f"{level:g}" for level in shape.steps[:-1]]
    parts = [listed([*levels, shape.label(-1)], most=len(shape.steps))]
    parts += [f"{shape.arrivals} arrivals"] * (shape.by == "rate") + [f"{' or '.join(ends)} a step"]
    parts += [f"good if {limit}" for limit in shape.goodput] + ["sent from a Ray cluster"] * bool(shape.ray)
    return "; ".join(parts)


def _workload(workload: Workload) -> str:
    lengths = {"input": workload.input_tokens, "output": workload.output_tokens}
    parts = [counted(workload.warmup, "warm-up round")] * bool(workload.warmup)
    parts += [f"{which} tokens {length}" for which, length in lengths.items() if length]
    return ", ".join(parts + ["caches allowed"] * workload.allow_cache)


def _of_machine(name: str, value: str | int) -> str:
    if name == "cores" and isinstance(value, int):
        return counted(value, "core")
    return f"Python {value}" if name == "python" else str(value)


def circumstances(run: Run | LoadRun) -> dict[str, str]:
    """What a reader needs to judge the race, or to repeat it."""
    header, conditions = run.header, run.header.conditions
    settings = [f"max_tokens {header.cap}", settings_in_words(replace(header.settings, max_tokens=None))]
    rules = [f"connections opened {'after' if conditions.cold else 'before'} the start"] * (not header.load)
    rules += ["lanes on one device in turn"] * conditions.solo
    rules += [f"retries {conditions.retries}", f"timeout {conditions.timeout:g} s"]
    machine = [_of_machine(name, value) for name, value in header.machine.items()]
    found = {
        "Run": header.id,
        "Date": f"{header.created_at:%Y-%m-%d %H:%M %Z}",
        "Settings": ", ".join(filter(None, settings)),
        "Traffic": _traffic(header.load) if header.load else "",
        "Workload": _workload(header.workload),
        "Rules": ", ".join(rules),
        "Files": ", ".join(f"{file.name} ({size(file.size)})" for file in header.attachments),
        "Machine": ", ".join(machine),
        "Version": f"streamrace {header.version}",
    }
    return {name: one_line(value, 2000) for name, value in found.items() if value}
