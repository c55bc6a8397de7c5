from dataclasses import replace

import pytest
from rich.console import Console
from scenes import load_sweep
from scripted import failed, load_of, reply, run_of

from streamrace.cli.output.tables import print_table
from streamrace.providers.events import Failure
from streamrace.race.results.summary import summarize


@pytest.mark.parametrize("width", [40, 60, 80, 200])
def test_a_lane_s_steps_are_one_table_which_names_what_it_leaves_out(width):
    run, console = load_sweep((1, 4, 32), slots=(4, 16)), Console(width=width)
    summary = summarize(run)
    (table,) = summary.tables
    with console.capture() as printed:
        print_table(console, summary, table)
    text = printed.get()
    assert text.count("32 at once") == len(run.names)
    assert max(map(len, text.splitlines())) <= width
    assert all(heading in " ".join(text.split()) for heading in table.headings)
    assert ("--json" in text) == (width < 200)


def test_failures_stay_in_the_narrowest_table():
    run, console = load_of([[reply(), failed(Failure("Full."))]]), Console(width=30)
    with console.capture() as printed:
        print_table(console, summary := summarize(run), summary.tables[0])
    _, headings, _, row, *_ = printed.get().splitlines()
    assert (headings.split()[-1], row.split()[-1]) == ("failed", "1")


@pytest.mark.parametrize("width", range(50, 121, 5))
def test_a_race_s_tables_leave_room_for_names_and_their_labels(width):
    summary = summarize(run_of(*([reply(0.1 + n / 100), reply(0.3)] for n in range(12))))
    summary = replace(summary, names=["SmolLM2-360M", "SmolLM2-135M"], labels=["cpu int8"] * 2)
    console = Console(width=width)
    with console.capture() as printed:
        for table in summary.tables:
            print_table(console, summary, table)
    assert max(map(len, printed.get().splitlines())) <= width
    assert "A SmolLM2-360M cpu int8" in printed.get()
    assert "…" not in printed.get()
