"""Real providers' replies, recorded by other projects. They are kept outside this repository."""

from pathlib import Path

import pytest

RECORDINGS = Path(__file__).resolve().parents[4] / "shared" / "recordings"
needs_recordings = pytest.mark.skipif(
    not RECORDINGS.is_dir(), reason="the recordings are not beside the checkout"
)


def cases_with(file_name):
    return sorted(f"{file.parts[-3]}/{file.parts[-2]}" for file in RECORDINGS.glob(f"*/*/{file_name}"))


def check_content(reply, expected):
    text, reasoning = expected["text"], expected["reasoning"]
    if text.startswith("<thinking>"):  # Nova's, which its recording keeps as text.
        reasoning, _, text = text.removeprefix("<thinking>").partition("</thinking>\n")
    assert (reply.text, reply.reasoning) == (text, reasoning)
    assert reply.tool_calls == expected["tool_calls"]
    for count in ("input_tokens", "output_tokens", "reasoning_tokens"):
        assert getattr(reply.usage, count) == expected[count], count
