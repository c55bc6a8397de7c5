import io
import sys

import pytest

from streamrace.common.errors import InputError
from streamrace.providers.audio.user_speech import decoded
from streamrace.providers.request import Attachment

np = pytest.importorskip("numpy")
soundfile = pytest.importorskip("soundfile")


def file_of(samples, rate=16_000, kind="WAV", depth=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, depth, format=kind)
    return Attachment("said", "audio/wav", file.getvalue())


def sine(rate, seconds=1.0, height=0.5):
    return height * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)


def samples_of(file, rate=24_000):
    return np.frombuffer(decoded(file, rate).pcm, "<i2") / 32_768


@pytest.mark.parametrize(
    "kind, depth, rate, channels",
    [
        ("WAV", "PCM_U8", 8_000, 1),
        ("WAV", "FLOAT", 96_000, 6),
        ("FLAC", "PCM_24", 44_100, 2),
        ("OGG", "VORBIS", 48_000, 2),
        ("MP3", None, 22_050, 1),
    ],
)
def test_any_format_becomes_the_same_sound(kind, depth, rate, channels):
    samples = samples_of(file_of(np.tile(sine(rate)[:, None], channels), rate, kind, depth))
    assert len(samples) == pytest.approx(24_000, abs=2)
    assert np.abs(np.fft.rfft(samples, 24_000)).argmax() == 440
    assert samples.std() == pytest.approx(0.5 / 2**0.5, rel=0.06)


def test_what_is_too_loud_is_clipped_and_not_wrapped():
    samples = samples_of(file_of(sine(16_000, height=3), depth="FLOAT"))
    loud = np.abs(sine(24_000)) > 0.3
    assert np.all(samples[loud] * np.sign(sine(24_000)[loud]) > 0.85)


@pytest.mark.parametrize(
    "file, cause",
    [
        (file_of(np.zeros(0)), "said is empty"),
        (file_of(np.zeros(16_000)), "said is silent"),
        (file_of(sine(16_000, 0.05)), "too short: 50 ms"),
        (file_of(sine(1_000, 121), 1_000), "too long"),
        (Attachment("said", "audio/wav", b"Dear Sir or Madam"), "said is not audio"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(file, cause):
    with pytest.raises(InputError, match=cause):
        decoded(file, 24_000)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "streamrace.providers.audio.decode", raising=False)
    monkeypatch.setitem(sys.modules, "soxr", None)
    with pytest.raises(InputError, match=r'pip install "\.\[voice\]"'):
        decoded(file_of(sine(16_000)), 24_000)
