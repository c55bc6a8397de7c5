"""A run as the JSON that `--json` prints."""

from collections.abc import Iterator

from ..race.results.report import json_pieces, report_data
from ..race.results.verdict import verdict_of
from ..race.runs.playback import Playback
from .options import ExportOptions
from .privacy import results_to_export


def export(playback: Playback, options: ExportOptions) -> Iterator[str]:
    run = playback.final
    return json_pieces(report_data(run, verdict_of(run)), results_to_export(playback, options.numbers_only))
