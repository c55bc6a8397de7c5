"""An int8 model's second start: what it imports and says, and what it does with a bad cache."""

import os
import shutil
import subprocess
import sys
import time

import pytest
import torch
from local_lanes import ask_loaded, load_here, request
from replies import Reply
from safetensors.torch import load_file, save_file
from tiny_models import TEMPLATE, tiny_chat_model

from streamrace.local.decoders.int8 import decoder, kernels
from streamrace.local.text import model_cache
from streamrace.providers.events import Note, Progress, Ready, Text
from streamrace.providers.request import Tool

pytestmark = pytest.mark.slow

ASK_IN_A_NEW_PROCESS = """
import sys
from local_lanes import ask_loaded, load_here, request
from streamrace.providers.events import Ready, Text
model = load_here(sys.argv[1], device="cpu")
ask_loaded(model, request(json_output=True, temperature=1, logprobs=2))
reply = ask_loaded(model, request(logprobs=1))
print(reply.of(Text), reply.one(Ready).label, sorted({"torch", "transformers"} & {*sys.modules}), sep="|")
"""


@pytest.fixture
def models(tmp_path, monkeypatch):
    monkeypatch.setattr(model_cache, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache" / "models"


@pytest.fixture
def folder(tmp_path):
    return tiny_chat_model(tmp_path / "model")


def start(folder, asked=None):
    """Whether the model came from the cache, and its reply."""
    stages = Reply()
    model = load_here(folder, stages.emit, device="cpu")
    return "compiling" not in [each.stage for each in stages.of(Progress)], ask_loaded(model, asked)


def new_process(folder, cache_home):
    command = [sys.executable, "-P", "-c", ASK_IN_A_NEW_PROCESS, folder]
    environment = os.environ | {"XDG_CACHE_HOME": str(cache_home)}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def printed(process):
    return process.communicate(timeout=300)[0].rstrip().split("|")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize(("family", "changes"), [("qwen2", {}), ("qwen3", {"tie_word_embeddings": True})])
def test_the_second_start_says_exactly_what_the_first_did(family, changes, dtype, models, tmp_path):
    folder = tiny_chat_model(tmp_path / "model", family, **changes)
    path = folder / "model.safetensors"
    save_file({name: each.to(dtype) for name, each in load_file(path).items()}, path)
    asked = request("Zoë 天?", system="Be brief.", tools=(Tool("sun"),), temperature=1, seed=3, logprobs=2)
    (was_cached, first), (is_cached, second) = start(folder, asked), start(folder, asked)
    assert (was_cached, is_cached) == (False, True)
    assert second.one(Ready) == first.one(Ready)
    assert second.text
    assert second.of(Text) == first.of(Text)


def test_processes_build_at_once_mend_the_kernels_and_then_start_without_torch(models, folder, tmp_path):
    # The logprobs show whether kernels that were just compiled round exactly as cached ones do.
    expected, home = str(start(folder, request(logprobs=1))[1].of(Text)), tmp_path / "home"
    compiled = shutil.copytree(kernels.CACHE_FOLDER, home / "streamrace" / kernels.CACHE_FOLDER.name)
    for process in [new_process(folder, home), new_process(folder, home)]:
        assert printed(process) == [expected, "cpu int8", "['torch', 'transformers']"]
    assert [path.suffix for path in (home / "streamrace" / "models").iterdir()] == [".int8"]

    for path in compiled.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:1000])
    assert printed(new_process(folder, home))[:2] == [expected, "cpu int8"]
    assert printed(new_process(folder, home)) == [expected, "cpu int8", "[]"]


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


DAMAGE = {
    "empty": lambda data: b"",
    "cut in the header": lambda data: data[:200],
    "cut in the matrices": lambda data: data[: len(data) // 5],
    "short of a byte": lambda data: data[:-1],
    "a bit of the header": lambda data: flipped(data, 40),
    "a bit of a matrix": lambda data: flipped(data, data.index(b"}\n") + 50),
    "a bit of the head": lambda data: flipped(data, len(data) - 1),
    "zeroed": lambda data: bytes(len(data)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_rebuilt(damage, models, folder):
    expected = start(folder)[1].text
    [path] = models.iterdir()
    whole = path.read_bytes()
    path.write_bytes(DAMAGE[damage](whole))
    cached, reply = start(folder)
    assert (cached, reply.text, reply.of(Note)) == (False, expected, [])
    assert path.read_bytes() == whole


def test_a_changed_template_or_weights_replace_the_file(models, folder):
    before = start(folder)[1]
    (folder / "chat_template.jinja").write_text(f"Hi{TEMPLATE}")
    assert start(folder)[1].one(Ready).request["prompt"].startswith("Hi<|user|>")

    tiny_chat_model(folder, num_hidden_layers=1)
    (was_cached, after), (is_cached, again) = start(folder), start(folder)
    assert (was_cached, is_cached) == (False, True)
    assert before.text != after.text == again.text
    assert len(list(models.iterdir())) == 1


def test_kernels_that_have_gone_wrong_since_are_noticed(models, folder, monkeypatch):
    start(folder)
    monkeypatch.setattr(decoder, "forward", lambda *_: None)
    assert start(folder)[1].one(Ready).label == "cpu fp32"


def test_a_cache_that_cannot_be_written_costs_only_a_note(models, folder):
    models.parent.write_text("")
    _, reply = start(folder)
    assert reply.one(Ready).label == "cpu int8"
    assert "could not be cached" in reply.one(Note).text


def test_unused_models_and_abandoned_writes_are_removed(models, folder):
    models.mkdir(parents=True)
    for name, days in {"old.int8": 31, "recent.int8": 29, ".abandoned.part": 1, ".busy.part": 0}.items():
        (models / name).touch()
        then = time.time() - days * 86400
        os.utime(models / name, (then, then))
    start(folder)
    assert {path.name for path in models.iterdir() if not path.stat().st_size} == {
        "recent.int8",
        ".busy.part",
    }
