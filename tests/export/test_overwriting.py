"""An export never replaces a run file, or a file that its run was made from."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from saved_runs import written
from scripted import records_of, reply

import streamrace
from streamrace.cli import main
from streamrace.cli.flags_to_setup import read_setup
from streamrace.race.runs.run_file import new_header

FILES = {
    "cases.csv": "id,prompt\n1,Why?\n",
    "cases.json": '["Why?"]',
    "prompt.md": "Why?\n",
    "system.md": "Be brief.\n",
    "tools.json": '{"name": "look"}',
    "schema.json": '{"type": "object"}',
    "picture.png": "not really",
    "race.toml": 'prompt = "Why?"\n[[lanes]]\nlane = "fake:fast"\nsystem_file = "system.md"',
}
SOURCES = [
    ("cases.csv", {"cases_file": "cases.csv"}),
    ("cases.json", {"prompts_file": "cases.json"}),
    ("prompt.md", {"prompt_file": Path("prompt.md")}),
    ("system.md", {"prompt": "Go", "system_file": "system.md"}),
    ("system.md", {"race": Path("race.toml"), "lanes": ()}),
    ("tools.json", {"prompt": "Go", "assignments": ["1.tools=tools.json"]}),
    ("schema.json", {"prompt": "Go", "json_output": "schema.json"}),
    ("picture.png", {"prompt": "Go", "files": ["picture.png"]}),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def raced(flags, name="run.jsonl"):
    header = new_header(read_setup(**{"lanes": ["fake:fast"]} | flags).plan())
    return written(Path(name), header, records_of([reply()]))


def refusal(*arguments):
    before = Path(arguments[-1]).read_bytes()
    result = CliRunner().invoke(main.streamrace, arguments)
    assert (result.exit_code, Path(arguments[-1]).read_bytes()) == (2, before)
    return result.output


@pytest.mark.parametrize(("name", "flags"), SOURCES)
def test_a_source_is_kept_though_it_has_been_rewritten(name, flags):
    raced(flags)
    Path(name).write_text("A day's work")
    Path("link.md").symlink_to(name)
    for target in (name, str(Path(name).absolute()), "link.md"):
        assert "the run was made from it" in refusal("export", "run.jsonl", "-o", target)


@pytest.mark.parametrize(("name", "flags"), SOURCES)
def test_a_source_is_kept_though_the_run_does_not_list_it(name, flags):
    header, rest = (path := raced(flags)).read_text().split("\n", 1)
    older = {key: value for key, value in json.loads(header).items() if key != "sources"}
    path.write_text(f"{json.dumps(older)}\n{rest}")
    assert "holds what the run was made from" in refusal("export", "run.jsonl", "-o", name)


def test_a_copy_of_the_cases_is_kept_though_it_can_no_longer_be_raced():
    raced({"cases_file": "cases.csv"})
    Path("copy.csv").write_text(FILES["cases.csv"] + '2,"Half writ')
    assert "holds what the run was made from" in refusal("export", "run.jsonl", "-o", "copy.csv")


def test_a_comparison_and_python_keep_the_same_files():
    raced({"cases_file": "cases.json"}, "before.jsonl")
    raced({"prompt_file": Path("prompt.md")}, "after.jsonl")
    shutil.copy("after.jsonl", "other.json")
    for name, cause in [
        ("cases.json", "made from it"),
        ("prompt.md", "made from it"),
        ("other.json", "a run file"),
    ]:
        assert cause in refusal("compare", "before.jsonl", "after.jsonl", "-o", name)
        with pytest.raises(streamrace.InputError, match=cause):
            streamrace.compare("before.jsonl", "after.jsonl").export(name)
    with pytest.raises(streamrace.InputError, match="made from it"):
        streamrace.open_run("before.jsonl").export("cases.json", numbers_only=True)


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.md"])
def test_an_earlier_export_is_replaced(name):
    report = streamrace.open_run(raced({"cases_file": "cases.csv"}))
    assert "Why?" in report.export(name).read_text()
    assert "Why?" not in report.export(name, numbers_only=True).read_text()


def test_an_earlier_comparison_is_replaced():
    path = raced({"prompt": "a"})
    for _ in range(2):
        assert json.loads(streamrace.compare(path, path).export("out.json").read_text())["lanes"]


def test_a_run_does_not_show_where_its_sources_are(tmp_path):
    assert tmp_path.name not in raced({"cases_file": "cases.csv"}).read_text()
