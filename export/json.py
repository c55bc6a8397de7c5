"""A run as the JSON that `--json` prints."""

from collections.abc import Iterator

from ..race.results.load.report import json_pieces, results
from ..race.runs.load_run import LoadRun
from ..race.runs.playback import Playback
from .options import ExportOptions
from .privacy import NO_REPLY, report_to_export


def export(playback: Playback, options: ExportOptions) -> str | Iterator[str]:
    run = playback.final
    if isinstance(run, LoadRun):
        overrides = NO_REPLY if options.numbers_only else None
        return json_pieces(run, results(run, playback.records, overrides))
    return report_to_export(run, options.numbers_only).to_json() + "\n"
