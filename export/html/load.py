"""A load test as one web page, with no script."""

import base64

from ...common.text import counted
from ...race.results import load_verdict
from ...race.results.load_table import KNEE, table_of
from ...race.runs.load_run import LoadRun
from .base import render_page


def load_to_html(run: LoadRun, pictures: dict[str, str], numbers_only: bool) -> str:
    """`pictures` holds the dashboard as SVG, by theme."""
    return render_page(
        "load.html",
        run,
        numbers_only,
        headline=f"{counted(len(run.names), 'lane')} under load",
        script_hash=None,
        pictures={theme: base64.b64encode(svg.encode()).decode() for theme, svg in pictures.items()},
        sentences=load_verdict.sentences(run),
        caveats=[*map(": ".join, load_verdict.ruling_lines(run)), *load_verdict.caveats(run)],
        table=table_of(run),
        knee=KNEE,
    )
