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


def test_it_leads_with_what_changed_and_writes_markdown_that_keeps_names_as_text(tmp_path):
    names = ("[red]a|<b>@c", "two")
    before = saved(tmp_path / "a.jsonl", *[[reply(first=0.1), reply()]] * 3, names=names)
    after = saved(tmp_path / "b.jsonl", *[[reply(first=0.2), reply()]] * 3, names=names)
    done = streamrace("compare", before, after, "--fail-if", "ttft_ms", "-o", tmp_path / "out.md")
    assert done.returncode == 1
    assert done.stdout.startswith("[red]a|<b>@c got worse: first token 100 ms → 200 ms")
    assert "two did not change beyond noise." in done.stdout
    written = (tmp_path / "out.md").read_text()
    assert "**Failed** the check on `ttft_ms`." in written
    assert "| `[red]a\\|<b>@c` | first token | 100 ms | 200 ms | **+100%** | **worse** |" in written
    refused = streamrace("compare", before, after, "-o", before)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "End it in one of: .md" in refused.stderr
