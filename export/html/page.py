"""A race, a load test or a comparison as one web page that makes no network request."""

import base64
import hashlib
import string
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2

from ...common.text import counted, one_line, percent, printable
from ...race.results.case_grid import SIGNS, failed_checks
from ...race.results.compare.changes import Changes
from ...race.results.method import describe_settings
from ...race.results.questions import text_of
from ...race.results.standings import counted_rounds, standings_of
from ...race.results.summary import Summary
from ...race.results.tables import Row, Table, standings_table
from ...race.runs.playback import Playback
from ...race.runs.race_run import RaceRun
from ...render.palette import DARK, LIGHT, Palette, lane_letter
from ..image.typefaces import REGULAR, SANS, SANS_BOLD, embedded
from ..options import ExportOptions
from ..overview import charts
from ..overview.comparison import overview_of_changes, sections_of
from ..overview.overview import Overview, overview_of, summary_of
from ..overview.phrases import plain
from ..overview.scoreboard import sentence_case
from .answers import answer_html
from .keyframes import PANE_METRICS
from .rounds import MOST_REPLAYS, lanes_disagree, shown_rounds

_FOLDER = Path(__file__).parent
_ALWAYS_EMBEDDED = string.printable + "–×·→★…✓✗◆“”‘’—‹›"


def _css_variables(palette: Palette) -> str:
    return "".join(f"--{role}:{colour};" for role, colour in charts.colours_of(palette).items())


def _css(text: str) -> str:
    characters = "".join(sorted({*text, *_ALWAYS_EMBEDDED}))
    fonts = "".join(embedded(face, characters) for face in (SANS, SANS_BOLD, REGULAR))
    dark = f"@media screen and (prefers-color-scheme:dark){{:root{{{_css_variables(DARK)}}}}}"
    sheets = "".join((_FOLDER / name).read_text("utf-8") for name in ("page.css", "rounds.css"))
    return f":root{{{_css_variables(LIGHT)}}}{dark}\n{charts.styles()}{sheets}{fonts}"


def _rows_by_lane(table: Table) -> list[list[Row]]:
    return [list(rows) for _, rows in groupby(table.rows, lambda row: row.lane)]


def _page(template: str, overview: Overview, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    helpers = (
        counted,
        one_line,
        percent,
        printable,
        describe_settings,
        lane_letter,
        plain,
        sentence_case,
        text_of,
    )
    for helper in (*helpers, answer_html, failed_checks, lanes_disagree, _rows_by_lane):
        environment.filters[helper.__name__.lstrip("_")] = helper
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    values |= {"overview": overview, "charts": charts, "colours": len(DARK.lanes), "signs": SIGNS}
    body = environment.get_template(template).render(values)
    script = (_FOLDER / "page.js").read_text("utf-8") if values.get("rounds") else ""
    return environment.get_template("document.html").render(
        overview=overview,
        body=body,
        styles=_css(body),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _race_values(playback: Playback, summary: Summary, with_text: bool) -> dict[str, Any]:
    run = playback.final
    assert isinstance(run, RaceRun)
    rounds = shown_rounds(summary, playback.records, with_text)
    return {
        "rounds": rounds,
        "initial": counted_rounds(run)[-1],
        "most_replays": MOST_REPLAYS,
        "replays": {
            each.round.number: {"length": each.length_s, "lanes": [lane.keyframes for lane in each.lanes]}
            for each in rounds
            if each.replayed
        },
        "pane_metrics": PANE_METRICS,
        "every_metric": standings_table(standings_of(run, summary.metric), summary.metric, every_metric=True),
    }


def comparison_page(changes: Changes) -> str:
    overview = overview_of_changes(changes)
    return _page("comparison.html", overview, changes=changes, sections=sections_of(changes), with_text=True)


def export(playback: Playback, options: ExportOptions) -> str:
    run, with_text = playback.final, not options.numbers_only
    summary = summary_of(run)
    template = "race.html" if isinstance(run, RaceRun) else "load.html"
    values = _race_values(playback, summary, with_text) if isinstance(run, RaceRun) else {}
    return _page(template, overview_of(summary), run=run, summary=summary, with_text=with_text, **values)
