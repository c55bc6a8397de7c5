"""No terminal, from one cell up, crashes a screen or a dialog."""

import random

import pytest
import scenes
from dashboard import User, watching
from scripted import header_of, records_of

from streamrace.race.runs.playback import Playback
from streamrace.tui.app import Dashboard
from streamrace.tui.dialogs.confirm import ConfirmDialog
from streamrace.tui.dialogs.export import ExportDialog
from streamrace.tui.replay_session import ReplaySession
from streamrace.tui.screens.replay import ReplayScreen

pytestmark = pytest.mark.slow

PLAYBACK = Playback(header_of(scenes.NAMES), records_of(scenes.lanes()))


async def squeeze(user, seed):
    """A crash may need one exact width, so every small one gets a turn."""
    heights = random.Random(seed)
    for width in [*range(1, 16), 25, 36, 60]:
        await user.resize(width, heights.choice([1, 2, 3, 5, 8, 18, 24]))
    await user.resize(40, 1)
    await user.press("down", "pagedown", "up")
    assert user.app.is_running


@pytest.mark.parametrize("key", ["enter", "l", "a", "o", "u", "h", "i", "d", "O", "question_mark", "ctrl+p"])
async def test_the_dashboard_and_each_dialog(key):
    async with watching(scenes.cases(), cases=["One", "Two"]) as user:
        user.app.screen.show_message("A message that has to be wrapped.")
        await user.press(key)
        assert len(user.app.screen_stack) == (1 if key == "enter" else 2)
        await squeeze(user, key)


@pytest.mark.parametrize(
    "dialog", [None, lambda: ExportDialog(PLAYBACK), lambda: ConfirmDialog("A", "B?", "c")]
)
async def test_a_replay_and_the_other_dialogs(dialog):
    async with Dashboard(ReplayScreen(ReplaySession(PLAYBACK, speed=10))).run_test() as pilot:
        if dialog:
            await pilot.app.push_screen(dialog())
        await squeeze(User(pilot, None), 0)
