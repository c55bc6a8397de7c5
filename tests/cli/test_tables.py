import pytest
from rich.console import Console
from scenes import load_sweep

from streamrace.cli.output.tables import print_steps
from streamrace.race.results.tables import steps_table


@pytest.mark.parametrize("width", [40, 60, 80, 200])
def test_a_lane_s_steps_are_one_table_which_names_what_it_leaves_out(width):
    run, console = load_sweep((1, 4, 32), slots=(4, 16)), Console(width=width)
    table = steps_table(run)
    with console.capture() as printed:
        print_steps(console, table, run.names)
    text = printed.get()
    assert text.count("32 at once") == len(run.names)
    assert max(map(len, text.splitlines())) <= width
    assert all(heading in " ".join(text.split()) for heading in table.headings)
    assert ("--json" in text) == (width < 200)
