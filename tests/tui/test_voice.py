import sys
from types import SimpleNamespace

import pytest
from dashboard import dashboard
from voice_server import RATE, WORDS, tone, voice_server

pytestmark = pytest.mark.slow

pytest.importorskip("soundfile")


class PortAudioError(Exception):
    pass


def sound_card(monkeypatch, works=True):
    """Stands in for sounddevice, with a microphone that hears half a second of tone."""
    played = []

    def check():
        if not works:
            raise PortAudioError("Error querying device -1")

    def record(callback, **_):
        check()
        start = lambda: callback(tone(0.5, 48_000), 24_000, None, None)  # noqa: E731
        return SimpleNamespace(samplerate=48_000.0, start=start, stop=check, close=check)

    def play(samples, rate):
        check()
        played.append((bytes(samples), rate))

    card = SimpleNamespace(RawInputStream=record, play=play, stop=check, PortAudioError=PortAudioError)
    monkeypatch.setitem(sys.modules, "sounddevice", card)
    return played


async def test_talking_following_up_and_listening(monkeypatch):
    played = sound_card(monkeypatch)
    async with voice_server() as server, dashboard(server.lane("realtime"), start=False) as user:
        await user.press("space")
        await user.see("recording 0.5 s")
        await user.press("space")
        await user.finish()
        await user.see("".join(WORDS))
        await user.command("j")
        assert played == [(tone(0.5, silence_s=0.25) + tone(0.5) * 2, RATE)]

        await user.press("g", "space")
        await user.finish()
        assert user.text.count("› A spoken question") == 2
        await user.press("space", "escape")
        assert "recording 0" not in user.text
        (call,) = server.calls
        assert [len(turn.heard) for turn in call.turns] == [RATE, RATE]


async def test_with_no_sound_device_it_says_so_and_still_races(monkeypatch):
    sound_card(monkeypatch, works=False)
    async with voice_server() as server, dashboard(server.lane("live")) as user:
        await user.finish()
        await user.press("space")
        await user.see("There is no microphone")
        await user.press("alt+j")
        await user.see("There is no loudspeaker")
        assert user.session.run.completed
