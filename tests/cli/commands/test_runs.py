import json

from commands import streamrace


def test_a_race_is_listed_named_shown_and_deleted():
    streamrace("run", "fake:fast", "-p", "Why [/blue]?", "--max-tokens", 3)
    streamrace("runs", "name", "last", "baseline")
    (listed,) = json.loads(streamrace("runs", "--search", "base", "--json").stdout)["runs"]
    assert listed["name"] == "baseline"
    assert listed["winner"] == "simulated/fast"
    assert "Why [/blue]?" in streamrace("runs").stdout
    assert "1st, cut off  A simulated/fast" in streamrace("runs", "show", "baseline").stdout
    assert streamrace("runs", "delete", "baseline", "typo").returncode == 2
    assert streamrace("runs", "delete", listed["id"]).returncode == 0
    assert "no saved run" in streamrace("runs").stderr
