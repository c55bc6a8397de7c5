"""A load test as one web page, with no script."""

import base64

from ..race.display import counted
from ..race.load import findings
from ..race.load.fold import LoadRun
from ..race.load.table import KNEE, table_of
from .page_frame import render_page


def load_to_html(run: LoadRun, pictures: dict[str, str], numbers_only: bool) -> str:
    """`pictures` holds the dashboard as SVG, by theme."""
    return render_page(
        "page_load.html",
        run,
        numbers_only,
        headline=f"{counted(len(run.names), 'lane')} under load",
        script_hash=None,
        pictures={theme: base64.b64encode(svg.encode()).decode() for theme, svg in pictures.items()},
        sentences=findings.sentences(run),
        caveats=[*map(": ".join, findings.ruling_lines(run)), *findings.caveats(run)],
        table=table_of(run),
        knee=KNEE,
    )
