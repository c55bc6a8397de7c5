"""`streamrace export`: a run as a picture, a web page, an animation or a table."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from ...export.formats import FORMATS
from ..options import FILE, THEME, WHAT_A_RUN_IS, Command, option, section

_SIZE = re.compile(r"(\d{1,6})[x×](\d{1,6})")
_OPTIONS = [
    *section(
        "Output",
        option(
            "-o --output FILE",
            f"The file to write. Its extension picks the format: {' '.join(FORMATS)}",
            type=FILE,
            required=True,
        ),
        option("--card", "For .png and .svg: a result card to post, in place of the dashboard."),
        option("--numbers-only", "Leave out the prompts and the answers."),
        option("--lane LANE", "For .wav: export only this lane, given by letter or name."),
    ),
    *section(
        "Display",
        option("--at SECONDS", "For .png and .svg: the moment to show [default: the finish].", type=float),
        option("--round N", "For a picture or animation: show only this round.", type=int),
        option(
            "--speed X", "For .gif and .cast: play X times as fast [default: 1].", type=float, default=1.0
        ),
        option("--present", "For a picture or animation: presentation mode, with big digits."),
        option(
            "--size COLUMNSxROWS",
            "The size of a picture or animation, in characters "
            "[default: 128x36, or taller to fit a load test].",
        ),
    ),
]


@click.command(cls=Command, params=[*_OPTIONS, *THEME], epilog=WHAT_A_RUN_IS)
@click.argument("run")
def export(run: str, output: Path, size: str | None, **chosen: Any) -> None:
    """Save a run as a picture, a web page, an animation or a table."""
    from dataclasses import replace

    from rich.console import Console
    from rich.progress import Progress

    from ...common.errors import InputError
    from ...common.text import printable
    from ...common.text import size as size_in_words
    from ...export.options import ExportOptions
    from ...export.write import export_run
    from ...race.history import find_run
    from ...race.runs.playback import Playback
    from ..output.messages import tell

    warnings: list[str] = []
    options = ExportOptions(**chosen, on_warning=warnings.append)
    if size is not None:
        if not (cells := _SIZE.fullmatch(size.lower())):
            raise InputError(f"--size takes columns and rows of text, as in 160x48, not {size!r}.")
        options = replace(options, columns=int(cells[1]), rows=int(cells[2]))
    playback = Playback.open(find_run(run))
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Exporting", total=None)
        options = replace(options, on_progress=lambda done, of: bar.update(task, completed=done, total=of))
        export_run(playback, output, options)
    tell(*warnings)
    if playback.final.unfinished:
        tell("The run is unfinished: the export holds all that was recorded.")
    click.echo(printable(f"Wrote {output} ({size_in_words(max(output.stat().st_size, 1000))})"))
