"""Wherever an answer is shown, it is under the question that it answers."""

import msgspec
import pytest
from click.testing import CliRunner
from saved_runs import exported, written
from scripted import header_of, records_of, reply

from streamrace.cli.main import streamrace
from streamrace.providers.events import Heard
from streamrace.race.plan.workload import Workload
from streamrace.race.records import AttachedFile, RoundBegan
from streamrace.race.results.questions import opening_question

RECORDING = AttachedFile("q.wav", "audio/wav", 1, "")


def shown(path, where, **options):
    if where == "runs show":
        return CliRunner().invoke(streamrace, ["runs", "show", str(path)], catch_exceptions=False).output
    return exported(path, where, **options).read_text()


@pytest.fixture
def two_prompts(tmp_path):
    records = [
        msgspec.structs.replace(record, event=RoundBegan(2, prompt="Name a fruit."))
        if isinstance(record.event, RoundBegan) and record.round == 2
        else record
        for record in records_of([reply(texts=["Paris."])], [reply(texts=["Quince."])])
    ]
    return written(tmp_path / "run.jsonl", header_of(["one"], prompt="Which capital?", streamrace=2), records)


@pytest.mark.parametrize("where", ["runs show", ".md", ".html"])
def test_the_last_rounds_answer_follows_its_own_prompt(two_prompts, where):
    before = shown(two_prompts, where).partition("Quince.")[0]
    assert "2 prompts" in before
    assert before.rindex("Name a fruit.") > before.rfind("Which capital?")


@pytest.mark.parametrize("where", [".md", ".html"])
def test_numbers_only_tells_neither_prompt(two_prompts, where):
    text = shown(two_prompts, where, numbers_only=True)
    assert "fruit" not in text
    assert "capital?" not in text


@pytest.mark.parametrize("where", ["runs show", ".md", ".html"])
@pytest.mark.parametrize(
    ("heard", "title"), [([(0, Heard(" Why so? "))], "“Why so?”"), ([], "A spoken question")]
)
def test_a_spoken_question_is_shown(tmp_path, where, heard, title):
    header = header_of(["one"], prompt="", attachments=(RECORDING,))
    assert title in shown(written(tmp_path / "run.jsonl", header, records_of([[*heard, *reply()]])), where)


def test_generated_prompts_are_described_and_not_quoted():
    header = header_of(["one"], prompt_is_generated=True, workload=Workload(input_tokens="1k"))
    assert opening_question(header) == "Generated prompts of about 1k tokens"
