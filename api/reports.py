"""What a race, a load test and a comparison return: their results, and ways to show and export them."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..common.errors import InputError, did_you_mean
from ..race.history import find_pair, find_run
from ..race.records import Header, Record
from ..race.results import report
from ..race.results.compare.changes import Changes
from ..race.results.compare.gates import parse_gate
from ..race.results.compare.runs import compare_runs
from ..race.results.compare.wording import lead
from ..race.results.load.report import json_pieces, results
from ..race.results.result import Result
from ..race.results.summary import summarize
from ..race.runs.load_run import LoadRun
from ..race.runs.playback import Playback
from ..race.runs.race_run import RaceRun
from ..race.runs.run_file import each_record, read_header
from .arguments import AnyPath, path_of, texts_of, worded_for_python
from .notebook import comparison_html, summary_html


class Recording(NamedTuple):
    """What a report is exported and compared from."""

    header: Header
    records: list[Record] | None
    """None for a saved load test, which may be too large to hold."""
    path: Path | None

    def playback(self) -> Playback:
        if self.records is not None:
            return Playback(self.header, self.records, self.path)
        assert self.path
        if read_header(self.path).id != self.header.id:
            raise InputError(f"{self.path} now holds another run than {self.header.id}.")
        return Playback.open(self.path)


class _Recorded:
    """What is kept here is no field, so `dataclasses.asdict` of a report stays plain data."""

    path: Path | None

    def _keep(self, run: RaceRun | LoadRun, recording: Recording) -> None:
        summary = summarize(run)
        vars(self).update(_recording=recording, _html=summary_html(summary))

    def _playback(self) -> Playback:
        # A copy that `dataclasses.replace` made has only the fields.
        if recording := vars(self).get("_recording"):
            return recording.playback()
        if not self.path:
            raise InputError("This is a copy of a report whose run was not saved. Use the original.")
        return Playback.open(self.path)

    def _repr_html_(self) -> str | None:
        return vars(self).get("_html")

    def export(self, path: AnyPath, **options: Any) -> Path:
        """Write the run, saved or not, as `streamrace export` does. The extension picks the format.

        `options` are that command's, such as `numbers_only=True`, `theme="light"` or `columns=160, rows=48`.
        """
        from ..export.options import ExportOptions
        from ..export.write import export_run

        kinds = {
            each.name: each.type for each in dataclasses.fields(ExportOptions) if each.name != "on_progress"
        }
        for name, value in options.items():
            if name not in kinds:
                raise InputError(
                    f"There is no option {name!r}.{did_you_mean(name, kinds)} "
                    f"The options: {', '.join(kinds)}."
                )
            try:
                options[name] = msgspec.convert(value, kinds[name])
            except msgspec.ValidationError as error:
                raise InputError(f"{name}: {error}.") from None
        with worded_for_python():
            export_run(self._playback(), written := path_of("path", path), ExportOptions(**options))
        return written


@dataclass(frozen=True, kw_only=True)
class Report(report.Report, _Recorded):
    """A whole race. Results are ordered by round, then as the lanes were given."""

    passed: bool = True
    """No request failed and every requirement was met, so the command's exit status would be 0."""


@dataclass(frozen=True, kw_only=True)
class LoadResult(Result):
    """One request of a load test. `round` is its number."""

    step: int
    worker: int
    due_s: float
    wait_ms: float | None
    ttft_from_due_ms: float | None
    total_from_due_ms: float | None


@dataclass(frozen=True, kw_only=True)
class LoadReport(_Recorded):
    """A whole load test."""

    steps: list[dict[str, Any]]
    """For each lane in each step: its rates, percentiles and errors."""
    lengths: list[dict[str, Any]]
    """For a sweep, each lane's medians at each length."""
    capacity: list[dict[str, Any]]
    """With `goodput`, the highest step that each lane held."""
    results: list[LoadResult] = field(repr=False)
    metric: str
    winner: str | None
    summary: str
    caveats: list[str]
    passed: bool
    run_id: str
    prompt: str
    path: Path | None

    def to_json(self) -> str:
        verdict = {name: getattr(self, name) for name in ("metric", "winner", "summary", "caveats")}
        opening = {"schema": report.SCHEMA, "run": self.run_id, "prompt": self.prompt}
        tables = {name: getattr(self, name) for name in ("steps", "lengths", "capacity")}
        return json.dumps(opening | {"results": list(map(vars, self.results)), **tables, "verdict": verdict})


@dataclass(frozen=True, kw_only=True)
class Comparison(Changes):
    """What changed between two runs."""

    @property
    def summary(self) -> str:
        return " ".join(lead(self))

    def to_json(self) -> str:
        return self.as_json(self.summary)

    def export(self, path: AnyPath) -> Path:
        """Write it as `streamrace compare -o` does."""
        from ..export.comparison import export_comparison

        export_comparison(self, written := path_of("path", path))
        return written

    def _repr_html_(self) -> str:
        return comparison_html(self.with_screen_names())


def race_report(run: RaceRun, recording: Recording) -> Report:
    summary = summarize(run)
    made = Report(**vars(report.report_of(run, summary)), passed=summary.passed)
    made._keep(run, recording)
    return made


def load_report(run: LoadRun, recording: Recording) -> LoadReport:
    records = (
        each_record(recording.path) if recording.records is None and recording.path else recording.records
    )
    data = json.loads("".join(json_pieces(run, ())))
    made = LoadReport(
        steps=data["steps"],
        lengths=data["lengths"],
        capacity=data["capacity"],
        results=[LoadResult(**json.loads(each)) for each in results(run, records or ())],
        **data["verdict"],
        passed=summarize(run).passed,
        run_id=run.header.id,
        prompt=run.header.prompt,
        path=recording.path,
    )
    made._keep(run, recording)
    return made


def _reference(name: str, run: object) -> str:
    """Text stays as it is, since it may be a name."""
    if isinstance(run, str) and "\0" not in run:
        return run if not run.startswith("~") else str(path_of(name, run))
    return str(
        path_of(name, run, 'a run file\'s path, an id, a name, "last" or an age such as "7d"').absolute()
    )


def open_run(run: AnyPath) -> Report | LoadReport:
    """The results of a saved race or load test. `run` is as on the command line: a path, a name, "last"."""
    path = find_run(_reference("run", run)).absolute()
    playback = Playback.open(path)
    if isinstance(playback.final, LoadRun):
        return load_report(playback.final, Recording(playback.header, None, path))
    return race_report(playback.final, Recording(playback.header, list(playback.records), path))


def compare(
    before: Report | LoadReport | AnyPath,
    after: Report | LoadReport | AnyPath,
    *,
    fail_if: str | Sequence[str] = (),
) -> Comparison:
    """What changed from one run to another. Each is a report, or a saved run as `open_run` takes it.

    `fail_if` takes gates such as "ttft_ms.p95:10%". A breach raises nothing: see `passed` and `regressions`.
    """
    with worded_for_python():
        gates = [parse_gate(text) for text in texts_of("fail_if", fail_if, "ttft_ms:10%")]
        if isinstance(before, _Recorded):
            first = before._playback()
            second = _open("after", after, first.header)
        elif isinstance(after, _Recorded):
            second = after._playback()
            first = _open("before", before, second.header)
        else:
            first, second = map(
                Playback.open, find_pair(_reference("before", before), _reference("after", after))
            )
        return Comparison(**vars(compare_runs(first.final, second.final, gates)))


def _open(name: str, run: object, like: Header) -> Playback:
    return (
        run._playback()
        if isinstance(run, _Recorded)
        else Playback.open(find_run(_reference(name, run), like))
    )
