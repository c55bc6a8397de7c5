"""Attachments and tool files, as people save them."""

import json

import pytest

from streamrace.common.errors import InputError
from streamrace.common.limits import MAX_ATTACHMENT_BYTES
from streamrace.providers.request import Attachment, Tool
from streamrace.race.config.attachments import read_attachment
from streamrace.race.config.tools_file import read_tools

SCHEMA = {"type": "object", "properties": {"città": {"type": "string"}}}
FLAT = {"name": "weather", "description": "Now", "parameters": SCHEMA, "strict": True}


@pytest.mark.parametrize(
    "document",
    [
        FLAT,
        [FLAT | {"type": "function"}],
        {"tools": [{"type": "function", "function": FLAT}]},
        [{"name": "weather", "description": "Now", "input_schema": SCHEMA, "strict": True}],
    ],
)
def test_every_shape_gives_the_same_tool_even_from_notepad(tmp_path, document):
    path = tmp_path / "my tööls.json"
    path.write_text(json.dumps(document, indent=2, ensure_ascii=False), "utf-8-sig", newline="\r\n")
    assert read_tools(path) == (Tool("weather", "Now", SCHEMA, strict=True),)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[\n{"name": "a"},\n]', "line [23]: not valid JSON"),
        (b'\n{"name": "caf\xe9"}', "line 2: this is not UTF-8"),
        (b"", "is empty"),
        (b"[]", "holds no tools"),
        (b"[3]", "tool 1: a tool is an object"),
        (b'[{"name": "a"}, {"name": "a"}]', "tool 2: there is already"),
        (b'{"name": "a", "paramters": {}}', "Did you mean 'parameters'"),
        (b'{"name": "a b"}', "may hold only"),
        (b'{"description": "a"}', "name"),
        (b'{"name": "a", "parameters": []}', "parameters"),
        (b'{"type": "web_search"}', "only function tools"),
        (b'{"name": "a", "parameters": {"x": NaN}}', "cannot be sent as JSON"),
        (b"[" * 5000, "nested more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_tools_file_is_named_with_its_fault(tmp_path, content, cause):
    (tmp_path / "tools.json").write_bytes(content)
    with pytest.raises(InputError, match=rf"tools\.json.*{cause}"):
        read_tools(tmp_path / "tools.json")


def test_an_attachment_is_known_by_its_suffix_in_any_case(tmp_path):
    (tmp_path / "Été 1.JPG").write_bytes(b"x")
    assert read_attachment(tmp_path / "Été 1.JPG") == Attachment("Été 1.JPG", "image/jpeg", b"x")


def test_attachments_that_cannot_be_sent(tmp_path):
    (tmp_path / "notes.txt").write_text("x")
    with (tmp_path / "film.mp4").open("wb") as film:
        film.truncate(MAX_ATTACHMENT_BYTES + 1)
    causes = {
        "notes.txt": "must end in",
        "film.mp4": "limit of 50 MB",
        "lost.png": "no such file",
        "": "Cannot read",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_attachment(tmp_path / name)
