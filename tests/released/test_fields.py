"""Scripts read the JSON keys and CSV columns in fields.txt. Add to it with each release, and remove nothing.

A line names an output, the path to an object in it, and that object's keys. Lists are looked through.
"""

import csv
import json
import os
import shutil
from collections import defaultdict
from pathlib import Path

import commands
import pytest

HERE = Path(__file__).parent
CASES, SWEEP, LOAD, SEARCH = (HERE / f"format-3{each}.jsonl" for each in ("", "-sweep", "-load", "-capacity"))
EXPORTS = {
    "race.json": CASES,
    "sweep.json": SWEEP,
    "load.json": LOAD,
    "search.json": SEARCH,
    "race.csv": CASES,
    "load.csv": LOAD,
}
COMMANDS = {
    "compare-races": ["compare", CASES, CASES],
    "compare-loads": ["compare", SEARCH, SEARCH],
    "compare-sweeps": ["compare", SWEEP, SWEEP],
    "runs": ["runs"],
    "trend": ["runs", "--trend", "ttft_ms"],
}
RELEASED = defaultdict(dict)
for line in (HERE / "fields.txt").read_text().splitlines():
    place, _, names = line.partition(": ")
    output, _, path = place.partition(" ")
    RELEASED[output][path] = names.split()


def output_of(name, folder):
    if name in COMMANDS:
        runs = Path(os.environ["XDG_DATA_HOME"], "streamrace", "runs")
        runs.mkdir(parents=True, exist_ok=True)
        shutil.copy(CASES, runs)
        return json.loads(commands.streamrace(*COMMANDS[name], "--json").stdout)
    assert commands.streamrace("export", EXPORTS[name], "-o", folder / name).returncode == 0
    with (folder / name).open(encoding="utf-8-sig", newline="") as file:
        return json.load(file) if name.endswith(".json") else list(csv.DictReader(file))


def keys_at(value, path):
    if isinstance(value, list):
        return {key for each in value for key in keys_at(each, path)}
    if not isinstance(value, dict):
        return set()
    return keys_at(value.get(path[0]), path[1:]) if path else set(value)


@pytest.mark.parametrize("name", [*EXPORTS, *COMMANDS])
def test_released_keys_and_columns_are_still_there(name, tmp_path):
    found = output_of(name, tmp_path)
    assert RELEASED[name]
    for path, names in RELEASED[name].items():
        assert set(names) <= keys_at(found, path.split()), path
