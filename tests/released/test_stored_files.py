"""The file was recorded by the product. Never record it again: it stands for the runs that users have."""

from pathlib import Path

from paced_server import ERROR_MESSAGE, TOKEN

from streamrace.race.playback import Playback
from streamrace.race.report import report_of

RUN = Path(__file__).with_name("format-1.jsonl")


def test_format_1_always_opens():
    run = Playback.open(RUN).final
    simulated, thinking, retried, broken, cut = report_of(run).results
    assert (run.header.streamrace, run.name, run.unfinished) == (1, "example", False)
    assert simulated.simulated and simulated.finish_reason == "length"
    assert (thinking.reasoning, thinking.text, thinking.output_tokens) == (TOKEN * 2, TOKEN * 3, 5)
    assert (retried.status, retried.attempts) == ("ok", 2)
    assert ERROR_MESSAGE in broken.error and cut.status == "truncated"
    assert (thinking.ttft_ms, thinking.total_ms, thinking.tokens_per_s) == (101.177, 141.186, 101.14)
