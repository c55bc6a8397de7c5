"""Tasks of several steps, from the cases to the exports, against loopback lanes."""

import json
from pathlib import Path

import pytest
from agent_server import ANSWER, TOOLS, agent_server, logged_task
from commands import lane
from in_process import race_json, streamrace

import streamrace as library

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RESULTS = [
    {"tool": "find_order", "arguments": {"order_id": "K-1042"}, "result": {"status": "lost"}, "delay_ms": 80},
    {"tool": "refund_order", "result": "Refunded.", "delay_ms": 150},
]
LOST = {
    "id": "lost",
    "prompt": "Where is K-1042? Refund it if it is lost.",
    "tool_results": RESULTS,
    "expect": {"tool": ["find_order", "refund_order"], "contains": "refund"},
}
PRICE = {"input": 10, "output": 100}


@pytest.fixture
def server():
    with agent_server() as running:
        yield running


def lanes(server, *models):
    return [{"name": model, "lane": lane(server, model), "price": PRICE} for model in models]


def race(server, *models, cases=(LOST,), **keys):
    return library.run(lanes(server, *models), cases=list(cases), tools=TOOLS, **keys)


def sent(server, model):
    return [each for each in server.requests if each.method == "POST" and each.body["model"] == model]


def test_a_task_is_one_result_that_sums_its_steps(server):
    report = race(server, "singly", "together")
    singly, together = report.results
    assert (singly.mark, singly.text, singly.step_count, together.step_count) == ("right", ANSWER, 3, 2)
    assert [each["name"] for each in singly.tool_calls] == ["find_order", "refund_order"]
    assert (singly.input_tokens, singly.output_tokens, singly.attempts) == (600, 30, 1)
    assert [each["cost_usd"] for each in singly.steps] == [0.002, 0.003, 0.004]
    assert [len(each["tool_calls"]) for each in singly.steps] == [1, 1, 0]
    assert (singly.cost_usd, report.lanes[0]["cost_per_right_usd"]) == (0.009, 0.009)
    assert singly.ttft_ms == singly.steps[0]["ttft_ms"]
    assert (
        singly.total_ms >= singly.first_answer_ms >= 229 + sum(each["total_ms"] for each in singly.steps[:2])
    )
    assert library.open_run("last").to_json() == report.to_json()

    first, second = sent(server, "together")
    assert second.received_at - first.received_at >= 0.149
    assert [
        (each["role"], each.get("tool_call_id"), each["content"]) for each in second.body["messages"][2:]
    ] == [
        ("tool", "id00", '{"status":"lost"}'),
        ("tool", "id01", "Refunded."),
    ]
    assert first.client_port == second.client_port


@pytest.mark.parametrize(
    ("model", "steps", "reasons"),
    [
        ("recovers", 4, []),
        ("forgets", 2, ["It never called refund_order."]),
        (
            "gives-up",
            2,
            [
                'Its call of find_order with {"order_id":"1042"} matched no result.',
                "It never called refund_order.",
            ],
        ),
        ("overdoes", 3, ["It called send_email; expected only find_order and refund_order."]),
        (
            "loops",
            4,
            [
                "It was still calling tools after 4 steps, and called find_order with "
                '{"order_id":"K-1042"} 4 times.'
            ],
        ),
    ],
)
def test_a_wrong_task_says_where_it_went_wrong(server, model, steps, reasons):
    (result,) = race(server, model, max_steps=4).results
    assert (result.step_count, result.failed_checks, result.passed) == (steps, reasons, not reasons)
    assert len(sent(server, model)) == steps


def test_running_out_of_steps_is_wrong_even_with_no_check(server):
    looping, done = race(server, "loops", "singly", cases=[LOST | {"expect": None}], max_steps=3).results
    assert (looping.mark, done.mark) == ("wrong", "right")


def test_a_retry_repeats_only_its_step_and_a_failure_keeps_the_steps_so_far(server):
    busy, breaks, hangs = race(server, "busy", "breaks", "hangs", timeout=1).results
    assert (busy.mark, busy.attempts, busy.step_count, len(sent(server, "busy"))) == ("right", 2, 3, 4)
    assert busy.retry_wait_ms >= 200
    for result, status in ((breaks, "error"), (hangs, "timeout")):
        assert (result.status, result.mark, result.cost_usd) == (status, "failed", 0.002)
        assert result.tool_calls == result.steps[0]["tool_calls"] != []


def test_the_budget_is_checked_before_each_step(server):
    report = race(server, "loops", budget=0.02, max_tokens=10)
    (result,) = report.results
    assert 1 < len(sent(server, "loops")) == result.step_count < 10
    assert (result.status, result.passed) == ("cancelled", None)
    assert report.cost_usd <= 0.02
    assert "Stopped early" in " ".join(report.caveats)


def test_a_forced_call_is_forced_only_in_the_first_step(server):
    assert race(server, "singly", tool_choice="required").results[0].passed
    assert [each.body.get("tool_choice") for each in sent(server, "singly")] == ["required", None, None]


def test_a_cases_results_come_before_the_files_and_a_script_carries_its_steps(server, tmp_path):
    (tmp_path / "results.json").write_text(json.dumps([{"tool": "find_order", "result": "From the file."}]))
    cases = [{"prompt": "One"}, {"turns": ["Two", "Three"], "tool_results": RESULTS[:1]}]
    report = race(server, "forgets", cases=cases, tool_results=tmp_path / "results.json")
    assert [each.step_count for each in report.results] == [2, 2, 2]
    requests = [
        [each.get("content") for each in request.body["messages"]] for request in sent(server, "forgets")
    ]
    assert requests[1][-1] == "From the file."
    assert requests[4][2:] == ['{"status":"lost"}', ANSWER, "Three"]


def test_a_log_becomes_tasks(server, tmp_path):
    greeting = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello!"}]
    thanks = [{"role": "user", "content": "Thanks"}, {"role": "assistant", "content": "Bye."}]
    log = {"messages": [*logged_task("K-7", logged_task("K-1042", greeting)), *thanks], "tools": TOOLS}
    (tmp_path / "log.jsonl").write_text(json.dumps(log))
    report, _ = race_json(lane(server, "singly"), "--cases", tmp_path / "log.jsonl", "--tasks")
    first, second = report["results"]
    assert (first["mark"], first["step_count"], first["reference"]) == (
        "right",
        3,
        "It was lost, and is refunded.",
    )
    assert (
        second["failed_checks"][0] == 'Its call of find_order with {"order_id":"K-1042"} matched no result.'
    )
    requests = [each.body["messages"] for each in sent(server, "singly")]
    assert [each["content"] for each in requests[0]] == ["Hi", "Hello!", log["messages"][2]["content"]]
    assert requests[1][-1]["content"] == '{"status": "lost"}'
    assert [each["role"] for each in requests[3]] == [each["role"] for each in log["messages"][:9]]
    again = json.loads(streamrace("grade", "last", "--cases", tmp_path / "log.jsonl", "--json").stdout)
    assert again["results"] == report["results"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"tool": "find_ordr", "result": ""}, "no such tool is offered. Did you mean 'find_order'"),
        ({"tool": "send_email", "result": "", "delay_ms": -1}, '"delay_ms" is a number from 0'),
        ({"tool": "send_email"}, 'needs a "tool" and a "result"'),
        ({"tool": "send_email", "result": "", "delay": 5}, "Did you mean 'delay_ms'"),
        (
            {"tool": "refund_order", "arguments": {"order_id": "K-1"}, "result": ""},
            "entry 2 takes every such call",
        ),
        ({"tool": "send_email", "arguments": {"order": "K-1"}, "result": ""}, "has no argument 'order'"),
        ({"tool": "send_email", "arguments": {"order_id": 7}, "result": ""}, "7 is not of type 'string'"),
    ],
)
def test_a_bad_entry_stops_the_race_and_names_its_line(server, tmp_path, entry, cause):
    (results := tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, [*RESULTS, entry])))
    (cases := tmp_path / "cases.jsonl").write_text(
        f'"Hi"\n{json.dumps(LOST | {"tool_results": [*RESULTS, entry]})}'
    )
    for keys, place in (({"prompt": "Hi", "tool_results": results}, 3), ({"cases": cases}, 2)):
        with pytest.raises(library.InputError, match=f"jsonl, line {place}: .*{cause}"):
            library.run(lanes(server, "singly"), tools=TOOLS, **keys)
    assert server.requests == []


def test_tasks_work_under_load_and_in_a_gate(server):
    def loaded(model):
        named = [{"name": "agent", "lane": lane(server, model)}]
        return library.load(
            named, cases=[LOST], tools=TOOLS, concurrency=4, requests=8, goodput="total_ms<5000"
        )

    before, after = loaded("together"), loaded("singly")
    assert [(each["ok"], each["pass_rate"]) for each in after.steps] == [(8, 1)]
    assert after.steps[0]["metrics"]["step_count"]["median"] == 3
    assert {(each.step_count, each.input_tokens) for each in after.results} == {(3, 600)}
    (regression,) = library.compare(before, after, fail_if="step_count:20%").regressions
    assert "steps went from 2 to 3" in regression


def test_every_export_shows_a_task_and_numbers_only_keeps_no_argument_or_result(server, tmp_path):
    report = race(server, "singly", "gives-up")
    for suffix in (".html", ".md", ".json", ".csv", ".svg", ".cast"):
        assert "K-1042" in report.export(tmp_path / f"whole{suffix}").read_text("utf-8-sig")
        bare = report.export(tmp_path / f"bare{suffix}", numbers_only=True).read_text("utf-8-sig")
        assert not any(text in bare for text in ("K-1042", "Refunded", "find_order", "order_id"))
    assert "Refunded." in (tmp_path / "whole.html").read_text("utf-8")
    bare = json.loads((tmp_path / "bare.json").read_text())
    assert bare["lanes"] == report.lanes
    assert [each["total_ms"] for each in bare["results"][0]["steps"]] == [
        each["total_ms"] for each in report.results[0].steps
    ]


def test_the_example_needs_no_key():
    example = Path(__file__).parents[3] / "examples" / "agent.toml"
    done = streamrace("run", "fake:fast", "fake:bursty", "--race", example, "--rounds", 2)
    assert done.returncode == 0
    assert done.stderr.startswith("The rounds reach only 2 of the 8 cases.")
    assert done.stdout.split()[:4] == ["lane", "right", "steps", "total"]
    assert "simulated/fast 2/2 3" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("model", "doubt"),
    [
        ("twice", "repeated a call of refund_order in 1 of 1 tasks"),
        ("recovers", "first called find_order wrongly in 1 of 1 tasks"),
        ("together", "called refund_order before a result that the log had waited for in 1 of 1 tasks"),
        ("singly", None),
    ],
)
def test_the_verdict_says_if_its_lane_made_calls_that_could_do_harm(server, model, doubt):
    report = race(server, model, "forgets", cases=[{"messages": logged_task()}], tasks=True)
    assert report.results[0].passed
    assert doubt in report.summary if doubt else "if that tool acts" not in report.summary


def test_a_call_that_a_log_made_twice_gets_its_results_in_turn(server):
    *steps, answer = logged_task()
    again = [steps[1], steps[2] | {"content": "now refunded"}]
    report = race(server, "rechecks", cases=[{"messages": [*steps, *again, answer]}], tasks=True)
    results = [m["content"] for m in sent(server, "rechecks")[-1].body["messages"] if m["role"] == "tool"]
    assert results == ['{"status": "lost"}', "Refunded.", "now refunded"]
    assert report.results[0].passed
    assert "if that tool acts" not in report.summary


def test_an_expected_tool_with_no_result_is_refused(server):
    with pytest.raises(library.InputError, match="refund_order is expected, but tool_results has no result"):
        race(server, "singly", cases=[LOST | {"tool_results": RESULTS[:1]}])
    assert not server.requests


def test_the_verdict_says_when_no_final_answer_was_checked(server):
    chat = {"prompt": "Hi", "expect": "anything"}
    logged = race(server, "twice", cases=[{"messages": logged_task()}, chat], tasks=True).summary
    assert "Only the calls were checked, not the final answers: add --judge LANE." in logged
    assert "in 1 of 1 tasks" in logged
    assert "the calls were checked" not in race(server, "singly").summary
