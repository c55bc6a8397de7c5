import pytest

from streamrace.render.palette import DARK, LIGHT


def luminance(colour):
    channels = [int(colour[index : index + 2], 16) / 255 for index in (1, 3, 5)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05


def contrast(*colours):
    low, high = sorted(map(luminance, colours))
    return high / low


@pytest.mark.parametrize("palette", [DARK, LIGHT], ids=["dark", "light"])
def test_every_text_colour_contrasts_with_the_background(palette):
    assert contrast(palette.faint, palette.background) >= 4.5
    for colour in (
        *palette.lanes,
        palette.text,
        palette.muted,
        palette.faint,
        palette.success,
        palette.warning,
        palette.error,
    ):
        assert contrast(colour, palette.background) >= 3.5, colour
