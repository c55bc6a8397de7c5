import re

import pytest
from dashboard import User, plain
from hypothesis import given
from hypothesis import strategies as st
from scenes import load_sweep

from streamrace.race.client import Engine
from streamrace.race.config.keys import with_keys
from streamrace.race.config.load_plan import load_plan
from streamrace.race.config.setup import Setup
from streamrace.race.plan.load_shape import LoadShape
from streamrace.render.lines import width_of
from streamrace.render.load_frame import draw_load
from streamrace.render.palette import DARK
from streamrace.render.view import styles_of
from streamrace.tui.app import Dashboard
from streamrace.tui.screens.load import LiveLoadScreen
from streamrace.tui.screens.replay import replay_screen

SWEEP = load_sweep((1, 2, 4, 8, 16), slots=(4, 16))


@pytest.mark.parametrize("size", [(80, 24), (132, 38), (240, 60)], ids="{0[0]}x{0[1]}".format)
def test_layout(snapshot, size):
    frame = draw_load(styles_of(DARK), SWEEP, SWEEP.last_at, *size)
    assert [width_of(line) for line in frame] == [size[0]] * size[1]
    assert plain(frame) == snapshot


@given(st.integers(0, 130), st.integers(0, 40))
def test_any_size_is_filled_exactly(width, height):
    frame = draw_load(styles_of(DARK), SWEEP, SWEEP.last_at, width, height)
    assert [width_of(line) for line in frame] == [width] * height


def test_a_picture_grows_to_hold_every_step_and_note():
    run = load_sweep(range(1, 16), slots=(4, 16))
    short = plain(draw_load(styles_of(DARK), run, run.last_at, 128, 36))
    shown = len(re.findall(r"\d at once +\d", short))
    assert re.search(f" {30 - shown} earlier steps .*not shown", short)
    frame = draw_load(styles_of(DARK), run, run.last_at, 128, 36, grow=True)
    assert {width_of(line) for line in frame} == {128}
    assert "not shown" not in plain(frame)
    assert len(re.findall(r"\d at once +\d", plain(frame))) == 30


async def test_a_live_test_is_stopped_exported_and_replayed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    setup = with_keys(Setup(), {"lanes": ["fake:fast"], "max_tokens": 5})
    plan = load_plan(setup, LoadShape(by="concurrency", steps=(2, 3, 4), duration_s=2))
    with Engine() as engine:
        run = engine.start_load(plan, tmp_path / "load.jsonl", kept=True)
        async with Dashboard(LiveLoadScreen(engine, run)).run_test(size=(140, 40)) as pilot:
            user = User(pilot, None)
            await user.see("step 2/3")
            await user.press("escape")
            await user.see("was cut short")
            # Which word it is depends on how much of the second step had finished.
            assert re.search("simulated/fast (reached|peaked at)", user.text)
            await user.press("i")
            await user.see("Steps")
            await user.press("escape", "e", "enter")
            await user.until(lambda: list(tmp_path.glob("race-*.png")))

    async with Dashboard(replay_screen(run.path, speed=10)).run_test(size=(140, 40)) as pilot:
        user = User(pilot, None)
        for size in [(1, 1), (7, 3), (60, 2), (140, 40)]:
            await user.resize(*size)
        await user.see("■ ended")
        assert "replay 10×" in user.text
        assert "was cut short" in user.text
        await user.press("comma")
        assert "‖ paused" in user.text
        assert "was cut short" not in user.text
