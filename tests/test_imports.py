"""What a fresh process loads: a heavy library only where it is needed."""

import subprocess
import sys

import pytest

AUDIO = {"numpy", "soundfile", "soxr", "sounddevice", "piper", "torch"}
ONE_TOKEN = ["-p", "Go", "--max-tokens", "1"]


def loaded_by(code, *arguments):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    done = subprocess.run(
        [sys.executable, "-P", "-c", script, *arguments], capture_output=True, text=True, timeout=120
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, set(done.stdout.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("providers.resolve.lanes", {"aiohttp", "pydantic", "genai_prices"}),
        ("local.pool", {"torch", "transformers", "numba", "numpy"}),
        ("race.engine.main", AUDIO),
        ("cli.flags_to_setup", AUDIO),
        ("tui.screens.live.screen", AUDIO),
    ],
)
def test_a_module_loads_only_what_it_needs(module, absent):
    status, loaded = loaded_by(f"import streamrace.{module}")
    assert status == 0
    assert f"streamrace.{module}" in loaded
    assert loaded & absent == set()


@pytest.mark.parametrize(
    ("arguments", "expected_status", "absent"),
    [
        (["--help"], 0, {"textual", "aiohttp", "rich", "msgspec", "torch"}),
        (["run", "fake:fast", *ONE_TOKEN], 0, {"textual", "aiohttp", "torch"}),
        (["run", "fake:fast", *ONE_TOKEN, "--json"], 0, {"textual", "aiohttp", "torch"}),
        (["local:./none", "-p", "Go", "--exit"], 1, {"aiohttp", "torch", "transformers", "numpy"}),
    ],
)
def test_a_command_loads_only_what_it_needs(arguments, expected_status, absent):
    status, loaded = loaded_by("from streamrace.cli.main import main; main()", *arguments)
    assert status == expected_status
    assert "click" in loaded
    assert loaded & absent == set()
