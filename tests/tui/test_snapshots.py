"""After an intended change, run pytest tests/tui --snapshot-update and review the diff."""

import pytest
import scenes
from dashboard import User

from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup
from streamrace.tui.app import Dashboard
from streamrace.tui.live_session import LiveSession
from streamrace.tui.screens.live.screen import LiveScreen

STATES = {
    "empty": (lambda: None, []),
    "loading": (scenes.loading, []),
    "racing": (scenes.racing, []),
    "finished": (scenes.finished, []),
    "rounds": (scenes.several_rounds, []),
    "all-failed": (scenes.all_failed, []),
    "presenting": (scenes.finished, ["f5"]),
    "cases": (scenes.cases, []),
    "one-case": (scenes.cases, ["shift+right", "shift+right"]),
    "time-axis": (scenes.finished, ["escape", "T"]),
}


def showing(run, theme="dark"):
    session = LiveSession(with_keys(Setup(), {"lanes": ["fake:fast", "fake:slow"]}))
    if run:
        session.run, run.clock = run, lambda: run.last_at
    return Dashboard(LiveScreen(session), theme)


@pytest.mark.parametrize("size", [(80, 24), (132, 38), (240, 60)], ids="{0[0]}x{0[1]}".format)
@pytest.mark.parametrize("state", STATES)
async def test_layout(snapshot, state, size):
    scene, keys = STATES[state]
    app = showing(scene())
    async with app.run_test(size=size) as pilot:
        user = User(pilot, None)
        await user.settle()
        await user.press(*keys)
        assert user.text == snapshot


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_colours(snap_compare, theme):
    assert snap_compare(showing(scenes.finished(), theme), terminal_size=(100, 30))
