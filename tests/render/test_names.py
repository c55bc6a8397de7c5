"""Names on screen keep what tells lanes apart."""

import pytest

from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup
from streamrace.render.lines import shorten_name
from streamrace.render.view import lane_names


def names_of(*lanes):
    return lane_names(with_keys(Setup(), {"lanes": lanes}).specs())


def test_a_server_of_ones_own_goes_by_its_kind_until_two_must_be_told_apart():
    first, second = (f"ollama:tiny@http://127.0.0.1:{port}" for port in (11601, 11602))
    assert names_of(first) == ["ollama/tiny"]
    assert names_of(first, second) == ["ollama:11601/tiny", "ollama:11602/tiny"]


def test_an_address_never_takes_a_hosted_vendors_name():
    assert names_of("openai:tiny@http://127.0.0.1:9/v1") == ["127.0.0.1:9/tiny"]


@pytest.mark.parametrize("width", range(10, 30, 3))
@pytest.mark.parametrize(
    "names",
    [
        ("host/Llama-3.1-8B-Instruct", "host/Llama-3.1-70B-Instruct"),
        ("north/same-model-name", "south/same-model-name"),
        ("Zippy Llama 8B", "Zingy Llama 8B"),
        ("simulated/thinking", "simulated/failing"),
    ],
)
def test_shortened_names_still_differ_and_still_say_simulated(names, width):
    short = [shorten_name(name, width, names) for name in names]
    assert len(set(short)) == 2
    assert max(map(len, short)) <= width
    assert ["sim" in name for name in short] == ["sim" in name for name in names]


@pytest.mark.parametrize("width", [14, 18, 26])
def test_names_that_differ_in_two_places_keep_both(width):
    names = tuple(
        f"Llama-4-Maverick-17B-{a}-Instruct-Turbo-{b}" for a in ("tiny", "big") for b in ("FP16", "FP8")
    )
    short = [shorten_name(name, width, names) for name in names]
    assert len(set(short)) == 4
    assert max(map(len, short)) <= width


def test_a_simulated_voice_lane_keeps_its_model():
    names = ("voice/simulated/fast", "voice/SmolLM2-135M")
    assert [shorten_name(names[0], width, names) for width in (12, 18)] == ["sim/fast", "simulated/fast"]
