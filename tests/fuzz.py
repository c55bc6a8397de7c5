"""Coverage-guided fuzzing of every parser: `pip install atheris`, then `python tests/fuzz.py TARGET SECONDS`.

With no target it lists them. A parser may raise its own error and no other, and whatever it lets through
must survive the run file, the metrics and the screen. Turn each finding into a test.
"""

import contextlib
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from zlib import crc32

import atheris

TESTS = Path(__file__).parent
sys.path[:0] = [str(TESTS / "support"), str(TESTS / "providers")]

with atheris.instrument_imports(include=["streamrace"], exclude=["streamrace.tui"]):
    from replies import amazon_events, json_lines
    from scripted import SENT, header_of, records_of
    from test_parsers import EVERY, body_of

    from streamrace.cli.reading import load_env_file
    from streamrace.local.reply import ReplyParser
    from streamrace.providers.errors import InputError, LaneError
    from streamrace.providers.protocols.catalog import PROTOCOLS
    from streamrace.providers.protocols.gemini_live import LiveParser
    from streamrace.providers.protocols.openai_realtime import RealtimeParser
    from streamrace.providers.refusals import stream_failure
    from streamrace.providers.tools import read_tools
    from streamrace.race.keys import with_keys
    from streamrace.race.playback import Playback
    from streamrace.race.prompt_file import read_prompts
    from streamrace.race.racefile import read_race
    from streamrace.race.records import LaneFinished, encode_line, record_decoder
    from streamrace.race.report import report_of
    from streamrace.race.requirements import parse_requirement
    from streamrace.race.runfile import fold
    from streamrace.race.setup import Setup
    from streamrace.tui.stage import Stage
    from streamrace.tui.view import Choices, view_of

SCRATCH = Path(tempfile.mkdtemp())


def show(run):
    report = report_of(run).to_json()
    json.loads(report, parse_constant=lambda name: 1 / 0)
    # Drawing is slow, so only a sample is drawn.
    if crc32(report.encode()) % 20 == 0:
        Stage().draw(view_of(run, (), run.last_at, Choices()), 80, 24)


def reply(open_parser, pieces):
    events = []
    parser = open_parser(events.append)
    try:
        for piece in pieces:
            parser.feed(piece)
        parser.finish()
    except LaneError as error:
        events.append(error.failure)
    timed = [*SENT, *((n / 100, event) for n, event in enumerate([*events, LaneFinished()], start=1))]
    show(fold(header_of(["one"]), [record_decoder.decode(encode_line(r)) for r in records_of([timed])]))


def http(key, data):
    kind = "application/json" if data[:1] in b"[{" else "text/event-stream"
    reply(
        lambda report: PROTOCOLS[key].parser(report, "m", kind),
        [data[: len(data) // 3], data[len(data) // 3 :]],
    )


def inside_amazon_frames(data):
    """Past the checksums, which would stop almost every mutation."""
    with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError):
        data = amazon_events(*map(json.loads, data.splitlines()))
    http(("bedrock", "chat"), data)


def file(name, read, data):
    (SCRATCH / name).write_bytes(data)
    with contextlib.suppress(InputError):
        read(SCRATCH / name)


def text(read, data):
    with contextlib.suppress(InputError):
        read(data.decode(errors="replace"))


def local_reply(words):
    parser = ReplyParser(("STOP",), True, False)
    for start in range(0, len(words), 3):
        parser.feed(words[start : start + 3])
    parser.finish()


def run_file(path):
    playback = Playback.open(path)
    show(playback.final)
    playback.seek(playback.duration / 2)
    playback.step()


SPEECH = "AAD/f/9/AAA="
REALTIME = json_lines(
    {"type": "session.created", "session": {}},
    {"type": "response.output_audio.delta", "delta": SPEECH},
    {"type": "response.output_audio_transcript.delta", "delta": "Hi"},
    {"type": "response.function_call_arguments.delta", "delta": "{}", "call_id": "1"},
    {"type": "rate_limits.updated", "rate_limits": [{"name": "tokens", "remaining": 1}]},
    {
        "type": "response.done",
        "response": {"status": "completed", "output": [], "usage": {"output_tokens": 2}},
    },
)
LIVE = json_lines(
    {"setupComplete": {}},
    {
        "serverContent": {
            "modelTurn": {"parts": [{"inlineData": {"mimeType": "audio/pcm;rate=24000", "data": SPEECH}}]}
        }
    },
    {"toolCall": {"functionCalls": [{"id": "1", "name": "f", "args": {}}]}},
    {
        "serverContent": {"outputTranscription": {"text": "Hi"}, "turnComplete": True},
        "usageMetadata": {"responseTokenCount": 2},
    },
)
EXAMPLES = TESTS.parent / "examples"
TARGETS = {"/".join(key): (partial(http, key), body_of(key)) for key in PROTOCOLS} | {
    "bedrock/events": (inside_amazon_frames, json_lines(*EVERY["bedrock", "chat"][1])),
    "realtime": (lambda data: reply(RealtimeParser, data.splitlines()), REALTIME),
    "live": (lambda data: reply(LiveParser, data.splitlines()), LIVE),
    "error": (partial(text, stream_failure), b'{"error": {"message": "no", "code": 503, "type": "x"}}'),
    "local-reply": (
        partial(text, local_reply),
        b'<think>a</think>b<tool_call>{"name": "f", "arguments": {}}</tool_call>',
    ),
    "lane": (
        partial(text, lambda lane: with_keys(Setup(), {"lanes": lane.split()}).specs()),
        b"openai/chat:m@http://[::1]:80/v1?a=b voice:fake:fast",
    ),
    "limit": (partial(text, parse_requirement), b"ttft_ms.p95<=500.5"),
    "race": (
        partial(file, "a.toml", lambda path: read_race(path, Setup()).plan("Go")),
        b'rounds = 2\nrequire = "ttft_ms<5"\ninput_tokens = "1k:2"\n[vendors.a]\nbase_url = "http://b/v1"\n'
        b'[[lanes]]\nlane = "a:m"\nheaders = {a = "b"}\nlogit_bias = {1 = 2}\nprice = {input = 1, output=2}',
    ),
    "csv": (partial(file, "a.csv", read_prompts), b'id;prompt\r\n1;"a ""b"""\r\n'),
    "jsonl": (partial(file, "a.jsonl", read_prompts), b'"a"\n{"prompt": "b"}\n'),
    "env": (partial(file, "a.env", load_env_file), b'export FUZZ_A="b"\n# c\nFUZZ_D=e\n'),
    "tools": (partial(file, "a.json", read_tools), (EXAMPLES / "weather-tool.json").read_bytes()),
    "run": (partial(file, "run.jsonl", run_file), (TESTS / "race/runs/format-1.jsonl").read_bytes()),
}

if len(sys.argv) != 3:
    sys.exit(" ".join(TARGETS))
target, seed = TARGETS[sys.argv[1]]
corpus = SCRATCH / "corpus"
corpus.mkdir()
(corpus / "seed").write_bytes(seed)
oddities = [
    "1e999",
    "-1",
    "9" * 30,
    "9" * 400,
    "1e308",
    "null",
    "true",
    "[]",
    "{}",
    "\\\\ud800",
    "\\\\u0000",
    "nan",
    "inf",
]
(SCRATCH / "words").write_text("".join(f'"{word}"\n' for word in oddities))
flags = [
    f"-max_total_time={sys.argv[2]}",
    "-timeout=10",
    f"-dict={SCRATCH}/words",
    f"-artifact_prefix={SCRATCH}/",
]
atheris.Setup([sys.argv[0], str(corpus), *flags], target)
atheris.Fuzz()
