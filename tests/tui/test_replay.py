import pytest
from dashboard import User
from scripted import header_of, records_of, reply

from streamrace.race.runs.playback import Playback
from streamrace.tui.app import Dashboard
from streamrace.tui.replay_session import LOOP_PAUSE_S, ReplaySession
from streamrace.tui.screens.replay import ReplayScreen


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def session(clock):
    words = [f" w{index}" for index in range(10)]
    return ReplaySession(Playback(header_of(["one"]), records_of([reply(1, 1, words)])), clock=clock)


def wait(session, clock, seconds):
    session.advance()
    clock.now += seconds
    session.advance()
    return session.playback.position


def test_it_plays_in_true_time_at_any_speed_and_stands_still_when_paused(session, clock):
    assert wait(session, clock, 2) == 2
    session.speed = 0.1
    assert wait(session, clock, 5) == 2.5
    session.paused = True
    assert wait(session, clock, 50) == 2.5
    clock.now += 50
    session.paused = False
    assert wait(session, clock, 5) == 3


def test_a_presented_loop_pauses_on_the_result_then_counts_down_again(session, clock):
    session.loop, session.options.stage = True, True
    assert wait(session, clock, 11) == 10
    assert wait(session, clock, LOOP_PAUSE_S - 1) == 10
    assert wait(session, clock, 1) == 0
    assert wait(session, clock, 1) == 0
    assert session.view().countdown == 2


async def test_playback_keys_and_the_scrub_bar(session):
    async with Dashboard(ReplayScreen(session)).run_test(size=(100, 30)) as pilot:
        user = User(pilot, session)
        await user.settle()
        await user.press("full_stop", "full_stop", "full_stop", "comma")
        assert "w0 w1▌" in user.text
        assert "paused" in user.text
        assert " replay " in user.text
        await user.press("right_square_bracket", "right_square_bracket", "left_square_bracket")
        assert session.playback.position == 2.5
        await user.press(*["plus"] * 9, "l")
        assert "10× loop" in user.text
        await user.press(*["minus"] * 9, "p")
        assert "replay 0.1×" in user.text
        assert "paused" in user.text
        await user.press("p")
        await pilot.click(offset=(40, 28))
        assert session.playback.position == pytest.approx(5, abs=0.2)
        await user.press("space")
        assert "playing" in user.text
