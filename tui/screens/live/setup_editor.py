"""Changes the live screen's setup, through dialogs or by taking up a past run."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from textual.screen import Screen

from ....race.config.setup import Setup
from ....race.runs.playback import Playback
from ...live_session import LiveSession
from ...saved_runs import Reuse, cases_of
from ..race import RaceScreen
from .keyboard import Keyboard
from .voting import Voting


class SetupEditor:
    def __init__(self, screen: RaceScreen, session: LiveSession, keyboard: Keyboard, voting: Voting) -> None:
        self._screen, self._session, self._keyboard, self._voting = screen, session, keyboard, voting

    def edit(self, dialog: Callable[[Setup], Screen[Setup | None]]) -> None:
        self._screen.app.push_screen(dialog(self._session.setup), self._apply)

    def _apply(self, setup: Setup | None) -> None:
        screen, before = self._screen, self._session.setup
        if setup:
            with screen.showing_errors():
                if setup.lanes != before.lanes:
                    self._voting.end()
                    screen.change(round=None)
                self._session.apply_setup(setup)
                if setup.metric != before.metric:
                    screen.change(sort=None)
                screen.catch_up()
        self._keyboard.rest()

    def save(self) -> None:
        from ...dialogs.files import save_race_dialog

        screen, setup, run = self._screen, self._session.setup, self._session.run
        has_own = setup.cases and (len(setup.cases.items) > 1 or not setup.cases.are_typed)
        if run and not (has_own or run.header.cases):
            setup = setup.replace(cases=cases_of(run.header))
        screen.app.push_screen(
            save_race_dialog(setup), lambda text: screen.show_message(text) if text else None
        )

    def browse_history(self, race_again: Callable[[], None]) -> None:
        from ...dialogs.history import HistoryDialog
        from ..replay import result_screen

        screen, run = self._screen, self._session.run

        def take_up(playback: Playback, reuse: Reuse) -> None:
            with screen.showing_errors():
                self._voting.end()
                self._session.take_up(playback)
                screen.change(round=None, sort=None)
                if reuse == "rerun":
                    race_again()
                else:
                    self._keyboard.to_prompt(follow_up=True)

        async def open_run(path: Path, reuse: Reuse | None) -> None:
            with screen.showing_errors():
                playback = await asyncio.to_thread(Playback.open, path)
                if reuse:
                    take_up(playback, reuse)
                else:
                    screen.app.push_screen(result_screen(playback, lambda reuse: take_up(playback, reuse)))

        def chosen(choice: tuple[Path, Reuse | None] | None) -> None:
            self._keyboard.rest()
            if choice:
                screen.run_worker(open_run(*choice))

        screen.app.push_screen(HistoryDialog(being_written=run.path if run and run.running else None), chosen)
