"""Remakes the pictures in this folder by running real races in the real dashboard.

The local models really run; the other lanes are simulated and labelled as such.
Pass scene names as arguments to remake only those.
"""

import asyncio
import os
import shutil
import sys
import tempfile
import tomllib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from playwright.async_api import async_playwright
from textual.pilot import Pilot

import streamrace
from streamrace.cli.flags_to_setup import read_setup
from streamrace.export.image.cells import rows_of
from streamrace.export.image.png import enlarged_png
from streamrace.export.options import ExportOptions
from streamrace.export.write import export_run
from streamrace.race.client import Engine
from streamrace.race.config.defaults import LOCAL_LINE_UP
from streamrace.race.config.keys import with_keys
from streamrace.race.config.load_plan import load_plan
from streamrace.race.config.setup import Setup
from streamrace.race.metrics.trace import Trace
from streamrace.race.plan.load_shape import LoadShape
from streamrace.race.runs.playback import Playback
from streamrace.render.palette import PALETTES
from streamrace.tui.app import Dashboard
from streamrace.tui.live_session import LiveSession
from streamrace.tui.screens.live.screen import LiveScreen
from streamrace.tui.screens.load import LiveLoadScreen

HERE = Path(__file__).parent
LOCAL = [entry.lane for entry in LOCAL_LINE_UP]
SIMULATED = ["fake:fast", "fake:thinking", "fake:bursty", "fake:failing"]


class Driver:
    def __init__(self, pilot: Pilot[None], session: LiveSession) -> None:
        self.press, self._app, self.session = pilot.press, pilot.app, session

    @property
    def traces(self) -> list[Trace]:
        run = self.session.run
        return run.rounds[-1].traces if run and run.rounds else []

    async def until(self, condition: Callable[[], object]) -> None:
        async with asyncio.timeout(900):
            while not condition():
                await asyncio.sleep(0.02)

    async def finish(self) -> None:
        await self.until(lambda: self.session.run and not self.session.moving)

    async def screenshot(self, name: str) -> None:
        await asyncio.sleep(0.15)
        frame = [list(strip) for strip in self._app.screen._compositor.render_strips()]
        pending[name] = frame, PALETTES[self._app.theme]


# Frames are encoded after all races have ended, since encoding would slow the lanes down.
pending: dict[str, Any] = {}


@asynccontextmanager
async def racing(
    lanes: list[str], size: tuple[int, int], present: bool = False, **keys: Any
) -> AsyncIterator[Driver]:
    with LiveSession(
        with_keys(Setup(), {"lanes": lanes, "prompt": "Why is the sky blue?"} | keys)
    ) as session:
        session.options.stage = present
        async with Dashboard(LiveScreen(session, start=True)).run_test(size=size) as pilot:
            yield Driver(pilot, session)


async def local() -> None:
    async with racing(LOCAL, (124, 36)) as driver:
        await driver.until(lambda: driver.traces and min(len(trace.chunks) for trace in driver.traces) >= 40)
        await driver.screenshot("local-race")
        await driver.finish()
        await driver.press("alt+d")
        await driver.screenshot("detail")


async def gif() -> None:
    prompt = "Give me five tips for a good talk, one sentence each."
    async with racing(LOCAL, (112, 32), prompt=prompt, max_tokens=200) as driver:
        await driver.finish()
        playback: Playback = driver.session.playback()
    export_run(playback, HERE / "race.gif", ExportOptions(columns=112, rows=32))


async def simulated() -> None:
    async with racing(SIMULATED, (164, 46)) as driver:
        await driver.until(lambda: driver.traces and len(driver.traces[1].chunks) >= 105)
        await driver.screenshot("four-lanes")
        await driver.finish()
        await driver.press("ctrl+l")
        await driver.screenshot("lane-picker")
    async with racing(SIMULATED[:3], (80, 24)) as driver:
        await driver.finish()
        await driver.screenshot("80x24")
    async with racing(SIMULATED[:3], (132, 40), present=True) as driver:
        await driver.until(lambda: driver.traces and len(driver.traces[0].chunks) >= 160)
        await driver.screenshot("presenting")


async def rounds() -> None:
    async with racing(["fake:fast", "fake:bursty", "fake:slow"], (164, 42), rounds=8) as driver:
        await driver.finish()
        await driver.press("alt+m")
        await driver.screenshot("rounds-light")


async def cases() -> None:
    quiz = tomllib.loads((HERE.parent / "examples" / "quiz.toml").read_text())
    quiz["cases_file"] = HERE.parent / "examples" / quiz["cases_file"]
    async with racing(quiz.pop("lanes"), (140, 34), **quiz) as driver:
        await driver.finish()
        assert driver.session.run
        wrong = [r.number for r in driver.session.run.rounds if len({t.passed for t in r.traces}) > 1]
        await driver.press(*["shift+right"] * next(iter(wrong), 1))
        await driver.screenshot("cases")


async def tasks() -> None:
    agent = tomllib.loads((HERE.parent / "examples" / "agent.toml").read_text())
    agent |= {key: HERE.parent / "examples" / agent[key] for key in ("cases_file", "tools")}
    async with racing(agent.pop("lanes"), (164, 46), **agent) as driver:
        await driver.finish()
        await driver.press("shift+right")
        await driver.screenshot("tasks")


async def voice() -> None:
    setup = read_setup(voice=True, race=HERE.parent / "examples" / "call.toml")
    with Engine() as engine:
        run = engine.start(setup.plan(), False)
        while run.running:
            engine.poll(0.25)
    export_run(Playback(run.header, run.records), HERE / "voice-race.png", ExportOptions(round=3))


async def load() -> None:
    setup = with_keys(Setup(), {"lanes": ["fake:fast", "fake:bursty"], "max_tokens": 40})
    plan = load_plan(setup, LoadShape(by="concurrency", steps=(4, 8, 16, 32, 64), duration_s=6))
    with Engine() as engine:
        run = engine.start_load(plan, True, kept=False)
        async with Dashboard(LiveLoadScreen(engine, run)).run_test(size=(150, 46)) as pilot:
            driver = Driver(pilot, LiveSession(setup))
            await driver.until(lambda: not run.running)
            await driver.screenshot("load")


async def exports() -> None:
    """The card and the page's first screen, which needs chromium."""
    with tempfile.TemporaryDirectory() as folder:
        report = await streamrace.arun(
            race=HERE.parent / "examples/quiz.toml", require=["first_answer_ms<1000"]
        )
        report.export(HERE / "card.png", card=True)
        address = report.export(Path(folder) / "page.html").as_uri()
        async with async_playwright() as playwright:
            flags = ["--disable-gpu", "--disable-quic"]
            browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
            page = await browser.new_page(viewport={"width": 1280, "height": 1104}, device_scale_factor=1.5)
            await page.goto(address)
            await page.screenshot(path=HERE / "page.png")


def main() -> None:
    scenes = {
        scene.__name__: scene for scene in (local, gif, simulated, rounds, cases, tasks, load, voice, exports)
    }
    if set(sys.argv[1:]) - scenes.keys():
        sys.exit(f"Name any of these scenes, or none for all: {' '.join(scenes)}")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_DATA_HOME=folder, XDG_CONFIG_HOME=folder)
        for name in sys.argv[1:] or scenes:
            asyncio.run(scenes[name]())
    for name, (frame, palette) in pending.items():
        (HERE / f"{name}.png").write_bytes(enlarged_png(rows_of(frame, palette), palette.background))
        print(HERE / f"{name}.png")


if __name__ == "__main__":
    main()
