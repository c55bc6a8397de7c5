"""A run or a comparison as Markdown for a pull request."""

from collections.abc import Sequence

from ..common.text import lane_letter, sentence_case
from ..race.results.findings.finding import Finding, Words, spaced
from ..race.results.summary import Summary, summarize
from ..race.results.table import Table
from ..race.runs.playback import Playback
from .markdown_rounds import rounds_blocks
from .markdown_syntax import ROWS_IN_VIEW, bullets, code_span, details, prompt_block, table_rows
from .options import ExportOptions


def _titles(summary: Summary) -> list[str]:
    return [
        f"{lane_letter(lane)} {code_span(name)}" + (label and f" {code_span(label)}")
        for lane, (name, label) in enumerate(zip(summary.names, summary.labels, strict=True))
    ]


def _table(summary: Summary, table: Table) -> list[str]:
    titles, labelled = _titles(summary), [table.label_heading] if table.label_heading else []
    lines = [
        ["lane", *labelled, *table.headings, ""],
        [":--"] * (1 + len(labelled)) + ["--:"] * len(table.columns) + [":--"],
    ]
    for row in table.rows:
        label = [summary.text(row.label, code_span)] if labelled else []
        figures = [f"**{each.text}**" if each.best else each.text for each in row.entries]
        standing = summary.text(row.standing, code_span)
        lane = titles[row.lane] + (row.step and f" at {row.step}")
        lines.append([lane, *label, *figures, f"**{standing}**" if row.tone and standing else standing])
    has_best = any(each.best for row in table.rows for each in row.entries)
    key = " Bold marks the best of the lanes that qualify." if has_best else ""
    blocks = [table_rows(lines if any(row.standing for row in table.rows) else [each[:-1] for each in lines])]
    blocks += [f"{table.note}.{key}"] if table.note else []
    if table is summary.tables[0] and len(table.rows) <= ROWS_IN_VIEW:
        return blocks
    return details(sentence_case(table.title), blocks, opened=len(table.rows) <= ROWS_IN_VIEW)


def export_summary(summary: Summary, options: ExportOptions, of_rounds: Sequence[str] = ()) -> str:
    def text(words: Words) -> str:
        return summary.text(words, code_span)

    def listing(findings: list[Finding], mark: str = "") -> list[str]:
        return bullets(mark + text(each.sentence) for each in findings)

    headline, method = summary.findings[0], summary.method
    more = spaced(each.sentence for each in summary.of_kind("verdict", "detail"))
    named = f", named {code_span(summary.name)}" if summary.name else ""
    facts = method.facts | {f"Lane {lane_letter(lane)}": each for lane, each in enumerate(method.lanes)}
    blocks = [
        f"### {text(headline.claim)}",
        text(headline.under_headline),
        *(f"**{text(each.sentence)}**" for each in summary.of_kind("doubt")),
        text(more),
        *listing(summary.of_kind("breach"), "✗ "),
        f"A streamrace {summary.description}{named}{':' if summary.question else '.'}",
        *prompt_block(summary.question),
        *(block for table in summary.tables for block in _table(summary, table)),
        *bullets(f"**{each.status}** {text(each.sentence)}" for each in summary.rulings),
        *listing(summary.of_kind("failure", "caveat", "note")),
        *of_rounds,
        *details("Method", bullets(f"{name}: {code_span(value)}" for name, value in facts.items())),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def export(playback: Playback, options: ExportOptions) -> str:
    summary = summarize(playback.final)
    of_rounds = rounds_blocks(playback.final, _titles(summary), not options.numbers_only)
    return export_summary(summary, options, of_rounds)
