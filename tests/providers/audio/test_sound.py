"""Where speech begins and ends, in clean audio and on a noisy line."""

from array import array

import pytest
from phone_server import hiss, with_hiss
from voice_server import tone

from streamrace.providers.audio.encoding import Encoding
from streamrace.providers.audio.sound import Sounds

RATE = 24_000
CLICK = array("h", [30_000, -30_000] * 24).tobytes()
SOFT_F = hiss(0.12, level=184)


def quiet(seconds):
    return bytes(2 * round(seconds * RATE))


def edges_ms(pcm, rate=RATE, piece=None):
    sounds = Sounds(rate)
    for start in range(0, len(pcm), piece or len(pcm)):
        sounds.pcm += pcm[start : start + (piece or len(pcm))]
        sounds.start()
    return [each and each / rate * 1000 for each in (sounds.start(), sounds.end())]


@pytest.mark.parametrize("piece", [None, 481])
@pytest.mark.parametrize(
    ("pcm", "start", "end"),
    [
        (quiet(0.2513) + tone(0.5) + quiet(1), 251.3, 751.3),
        (with_hiss(quiet(1.8) + tone(0.5) + quiet(2)), 1800, 2300),
        (with_hiss(quiet(0.1) + tone(0.5) + quiet(0.1)), 100, 600),
        (with_hiss(quiet(0.2) + tone(0.5) + quiet(1), level=330), 200, 700),
        (quiet(0.5) + hiss(1.3) + tone(0.5), 1800, 2300),
        (quiet(0.3) + CLICK + quiet(1.498) + tone(0.5) + quiet(0.5) + CLICK, 1800, 2300),
        (quiet(0.4) + SOFT_F + tone(0.5) + SOFT_F + quiet(0.4), 400, 1140),
        (hiss(0.02, level=350) + tone(0.5) + hiss(0.3, level=200) + tone(0.1), 0, 920),
        (quiet(0.05) + SOFT_F + tone(0.5), 50, 670),
        (with_hiss(quiet(0.4) + SOFT_F + tone(0.5) + quiet(1), level=40), 400, 1020),
    ],
    ids=[
        "clean",
        "hiss",
        "little hiss",
        "loud hiss",
        "late hiss",
        "clicks",
        "f",
        "no pause",
        "early f",
        "f in hiss",
    ],
)
def test_speech_is_found_to_a_few_milliseconds(pcm, start, end, piece):
    assert edges_ms(pcm, piece=piece) == pytest.approx([start, end], abs=3)


@pytest.mark.parametrize(
    "pcm", [quiet(1), hiss(2.0), hiss(2.0, level=500), quiet(1) + CLICK + quiet(1)], ids=range(4)
)
def test_silence_hiss_and_a_click_are_no_sound(pcm):
    assert edges_ms(pcm) == [None, None]


@pytest.mark.parametrize(
    ("name", "codes", "samples"),
    [("pcmu", b"\xff\x80\x00", [0, 32_124, -32_124]), ("pcma", b"\xd5\xaa\x2a", [8, 32_256, -32_256])],
)
def test_g711_has_its_standard_codes(name, codes, samples):
    encoding = Encoding(name, 8_000)
    assert list(array("h", encoding.decode(codes))) == samples
    assert encoding.encode(array("h", [0, 32_767, -32_768]).tobytes()) == codes
