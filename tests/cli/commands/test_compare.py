import json

import pytest
from in_process import streamrace
from saved_runs import saved, written
from scripted import failed, header_of, records_of, reply

from streamrace.providers.events import Failure
from streamrace.providers.request import Settings
from streamrace.providers.spec import LaneEntry, LaneSpec
from streamrace.race.plan.case import Case, Cases, CaseTurn, Expect
from streamrace.race.records import Named, Record

YES = Expect(contains=("yes",))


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
    assert "**Failed the check on `ttft_ms`.**" in written
    assert "| A `[red]a\\|<b>@c` | first token | 100 ms | 200 ms | +100% | **worse** |" in written
    refused = streamrace("compare", before, after, "-o", before)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "End it in one of: .png .svg .html .md .json" in refused.stderr


def test_people_read_screen_names_and_the_json_keeps_the_runs_own(tmp_path):
    name, url = "127.0.0.1:8000/m", "http://127.0.0.1:8000/v1"
    lanes = (LaneSpec(entry=LaneEntry("vllm:m"), name=name, provider="vllm", model="m", url=url),)
    runs = [saved(tmp_path / f"{n}.jsonl", *[[reply(first=n / 10)]] * 3, lanes=lanes) for n in (1, 2)]
    for suffix in ("md", "html", "json"):
        done = streamrace("compare", *runs, "--fail-if", "ttft_ms", "-o", tmp_path / f"out.{suffix}")
        assert "✗ vllm/m: first token" in done.stdout
        assert name not in done.stdout
        text = (tmp_path / f"out.{suffix}").read_text()
        assert ("vllm/m" in text, name in text) == (suffix != "json", suffix == "json")


def quiz(path, events):
    cases = Cases(tuple(Case((CaseTurn(CaseTurn.asking(c).messages, YES),), id=c) for c in "abcdefgh"))
    return written(path, header_of(["one"], cases=cases), records_of(*[[events]] * 8, case_per_round=True))


def test_a_pass_names_its_gates_and_what_they_missed(tmp_path):
    runs = [quiz(tmp_path / f"{answer}.jsonl", reply(texts=[answer])) for answer in ("yes", "no")]
    for suffix in ("md", "html"):
        done = streamrace("compare", *runs, "--fail-if", "ttft_ms:20%", "-o", tmp_path / f"out.{suffix}")
        assert done.returncode == 0
        assert "✓ Passed the check on ttft_ms.\nNo gate watches pass rate, which got worse." in done.stdout
        assert "No gate watches pass rate" in (tmp_path / f"out.{suffix}").read_text()


def test_cases_that_broke_for_one_reason_share_a_line(tmp_path):
    before = quiz(tmp_path / "a.jsonl", reply(texts=["yes"]))
    done = streamrace("compare", before, quiz(tmp_path / "b.jsonl", failed(Failure("overloaded"))))
    assert done.stdout.count("overloaded") == 1
    assert "one, cases a, b and 6 more: overloaded" in done.stdout


@pytest.mark.parametrize("suffix", ["md", "html", "json", "svg"])
def test_numbers_only_keeps_the_verdict_and_no_word(tmp_path, suffix):
    def run(name, ids, *answers):
        turns = {each: CaseTurn(CaseTurn.asking(f"zebra {each}?").messages, YES) for each in ids}
        cases = Cases(tuple(Case((turn,), id=f"zebra-{each}") for each, turn in turns.items()))
        header = header_of(["one"], cases=cases, settings=Settings(system=f"zebra {name}"))
        records = records_of(*([each] for each in answers), case_per_round=True)
        return str(written(tmp_path / name, header, [*records, Record(0, 0, None, Named(f"zebra{name}"))]))

    right, out = reply(texts=["yes"]), tmp_path / f"out.{suffix}"
    runs = run("a", "abc", *[right] * 3), run("b", "bca", right, right, failed(Failure("zebra")))
    command = ["compare", *runs, "--fail-if", "pass_rate:5%", "-o", str(out)]
    whole = streamrace(*command)
    assert "zebra" in out.read_text("utf-8")
    bare = streamrace(*command, "--numbers-only")
    assert bare.returncode == whole.returncode
    assert "now fails case zebra-a" in whole.stdout
    assert "now fails case 3" in bare.stdout
    assert "the check on pass_rate" in bare.stdout
    assert "zebra" not in bare.stdout + bare.stderr + out.read_text("utf-8")
