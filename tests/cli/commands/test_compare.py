import json

from commands import streamrace
from saved_runs import saved
from scripted import reply


def test_a_regression_fails_only_a_gated_comparison(tmp_path):
    before = saved(tmp_path / "a.jsonl", *[[reply(first=0.1), reply()]] * 3)
    after = saved(tmp_path / "b.jsonl", *[[reply(first=0.2), reply()]] * 3, prompt="another")
    plain = streamrace("compare", before, after)
    assert plain.returncode == 0
    assert "+100%" in plain.stdout
    assert "The prompts differ." in plain.stdout
    gated = streamrace("compare", before, after, "--fail-if", "ttft_ms:10%", "--json")
    assert gated.returncode == 1
    assert json.loads(gated.stdout)["regressions"] == [
        "one: first token went from 100 ms to 200 ms, beyond noise."
    ]
