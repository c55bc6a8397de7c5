import json
import re

from in_process import streamrace
from saved_runs import saved
from scripted import reply

from streamrace.common.paths import runs_folder
from streamrace.providers.request import Attachment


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


def test_a_trend_charts_each_lane_across_the_runs_listed():
    assert "No run is listed" in streamrace("runs", "--trend", "ttft_ms").stderr
    for day, (first, prompt) in enumerate([(0.1, "Sky"), (0.2, "Sky"), (0.9, "Sea"), (0.4, "Sky")], start=1):
        fields = {"id": str(day), "created": f"2026-01-0{day}T12:00:00+00:00", "prompt": prompt}
        saved(runs_folder() / f"{day}.jsonl", [reply(first), reply(0.3)], **fields)
    (runs_folder() / "sky.jsonl").write_text("damaged")
    trend = json.loads(streamrace("runs", "-s", "sky", "--trend", "ttft_ms", "--json").stdout)
    assert [(each["lane"], each["values"]) for each in trend["lanes"]] == [
        ("one", [100, 200, 400]),
        ("two", [300] * 3),
    ]
    assert trend["notes"] == ["1 run could not be read."]
    chart = streamrace("runs", "--trend", "ttft_ms").stdout
    assert "A one  100 ms → 400 ms" in chart
    assert re.search(r"\n450 ms┤", chart)
    assert "in 3 runs, oldest first\nSky\n" in chart
    assert "Left out: 1 run with other questions or settings." in chart
    assert "A one  900 ms\n" in streamrace("runs", "-s", "sea", "--trend", "ttft_ms").stdout
    every = json.loads(streamrace("runs", "--trend", "ttft_ms", "--json").stdout)
    assert every["lanes"][0]["values"] == [100, 200, 900, 400]
    assert len({run["workload"] for run in every["runs"]}) == 2
    assert "2 different workloads" in every["notes"][0]
    assert "has a figure for cost_usd" in streamrace("runs", "--trend", "cost_usd").stderr


def test_a_call_is_not_titled_by_its_placeholder():
    recordings = {"1/1": Attachment(name="where.wav", media_type="audio/wav", data=b"")}
    saved(runs_folder() / "a.jsonl", [reply(), reply()], prompt="[where.wav]", recordings=recordings)
    assert "A spoken question, from where.wav" in streamrace("runs").stdout
