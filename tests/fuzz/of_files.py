"""Fuzz targets for the user's input: configuration files, flags and run files."""

import contextlib
import json
from functools import partial
from pathlib import Path
from zlib import crc32

from scripted import reply, trace_of
from voice_server import recording, tone

from streamrace.cli.flags_to_setup import read_setup
from streamrace.common.errors import InputError
from streamrace.common.paths import runs_folder
from streamrace.export.options import ExportOptions
from streamrace.export.write import export_run
from streamrace.providers.audio.user_speech import decoded
from streamrace.providers.conversation import fit_conversation
from streamrace.providers.errors import LaneError
from streamrace.providers.request import Message, Settings
from streamrace.race.config.attachments import read_attachment
from streamrace.race.config.env_file import load_env_file
from streamrace.race.config.expectations import read_expect
from streamrace.race.config.keys import with_keys
from streamrace.race.config.notices import notices
from streamrace.race.config.race_file import read_race, write_race
from streamrace.race.config.setup import Setup
from streamrace.race.config.tools_file import read_tools
from streamrace.race.history import list_runs
from streamrace.race.metrics.checks.choice import final_choice
from streamrace.race.metrics.checks.grade import grade
from streamrace.race.plan.cost_estimate import estimate
from streamrace.race.records import encode_line
from streamrace.race.results.compare.gates import parse_gate
from streamrace.race.results.compare.runs import compare_runs
from streamrace.race.runs.playback import Playback
from streamrace.race.runs.run_file import new_header
from streamrace.serve.routes.huixiangdou_config import read_hybrid_config

RELEASED = Path(__file__).resolve().parents[1] / "released"
EXAMPLES = RELEASED.parents[1] / "examples"
# Exports are slow, so each input is exported in only one format.
FORMATS = (".json", ".csv", ".md", ".md", ".cast", ".html", ".svg", ".wav")
ANSWER = trace_of(reply(texts=['{"a": 1.5}']))


def file(name, read, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data)
    with contextlib.suppress(InputError):
        read(Path(name))


def start(setup):
    """Runs every step that comes before a race is sent to the engine."""
    plan = setup.asking("Go").plan()
    encode_line(plan)
    encode_line(new_header(plan))
    estimate(plan, plan.rounds)
    write_race(Path("again.toml"), setup)


def cases(key, path):
    every_turn = bool(crc32(path.read_bytes()) % 2)
    setup = with_keys(Setup(), {"lanes": "fake:fast", key: path, "every_turn": every_turn})
    plan = setup.plan()
    notices(setup, plan)
    for number in range(1, plan.last_round + 1):
        case, turn, *_ = plan.position(number)
        request = plan.request(0, number, [(Message("assistant", "Hi"),)] * turn)
        grade(ANSWER, plan.cases.items[case].expectation(turn, None), request.settings)
        encode_line(request)
        with contextlib.suppress(LaneError):
            fit_conversation(request, ())
    start(setup)


def answer(data):
    """The first line is what is expected, and the rest is the answer."""
    wanted, _, text = data.decode(errors="replace").partition("\n")
    trace = trace_of(reply(texts=[text]))
    final_choice(text, {"A": wanted, "B": "2"})
    for expect in (wanted, {"equals": wanted, "not_contains": wanted, "number": 1}, {"number": wanted}):
        with contextlib.suppress(InputError):
            grade(trace, read_expect(expect), Settings())


def flags(data):
    lanes, *assignments = data.replace(b"\0", b"").decode(errors="surrogateescape").split("\n")
    given = {"lanes": lanes.split(), "assignments": assignments}
    with contextlib.suppress(InputError):
        start(read_setup(**given, race=None, key_env=(), env_file=None))


def run_file(path):
    list_runs()
    playback, choice = Playback.open(path), crc32(path.read_bytes())
    playback.seek(playback.duration / 2)
    playback.step()
    suffix = FORMATS[choice % len(FORMATS)]
    if suffix != ".cast" or playback.duration < 0.2:
        export_run(playback, Path(f"out{suffix}"), ExportOptions(at=0.03, columns=90, rows=24))
    compare_runs(playback.final, playback.final, [parse_gate("ttft_ms:5")])


RACE = (RELEASED / "format-1.toml").read_bytes() + (
    b'headers = {a = "b"}\n[vendors.a]\nbase_url = "http://b/v1"\nkey_env = "A"\ntiers = {m = 1}\n'
    b'refusals = [{models = "m", settings = ["seed"]}]\n[[lanes]]\nlane = "a:auto"\n'
)
FLAGS = b'openai/chat:m@http://[::1]:80/v1?a=b voice:fake:fast\n1.stop=["a"]\nrequire=ttft_ms.p95<=5.5'
HYBRID = (
    b'[llm]\nenable_local = 1\nenable_remote = 1\n[llm.server]\nlocal_llm_path = "a"\nremote_type = "kimi"\n'
    b'remote_api_key = "k"\nremote_llm_model = "auto"\nrpm = 5\nlocal_llm_bind_port = 8\n'
)
PICTURE = "iVBORw0KGgo="
TOOL = {"name": "t", "description": "d", "parameters": {"type": "object", "required": ["a"]}}
CHECKS = {"regex": "d+", "number": 1.5, "json": [1], "equals": "e", "contains": ["a"], "not_contains": "b"}
CALL = {"id": "c", "function": {"name": "t", "arguments": '{"a": 1}'}}
SCHEMA = {"type": "object", "properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"pattern": "b"}}}
OLD_SCHEMA = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "$id": "a",
    "dependencies": {"a": {"$ref": "#/definitions/b/items"}, "b": ["c"]},
    "definitions": {"b": {"items": {"type": "number"}}},
}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


# One of every form, since a mutation seldom invents a key.
FORMS = [
    "a",
    {"question": "a", "options": {"a": "b", "B": 2}, "expect": {"choice": "a", "may_call": ["t"]}},
    {"turns": ["b", {"prompt": "c", "expect": CHECKS}], "reference": ["r", "s"], "id": "a"},
    {"instruction": "e", "input": "f", "output": "g", "history": [["h", "i"]], "expect": {"schema": SCHEMA}},
    {"conversations": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}], "expected": 4},
    {
        "body": {
            "messages": [
                said("system", "s"),
                said("user", [{"image_url": {"url": f"data:image/png;base64,{PICTURE}"}}, {"text": "a"}]),
                said("assistant", None, tool_calls=[CALL]),
                said("tool", "r", tool_call_id="c"),
                said("user", [{"input_audio": {"format": "wav", "data": "UklGRg=="}}]),
            ],
            "tools": [{"type": "function", "function": TOOL}],
            "tool_choice": {"type": "function", "function": {"name": "t"}},
            "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}},
        },
        "response": {"choices": [{"message": said("assistant", "b", tool_calls=[CALL])}]},
    },
    {
        "system": [{"type": "text", "text": "s"}],
        "messages": [
            said("user", [{"type": "image", "source": {"media_type": "image/png", "data": PICTURE}}]),
            said("assistant", [{"type": "thinking"}, {"type": "tool_use", "id": "c", "name": "t"}]),
            said("user", [{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text"}]}]),
        ],
        "tools": [{"name": "t", "input_schema": {"type": "object"}}],
        "tool_choice": "auto",
        "expect": {"tool": [{"name": "t", "arguments": {"a": 1}}, "t"]},
    },
    {
        "input": [
            said("user", [{"file_data": "data:application/pdf;base64,JVBERi0="}]),
            {"type": "function_call", "call_id": "c", "name": "t", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c", "output": "r"},
        ],
        "json_output": OLD_SCHEMA,
        "expect": {"tool": False},
    },
]
LINES = "\n".join(map(json.dumps, FORMS)).encode()
TABLE = b'Sheet 1\nid,prompt,system,expect\n1,"a, b",s,"{""number"": 1}"\n2,"c\nd",,e\n'
OPTIONS = b'Quiz\nquestion\tA\tB\tchoices\tanswer\n"a\nb"\t1\t2\t\t(b)\nc\t\t\t["d", "e"]\te\n'
MARKED = (
    "$1,200.50\n**Answer:** _B_ or `C`, not (A). $\\boxed{-2\\dfrac{1}{\\sqrt{3}} \\times 10^{-2}"
    "\\text{ m}^2}$ [1] a hundred and one thirds, 1½, 1.234,5 € at 9:00 a.m.; 2³ million percent"
    "\n#### 3 + 4 = 7\nQ: How many?"
).encode()
READERS = {
    "race.toml": (lambda path: start(read_race(path, Setup())), RACE),
    "hybrid.toml": (lambda path: read_hybrid_config(path, {}), HYBRID),
    "prompts.csv": (partial(cases, "prompts_file"), b'id;prompt\r\n1;"a ""b"""\r\n'),
    "prompts.jsonl": (partial(cases, "prompts_file"), LINES),
    "cases.csv": (partial(cases, "cases_file"), TABLE),
    "cases.txt": (partial(cases, "cases_file"), OPTIONS),
    "cases.json": (partial(cases, "cases_file"), json.dumps({"cases": FORMS}, indent=0).encode()),
    "cases.jsonl": (partial(cases, "cases_file"), LINES),
    "keys.env": (load_env_file, b'export FUZZ_A="b"\n# c\nFUZZ_D=e\n'),
    "tools.json": (read_tools, (EXAMPLES / "weather-tool.json").read_bytes()),
    "speech.wav": (
        lambda path: decoded(read_attachment(path), 16_000),
        recording(tone(0.11, 8000), 8000).data,
    ),
}
RUNS = {"run": "format-1.jsonl", "load-run": "format-1-load.jsonl", "voice-run": "format-1-voice.jsonl"}

TARGETS = {name: (partial(file, name, read), seed) for name, (read, seed) in READERS.items()}
TARGETS |= {
    name: (partial(file, runs_folder() / "run.jsonl", run_file), (RELEASED / stored).read_bytes())
    for name, stored in RUNS.items()
}
TARGETS |= {"flags": (flags, FLAGS), "answer": (answer, MARKED)}
