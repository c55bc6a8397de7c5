"""A run in an older form opens as the same run would if it were made today."""

import json

import pytest
from commands import lane
from in_process import race_json
from saved_runs import exported

from streamrace.common.paths import runs_folder
from streamrace.race.history import list_runs
from streamrace.race.runs.run_file import each_record, read_header

QUICK = "ttft1-n1"


def in_format_2(header, events):
    """Several prompts were in the rounds, and the cache was a switch."""
    prompts = [
        case["turns"][0]["messages"][0]["text"] for case in (header.pop("cases") or {"items": []})["items"]
    ]
    for event in events:
        if position := event.pop("case", 0):
            event["prompt"] = prompts[position]
    allow_cache = header["workload"].pop("cache", None) == "all"
    header["workload"] |= {"allow_cache": allow_cache, "prompt_per_round": bool(prompts)}
    header |= {"streamrace": 2, "prompt": header["prompt"] or prompts[0], "histories": []}
    del header["prompt_is_generated"], header["earlier"], header["token_cap"]


def older_copy(path, change):
    header, *records = map(json.loads, path.read_text().splitlines())
    change(header, [event for *_, event in records])
    (older := runs_folder() / "older.jsonl").write_text(
        "".join(f"{json.dumps(e)}\n" for e in (header, *records))
    )
    return older


def raced(server, *flags):
    race_json(lane(server, QUICK), *flags)
    return list_runs()[0].path


@pytest.mark.parametrize(
    "flags",
    [
        ["-p", "Go", "--allow-cache", "--max-tokens", 5],
        ["--set", "prompts=['One', 'Two', 'Three']", "--rounds", 5],
        ["--input-tokens", 50],
    ],
    ids=["a cache", "prompts", "generated"],
)
def test_a_run_in_format_2_is_like_todays(server, flags):
    older = older_copy(path := raced(server, *flags), in_format_2)
    then, now = read_header(older), read_header(path)
    assert (then.cases, then.workload, then.cap) == (now.cases, now.workload, now.cap)
    assert then.prompt_is_generated == now.prompt_is_generated == ("--input-tokens" in flags)
    assert list(each_record(older)) == list(each_record(path))
    first, second = list_runs()
    assert (first.workload, first.line_up) == (second.workload, second.line_up)


def test_a_file_of_one_plain_case_is_like_todays(server):
    def with_cases(header, _):
        turn = {"messages": [{"role": "user", "text": header["prompt"]}]}
        header |= {"prompt": "", "cases": {"items": [{"turns": [turn]}]}}

    path = raced(server, "--set", "cases=['Go']")
    assert read_header(older_copy(path, with_cases)) == read_header(path)


def test_an_earlier_conversation_becomes_messages(server):
    def with_history(header, events):
        in_format_2(header, events)
        header["histories"] = [[{"user": "Why?", "assistant": "So."}]]

    said = read_header(older_copy(raced(server, "-p", "Go"), with_history)).history(0)
    assert [(each.role, each.text) for each in said] == [("user", "Why?"), ("assistant", "So.")]


def test_a_file_with_no_stored_cap_reports_the_one_that_was_sent_then(server):
    older = older_copy(raced(server, "-p", "Go", "--max-tokens", 5, "--output-tokens", 40), in_format_2)
    assert "`max_tokens 40`" in exported(older, ".md").read_text()
