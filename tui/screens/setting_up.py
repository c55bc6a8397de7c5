"""The part of the live screen that changes the setup, and reuses past runs."""

import asyncio
from pathlib import Path

from textual import work

from ...race.config.setup import Setup
from ...race.runs.playback import Playback
from ..saved_runs import Reuse
from .voting import Voting


class SettingUp(Voting):
    def apply_setup(self, setup: Setup | None) -> None:
        if setup:
            with self.showing_errors():
                before = self.session.setup
                if setup.lanes != before.lanes:
                    self.end_vote()
                    self.change(round=None)
                self.session.apply_setup(setup)
                if setup.metric != before.metric:
                    self.change(sort=None)
                self.catch_up()
        self.rest()

    def action_lanes(self) -> None:
        from ..dialogs.lanes import LanePicker

        self.app.push_screen(LanePicker(self.session.setup), self.apply_setup)

    def action_settings(self) -> None:
        from ..dialogs.settings import settings_form

        self.app.push_screen(settings_form(self.session.setup), self.apply_setup)

    def action_attach(self) -> None:
        from ..dialogs.files import attach_dialog

        self.app.push_screen(attach_dialog(self.session.setup), self.apply_setup)

    def action_save_race(self) -> None:
        from ..dialogs.files import save_race_dialog

        setup, run = self.session.setup, self.session.run
        if run and len(setup.prompts) <= 1 and not setup.source:
            setup = setup.replace(prompts=(run.header.prompt,))
        self.app.push_screen(save_race_dialog(setup), lambda text: self.show_message(text) if text else None)

    def action_history(self) -> None:
        from ..dialogs.history import HistoryDialog

        def chosen(choice: tuple[Path, Reuse | None] | None) -> None:
            self.rest()
            if choice:
                self._take_up(*choice)

        run = self.session.run
        dialog = HistoryDialog(being_written=run.path if run and run.running else None)
        self.app.push_screen(dialog, chosen)

    @work
    async def _take_up(self, path: Path, reuse: Reuse | None) -> None:
        from .replay import result_screen

        with self.showing_errors():
            playback = await asyncio.to_thread(Playback.open, path)
            if reuse:
                self._reuse(playback, reuse)
            else:
                self.app.push_screen(result_screen(playback, lambda reuse: self._reuse(playback, reuse)))

    def _reuse(self, playback: Playback, reuse: Reuse) -> None:
        with self.showing_errors():
            self.end_vote()
            self.session.take_up(playback)
            self.change(round=None, sort=None)
            self.catch_up()
            if reuse == "rerun":
                self.race(None)
            else:
                self.action_type_prompt(True)
