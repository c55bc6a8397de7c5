"""Sweeps, searches and shared machines, through the real command."""

import json
import resource
import subprocess
from collections import Counter
from itertools import count, pairwise

import pytest
from commands import STREAMRACE, lane
from in_process import load_json, race_json, streamrace
from loopback import STREAM_END, STREAM_HEAD, chunk, loopback
from slot_server import slot_server

import streamrace as library


def test_each_length_gets_all_of_the_rounds_and_a_cut_prompt_cannot_win():
    with slot_server(whole=(0.1, 0, None), short=(0, 0, 400)) as server:
        lanes = lane(server, "whole"), lane(server, "short")
        report, status = race_json(*lanes, "--lengths", "4k,1k", "--rounds", 2, "--warmup", 1)
    assert status == 0
    assert [each["length"] for each in report["results"][::2]] == [1000, 1000, 4000, 4000]
    assert len(set(server.prompts)) == 5
    counts = [each["input_tokens"] for each in report["lengths"]]
    assert counts == pytest.approx([1000, 4000, 400, 400], rel=0.1)
    assert report["verdict"]["winner"].endswith("whole")
    shown = streamrace("runs", "show", "last").stdout
    assert "prompt cut" in shown
    assert "Median first token" in shown
    assert "●" in shown


def test_a_load_test_takes_every_step_at_each_length_after_its_warm_up():
    with slot_server() as server:
        traffic = "--concurrency", "1,2", "--requests", 3, "--warmup", 2
        report, status = load_json(lane(server, "m"), "--lengths", "200,1k", *traffic)
    assert (status, len(server.requests)) == (0, 14)
    assert [(s["length"], s["concurrency"]) for s in report["steps"]] == [
        (200, 1),
        (200, 2),
        (1000, 1),
        (1000, 2),
    ]
    assert [each["round"] for each in report["results"]] == list(range(1, 13))
    assert [each["input_tokens"] for each in report["lengths"]] == pytest.approx([200, 1000], rel=0.15)


def test_sweeps_are_compared_length_by_length():
    def sweep(per_1k_s):
        with slot_server(m=(0, per_1k_s, None)) as server:
            return library.run([{"lane": lane(server, "m"), "name": "m"}], lengths=[100, "4k"], rounds=3)

    changes = library.compare(sweep(0.01), sweep(0.1))
    assert [each.step for each in changes.lanes] == ["100 tokens", "4k tokens"]
    assert changes.lanes[1].changes["ttft_ms"].finding == "worse"


def test_a_search_sends_a_step_again_after_one_slow_request():
    numbers = count(1)

    def respond(request, peer):
        peer.pause(1 if next(numbers) == 3 else 0)
        reply = {"choices": [{"index": 0, "delta": {"content": "Yes."}, "finish_reason": "stop"}]}
        peer.write(
            STREAM_HEAD + chunk(f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n".encode()) + STREAM_END
        )

    with loopback(respond) as server:
        search = {"concurrency": "auto", "goodput": "ttft_ms<700", "max_concurrency": 2}
        report = library.load([lane(server, "m")], "Well?", **search)
    assert [(each["step"], each["concurrency"], each["ok"]) for each in report.steps] == [
        (1, 1, 100),
        (2, 2, 20),
    ]
    assert Counter(each.step for each in report.results) == {1: 100, 2: 20}
    assert report.capacity[0]["range"] == [2, 2]
    assert library.open_run("last").steps == report.steps


def test_a_search_finds_each_lanes_own_slots():
    with slot_server(2, 0.5) as small, slot_server(5, 0.5) as big:
        search = {"concurrency": "auto", "goodput": "ttft_ms<300", "requests": 2, "max_concurrency": 16}
        report = library.load([lane(small, "small"), lane(big, "big")], **search)
    assert [each["concurrency"] for each in report.capacity] == [2, 5]
    assert [each["concurrency"] for each in report.steps] == [1, 2, 3, 4, 1, 2, 4, 5, 6, 8]
    assert report.winner.endswith("big")
    assert report.passed
    assert library.open_run("last").capacity == report.capacity


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["load", "--concurrency", "auto"], "needs a limit"),
        (["load", "--concurrency", "4", "--max-concurrency", "8"], "goes with --concurrency auto"),
        (["run", "--input-tokens", "1k,4k"], "use --lengths"),
        (["run", "--lengths", "1,000,4,000"], "A comma separates lengths"),
        (["run", "--lengths", "1k", "--input-tokens", "5"], "Give only one of"),
    ],
)
def test_bad_flags_name_their_cause(flags, cause):
    done = streamrace(*flags, "fake:fast")
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_length_with_a_comma_is_spelt_out_and_a_lane_that_keeps_timing_out_is_stopped():
    with slot_server(stuck=(60, 0, None)) as server:
        flags = "--input-tokens", "50,200", "--rounds", 6, "--timeout", 0.5, "--retries", 0, "--json"
        done = streamrace("run", lane(server, "stuck"), lane(server, "fine"), *flags)
        assert "one length, of 50,200 tokens. To race several, use --lengths." in done.stderr
        assert [each.body["model"] for each in server.requests].count("stuck") == 3
        assert json.loads(done.stdout)["results"][-2]["error_code"] == "kept_timing_out"
        alone = json.loads(streamrace("run", lane(server, "stuck"), *flags).stdout)
        assert len(alone["results"]) == 3
        report, status = load_json(
            lane(server, "stuck"), "--concurrency", 1, "--timeout", 0.2, "--retries", 0
        )
        assert (status, len(report["results"])) == (1, 3)


@pytest.mark.parametrize("command", [["run"], ["load", "--concurrency", 1, "--requests", 1]])
def test_lanes_on_one_machine_are_said_to_share_it_unless_they_run_in_turn(command):
    with slot_server(busy_s=0.3) as server:
        words = *command, lane(server, "a"), lane(server, "b"), "-p", "Go"
        assert "shared one machine" in " ".join(streamrace(*words).stdout.split())
        assert "shared one machine" not in " ".join(streamrace(*words, "--solo").stdout.split())
    ((first, second),) = pairwise(server.requests[2:])
    assert second.received_at - first.received_at >= 0.3


def test_a_load_test_that_cannot_be_saved_says_so_and_fails(tmp_path):
    traffic = ["fake:fast", "--concurrency", "20", "--requests", "20", "--max-tokens", "20", "--json"]
    done = subprocess.run(
        [*STREAMRACE, "load", *traffic, "--save", tmp_path / "run.jsonl"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        timeout=60,
    )
    assert done.returncode == 1
    assert "could not be saved" in json.loads(done.stdout)["verdict"]["caveats"][0]


def test_a_connection_that_closes_just_after_its_reply_is_not_the_servers_failure():
    def answer(request, peer):
        peer.reply({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]})
        peer.pause(0.01)
        peer.hang_up()

    with loopback(answer) as server:
        report, _ = load_json(lane(server, "m"), "--concurrency", 1, "--requests", 10, "--retries", 0)
    assert report["steps"][0]["ok"] >= 8  # A busy machine may miss the moment now and then.
