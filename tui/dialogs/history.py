"""The dialog for searching saved runs, and opening, reusing, naming or deleting one."""

import asyncio
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.binding import Binding
from textual.widgets import DataTable

from ...common.errors import InputError
from ...common.text import DASH, one_line
from ...race.history import RunListing, delete_run, list_runs, name_run
from ...render.lines import shorten, shorten_name
from ..saved_runs import Reuse
from ..widgets.key_hints import Hint
from .base import CLOSE, input_field
from .form import Field, Form
from .picker import ListDialog

_MAX_SHOWN = 300
_DATE_WIDTH = len("2026-01-01 00:00")


class HistoryDialog(ListDialog[tuple[Path, Reuse | None]]):
    BINDINGS: ClassVar = [
        Binding("ctrl+r", "submit('rerun')"),
        Binding("ctrl+f", "submit('continue')", priority=True),
        Binding("ctrl+n", "name"),
        Binding("ctrl+d", "delete", priority=True),
    ]

    def __init__(self, being_written: Path | None = None) -> None:
        hints = [
            Hint("enter", "open", "submit"),
            Hint("^r", "rerun", "submit('rerun')"),
            Hint("^f", "continue", "submit('continue')"),
            Hint("^n", "name", "name"),
            Hint("^d", "delete", "delete"),
        ]
        self._being_written = being_written
        self._runs: list[RunListing] = []
        self._shown: list[RunListing] = []
        self._pending_delete: RunListing | None = None
        self._search = input_field(placeholder="Reading the saved runs…")
        self._table: DataTable[Text] = DataTable(cursor_type="row")
        self._table.can_focus = False
        self.list_widget = self._table
        super().__init__("History", [*hints, CLOSE], self._search, self._table)

    def on_mount(self) -> None:
        self._reload()

    def on_resize(self) -> None:
        self.call_after_refresh(lambda: self._fill(self._table.cursor_row))

    def on_input_changed(self) -> None:
        self._fill()

    def _fill(self, row: int = 0) -> None:
        self.show_error()
        self._pending_delete = None
        self._shown = [run for run in self._runs if run.matches(self._search.value)][:_MAX_SHOWN]
        room = max(self._table.size.width - _DATE_WIDTH - 10, 24)
        widths = {
            "date": _DATE_WIDTH,
            "prompt": room * 4 // 10,
            "lanes": room * 35 // 100,
            "winner": room // 4,
        }
        self._table.clear(columns=True)
        for label, width in widths.items():
            self._table.add_column(label, width=width)
        for run in self._shown:
            name = f"{one_line(run.name)}  " if run.name else ""
            title = Text.assemble((name, "bold"), one_line(run.problem or run.title))
            title.truncate(widths["prompt"], overflow="ellipsis")
            winner = "unfinished" if run.unfinished else one_line(run.winner or DASH)
            self._table.add_row(
                Text(f"{run.created:%Y-%m-%d %H:%M}", "dim"),
                title,
                Text(shorten(one_line(", ".join(run.lanes)), widths["lanes"]), "dim"),
                Text(shorten_name(winner, widths["winner"])),
            )
        self._table.move_cursor(row=row)

    @property
    def _selected(self) -> RunListing | None:
        return self._shown[self._table.cursor_row] if self._shown else None

    async def action_navigate(self, action: str) -> None:
        self.show_error()
        self._pending_delete = None
        await super().action_navigate(action)

    def action_submit(self, reuse: Reuse | None = None) -> None:
        if self._selected:
            self.dismiss((self._selected.path, reuse))

    def on_data_table_row_selected(self) -> None:
        self.action_submit()

    def action_name(self) -> None:
        if run := self._selected:
            dialog = Form(
                "Name this run",
                {one_line(run.title, 68): [Field("name", "Name", "none")]},
                {"name": run.name},
                lambda changes: name_run(run.path, changes.get("name", run.name) or ""),
            )
            self.app.push_screen(dialog, lambda _: self.call_next(self._reload))

    def action_delete(self) -> None:
        run = self._selected
        if run and run is not self._pending_delete:
            self._pending_delete = run
            self.show_error("Press ctrl+d again to delete this run for good.")
        elif run:
            try:
                delete_run(run.path)
            except InputError as error:
                self.show_error(error)
            else:
                self._reload()

    @work(exclusive=True)
    async def _reload(self) -> None:
        self._runs = [run for run in await asyncio.to_thread(list_runs) if run.path != self._being_written]
        self._search.placeholder = "Search prompts, names and lanes" if self._runs else "No run is saved yet"
        self._fill(self._table.cursor_row)
