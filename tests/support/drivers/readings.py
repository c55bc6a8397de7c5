"""A scripted run's results, read as text."""

from streamrace.api import reports
from streamrace.race.results.summary import summarize


def report_of(run):
    return reports.report_of(run, [])


def sentences_of(run):
    summary = summarize(run)
    return [summary.text(each.sentence) for each in summary.verdict]


def caveats_of(run):
    return report_of(run).caveats


def column_of(table, heading):
    return [row.entries[table.headings.index(heading)].text for row in table.rows]
