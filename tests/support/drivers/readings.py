"""A scripted run's results, read as text."""

from streamrace.api import reports
from streamrace.race.results.summary import summarize


def report_of(run):
    kind = reports.LoadReport if run.header.load else reports.Report
    return reports.report_of(kind, run, reports.Recording(run.header, [], run.saved_path))


def sentences_of(run):
    summary = summarize(run)
    return [summary.text(each.sentence) for each in summary.verdict]


def caveats_of(run):
    return report_of(run).caveats


def column_of(table, heading):
    return [row.entries[table.headings.index(heading)].text for row in table.rows]
