"""Changes the live screen's setup, through dialogs or by taking up a past run."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from ....race.config.setup import Setup
from ....race.runs.playback import Playback
from ...dialogs.files import attach_dialog, save_race_dialog
from ...dialogs.history import HistoryDialog
from ...dialogs.lanes import LanePicker
from ...dialogs.settings import settings_form
from ...replay_session import ReplaySession
from ...saved_runs import Reuse, cases_of
from ..replay import screen_for

if TYPE_CHECKING:
    from .screen import LiveScreen

_EDITORS = {"lanes": LanePicker, "settings": settings_form, "attach": attach_dialog}


def edit(screen: "LiveScreen", part: str) -> None:
    before = screen.session.setup

    def apply(setup: Setup | None) -> None:
        if setup:
            with screen.showing_errors():
                if setup.lanes != before.lanes:
                    screen.voting.end()
                    screen.change(round=None)
                screen.session.apply_setup(setup)
                screen.change(sort=screen.options.sort if setup.metric == before.metric else None)
        screen.rest_keys()

    screen.app.push_screen(_EDITORS[part](before), apply)


def save_race(screen: "LiveScreen") -> None:
    setup, run = screen.session.setup, screen.session.run
    has_own = setup.cases and (len(setup.cases.items) > 1 or not setup.cases.are_typed)
    if run and not (has_own or run.header.cases):
        setup = setup.replace(cases=cases_of(run.header))
    screen.app.push_screen(save_race_dialog(setup), lambda text: screen.show_message(text) if text else None)


def browse_history(screen: "LiveScreen") -> None:
    def take_up(playback: Playback, reuse: Reuse | None) -> None:
        if reuse:
            with screen.showing_errors():
                screen.voting.end()
                screen.session.take_up(playback)
                screen.change(round=None, sort=None)
                if reuse == "rerun":
                    screen.action_again()
                else:
                    screen.action_type_prompt(follow_up=True)

    async def open_run(path: Path, reuse: Reuse | None) -> None:
        with screen.showing_errors():
            playback = await asyncio.to_thread(Playback.open, path)
            if reuse:
                take_up(playback, reuse)
            else:
                result = ReplaySession(playback)
                result.seek(playback.duration)
                screen.app.push_screen(screen_for(result), lambda reuse: take_up(playback, reuse))

    def chosen(choice: tuple[Path, Reuse | None] | None) -> None:
        screen.rest_keys()
        if choice:
            screen.run_worker(open_run(*choice))

    run = screen.session.run
    screen.app.push_screen(HistoryDialog(being_written=run.path if run and run.running else None), chosen)
