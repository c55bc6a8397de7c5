"""What a race, a load test and a comparison return: their results, and ways to show and export them."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import msgspec

from ..common.errors import InputError, did_you_mean
from ..race.history import find_pair, find_run
from ..race.records import Header, Record
from ..race.results.compare.changes import Changes
from ..race.results.compare.gates import parse_gate
from ..race.results.compare.runs import compare_runs
from ..race.results.compare.summary import summarize_changes
from ..race.results.report import SCHEMA, json_pieces, report_data
from ..race.results.result import LoadResult, Result, results_of
from ..race.results.summary import summarize
from ..race.results.verdict import Outcome, verdict_of
from ..race.runs.load_run import LoadRun
from ..race.runs.playback import Playback
from ..race.runs.race_run import RaceRun
from ..race.runs.run_file import read_header, stored_records
from .arguments import AnyPath, path_of, texts_of, worded_for_python
from .notebook import summary_html

_NOT_IN_JSON = ("passed", "run_id", "path")
_WHAT_A_RUN_IS = 'a run file\'s path, an id, a name, "last" or an age such as "7d"'
_VERDICT = ("metric", "outcome", "winner", "summary", "caveats")


def warn(sentences: Iterable[str | None], depth: int = 1) -> None:
    """The warning names the user's line, which is `depth` calls above the caller."""
    for sentence in filter(None, sentences):
        warnings.warn(sentence, stacklevel=depth + 2)


@dataclass(frozen=True, kw_only=True)
class _Recorded:
    """Its recording and its HTML are no fields, so `dataclasses.asdict` of a report stays plain data."""

    metric: str
    outcome: Outcome = "none"
    winner: str | None
    """None unless the outcome is "pick" or "first"."""
    summary: str
    caveats: list[str]
    passed: bool = True
    """No request failed and every requirement was met, so the command's exit status would be 0."""
    lengths: list[dict[str, Any]] = field(default_factory=list)
    """For a sweep, each lane's medians at each length."""
    run_id: str
    prompt: str
    path: Path | None
    """Where the run file is, if it was saved."""

    def to_json(self) -> str:
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        data = {key: value for key, value in own.items() if key not in (*_VERDICT, *_NOT_IN_JSON)}
        data = {"schema": SCHEMA, "run": self.run_id, **data, "verdict": {key: own[key] for key in _VERDICT}}
        return "".join(json_pieces(data, map(vars, own["results"]))).rstrip()

    def _playback(self) -> Playback:
        # A saved load test may be too large to hold, and a copy by `dataclasses.replace` has only the fields.
        if recording := vars(self).get("_recording"):
            header, records = recording
            return Playback(header, records, self.path)
        if not self.path:
            raise InputError("This is a copy of a report whose run was not saved. Use the original.")
        if read_header(self.path).id != self.run_id:
            raise InputError(f"{self.path} now holds another run than {self.run_id}.")
        return Playback.open(self.path)

    def _repr_html_(self) -> str | None:
        return vars(self).get("_html")

    def export(self, path: AnyPath, **options: Any) -> Path:
        """Write the run, saved or not, as `streamrace export` does. The extension picks the format.

        `options` are that command's, such as `numbers_only=True`, `theme="light"` or `columns=160, rows=48`.
        """
        from ..export.options import ExportOptions
        from ..export.write import export_run

        kinds = {each.name: each.type for each in fields(ExportOptions) if not callable(each.default)}
        for name, value in options.items():
            if name not in kinds:
                advice = f"{did_you_mean(name, kinds)} The options: {', '.join(kinds)}."
                raise InputError(f"There is no option {name!r}.{advice}")
            try:
                options[name] = msgspec.convert(value, kinds[name])
            except msgspec.ValidationError as error:
                raise InputError(f"{name}: {error}.") from None
        problems: list[str] = []
        with worded_for_python():
            chosen = ExportOptions(**options, on_warning=problems.append)
            export_run(self._playback(), written := path_of("path", path), chosen)
        warn(problems)
        return written


@dataclass(frozen=True, kw_only=True)
class Report(_Recorded):
    """A whole race. Results are ordered by round, then as the lanes were given."""

    round_prompts: list[str]
    """Each round's prompt, if they differ."""
    results: list[Result]
    lanes: list[dict[str, Any]]
    """For each lane: its failure rate, pass rate and cost, each metric's statistics, and requirements."""
    cost_usd: float | None = None
    """Of the whole run, in the lanes that have a price."""
    judge: dict[str, Any] | None = None
    """Its `lane`, how many answers it `judged` and `failed` on, and its `cost_usd`."""


@dataclass(frozen=True, kw_only=True)
class LoadReport(_Recorded):
    """A whole load test."""

    results: list[LoadResult] = field(repr=False)
    steps: list[dict[str, Any]]
    """For each lane in each step: its rates, percentiles and errors."""
    capacity: list[dict[str, Any]]
    """With `goodput`, the highest step that each lane held."""


@dataclass(frozen=True, kw_only=True)
class Comparison(Changes):
    """What changed between two runs."""

    def export(self, path: AnyPath) -> Path:
        """Write it as `streamrace compare -o` does."""
        from ..export.options import ExportOptions
        from ..export.write import export_comparison

        problems: list[str] = []
        summary, headers = vars(self)["_summary"], vars(self)["_headers"]
        options = ExportOptions(on_warning=problems.append)
        export_comparison(self, summary, headers, written := path_of("path", path), options)
        warn(problems)
        return written

    def _repr_html_(self) -> str:
        return summary_html(vars(self)["_summary"])


def report_of(run: RaceRun | LoadRun, records: list[Record] | None) -> Report | LoadReport:
    """With no `records`, they are read from the run's file, and held only if that is not kept."""
    verdict, path = verdict_of(run), run.saved_path if run.is_kept else None
    records = list(stored_records(run)) if records is None and not path else records
    data = report_data(run, verdict)
    data["results"] = list(results_of(run, stored_records(run) if records is None else records))
    kind = LoadReport if run.header.load else Report
    own = {key: value for key, value in data.items() if key not in ("schema", "run", "verdict")}
    made = kind(**own, **data["verdict"], passed=verdict.passed, run_id=run.header.id, path=path)
    recording = None if records is None else (run.header, records)
    vars(made).update(_recording=recording, _html=summary_html(summarize(run)))
    return made


def _reference(name: str, run: object) -> str:
    """Text stays as it is, since it may be a name."""
    if isinstance(run, str) and "\0" not in run:
        return run if not run.startswith("~") else str(path_of(name, run))
    return str(path_of(name, run, _WHAT_A_RUN_IS).absolute())


def open_run(run: AnyPath) -> Report | LoadReport:
    """The results of a saved race or load test. `run` is as on the command line: a path, a name, "last"."""
    playback = Playback.open(find_run(_reference("run", run)).absolute())
    return report_of(playback.final, None if playback.header.load else list(playback.records))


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
            second = playback_of("after", after, first.header)
        elif isinstance(after, _Recorded):
            second = after._playback()
            first = playback_of("before", before, second.header)
        else:
            paths = find_pair(_reference("before", before), _reference("after", after))
            first, second = map(Playback.open, paths)
        changes = compare_runs(first.final, second.final, gates)
    made = Comparison(**{each.name: getattr(changes, each.name) for each in fields(changes) if each.init})
    vars(made)["_summary"] = summarize_changes(made, first.final, second.final)
    vars(made)["_headers"] = (first.header, second.header)
    return made


def playback_of(name: str, run: object, like: Header | None = None) -> Playback:
    if isinstance(run, _Recorded):
        return run._playback()
    return Playback.open(find_run(_reference(name, run), like))
