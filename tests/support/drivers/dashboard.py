"""Drives the real dashboard and engine with Textual's pilot."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup
from streamrace.render.layout import Slot
from streamrace.tui.app import Dashboard
from streamrace.tui.live_session import LiveSession
from streamrace.tui.screens.live.screen import LiveScreen


def plain(lines):
    return "\n".join("".join(segment.text for segment in line).rstrip() for line in lines)


def screen_text(app):
    return plain(app.screen._compositor.render_strips())


class User:
    def __init__(self, pilot, session):
        self.pilot, self.app, self.session = pilot, pilot.app, session

    @property
    def text(self):
        return screen_text(self.app)

    @property
    def board(self):
        return self.app.screen.board

    def panel(self, kind, number=0):
        return self.board.panels[Slot(kind, number)]

    def pane(self, position):
        return plain(self.panel("pane", position).lines)

    @property
    def panes_shown(self):
        return [pane.slot.number for pane in self.board.panes]

    def where(self, words):
        """The screen cell at which these words first stand."""
        return next((row.index(words), y) for y, row in enumerate(self.text.split("\n")) if words in row)

    async def paint(self):
        # A frame can call for a new layout, and that for another frame.
        for _ in range(3):
            await self.pilot.pause()

    async def settle(self):
        await self.paint()
        while busy := [worker.wait() for worker in self.app.workers if not worker.is_finished]:
            await asyncio.gather(*busy, return_exceptions=True)
            await self.paint()

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def command(self, *keys):
        """Presses plain keys as commands, leaving the prompt first if need be."""
        await self.press(*([] if self.app.screen.commanding else ["escape"]), *keys)

    async def drag(self, start, end):
        await self.pilot.mouse_down(offset=start)
        await self.pilot.hover(offset=end)
        await self.pilot.mouse_up(offset=end)
        await self.paint()

    async def enter(self, text):
        """Types the text in one burst, as a quick typist does."""
        for character in text:
            self.app.post_message(events.Key("space" if character == " " else character, character))
        await self.settle()
        await self.press("enter")

    async def resize(self, width, height):
        await self.pilot.resize_terminal(width, height)
        await self.until(lambda: self.app.screen.size == (width, height))
        self.app.screen._compositor.render_strips()

    async def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.02)
        await self.paint()

    async def see(self, words):
        await self.until(lambda: words in self.text)

    async def finish(self):
        await self.until(lambda: self.session.run and not self.session.moving)


@asynccontextmanager
async def watching(run, size=(100, 30), **keys):
    """Shows a scripted run, with the plain keys as commands."""
    session = LiveSession(with_keys(Setup(), {"lanes": ["fake:fast"] * len(run.names)} | keys))
    session.run, run.clock = run, lambda: run.last_at
    async with Dashboard(LiveScreen(session)).run_test(size=size, notifications=True) as pilot:
        user = User(pilot, session)
        await user.settle()
        await user.command()
        yield user


@asynccontextmanager
async def dashboard(*lanes, size=(140, 40), save=True, start=True, loop=False, **keys):
    setup = with_keys(Setup(), {"lanes": lanes, "prompt": "Go" if start else ""} | keys)
    with LiveSession(setup, save) as session:
        app = Dashboard(LiveScreen(session, start=start, loop=loop))
        async with app.run_test(size=size, notifications=True) as pilot:
            user = User(pilot, session)
            await user.settle()
            yield user
