"""Choosing a decoder, a device and a thread count, and rejecting models that cannot run."""

import json
import threading

import pytest
import torch
from local_lanes import ask_loaded, load_here, request
from replies import Reply
from tiny_models import tiny_chat_model

from streamrace.local import devices, gpus
from streamrace.local.decoders.int8 import decoder, kernels
from streamrace.local.worker.main import explain
from streamrace.local.worker.messages import CpuShare
from streamrace.providers.errors import LaneError
from streamrace.providers.events import Note, Progress, Ready

pytestmark = pytest.mark.slow

OWN_CODE = """
from transformers import LlamaConfig, LlamaForCausalLM

class OwnConfig(LlamaConfig):
    model_type = "own"

class OwnModel(LlamaForCausalLM):
    config_class = OwnConfig
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_chat_model(tmp_path_factory.mktemp("loading"))


def refusal(model, **choice):
    with pytest.raises(LaneError) as raised:
        load_here(model, **choice)
    return f"{raised.value.failure.message} {raised.value.failure.advice}"


@pytest.mark.parametrize(
    ("precision", "label"), [(None, "cpu int8"), ("fp32", "cpu fp32"), ("bf16", "cpu bf16")]
)
def test_the_label_says_device_and_precision(folder, precision, label):
    stages = Reply()
    log = ask_loaded(load_here(folder, stages.emit, device="cpu", precision=precision))
    assert log.one(Ready).label == label
    assert log.one(Ready).device == "cpu"
    assert log.of(Note) == []
    assert precision is None or "compiling" not in [each.stage for each in stages.of(Progress)]


@pytest.mark.parametrize("changes", [{"family": "gpt2"}, {"head_dim": 24}], ids=str)
def test_int8_where_it_cannot_run_is_noted_only_when_asked_for(changes, tmp_path):
    tiny_chat_model(tmp_path, **changes)
    default, asked = (
        ask_loaded(load_here(tmp_path, device="cpu", precision=each)) for each in (None, "int8")
    )
    assert default.one(Ready).label == asked.one(Ready).label == "cpu fp32"
    assert default.of(Note) == []
    assert "int8 is only for" in asked.one(Note).text


@pytest.mark.parametrize(
    ("kernel", "cause"), [(lambda *_: None, "off by 100%"), (lambda *_: 1 / 0, "ZeroDivision")]
)
def test_a_faulty_kernel_falls_back_with_a_note_in_every_round(folder, monkeypatch, tmp_path, kernel, cause):
    monkeypatch.setattr(kernels, "CACHE_FOLDER", tmp_path)
    monkeypatch.setattr(decoder, "forward", kernel)
    model = load_here(folder, device="cpu")
    for log in (ask_loaded(model), ask_loaded(model)):
        assert log.one(Ready).label == "cpu fp32"
        assert cause in log.one(Note).text
        assert log.usage.output_tokens == 12


def test_pytorch_weights_load_through_transformers(tmp_path):
    from safetensors.torch import load_file

    expected = ask_loaded(load_here(tiny_chat_model(tmp_path / "a"), device="cpu", precision="fp32")).text
    weights = tiny_chat_model(tmp_path / "b") / "model.safetensors"
    torch.save(load_file(weights), weights.with_name("pytorch_model.bin"))
    weights.unlink()
    assert ask_loaded(load_here(weights.parent, device="cpu")).text == expected


def test_remote_code_runs_only_when_allowed(tmp_path, monkeypatch):
    folder, ran = tiny_chat_model(tmp_path / "own"), tmp_path / "ran"
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    (folder / "own.py").write_text(f"open({str(ran)!r}, 'w').close()\n{OWN_CODE}")
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"}
    config = json.loads((folder / "config.json").read_text()) | {"model_type": "own", "auto_map": classes}
    (folder / "config.json").write_text(json.dumps(config))

    assert "--set 1.trust_remote_code=true" in refusal(folder)
    assert not ran.exists()
    assert ask_loaded(load_here(folder, trust_remote_code=True)).usage.output_tokens == 12
    assert ran.exists()


def test_refusals_give_the_cause_and_the_remedy(folder, tmp_path):
    assert "no folder" in refusal(tmp_path / "absent")
    assert "GGUF" in refusal(tmp_path)
    assert "no chat template" in refusal(tiny_chat_model(tmp_path / "base", template=None))
    assert "no device 'cuda:99'" in refusal(folder, device="cuda:99")


def test_a_model_or_cache_that_cannot_fit_is_refused_with_the_sizes(folder, monkeypatch):
    model = load_here(folder, device="cpu")
    monkeypatch.setattr(devices, "free_bytes", lambda device: 1_000_000)
    with pytest.raises(LaneError, match="needs 2 MB, but cpu has 1 MB free"):
        ask_loaded(model, request(max_tokens=8000))
    assert ask_loaded(model).usage.output_tokens == 12

    monkeypatch.setattr(devices, "free_bytes", lambda device: 0)
    assert "needs about 511 kB at fp32, but cpu has 0 kB free" in refusal(
        folder, device="cpu", precision="fp32"
    )


def test_a_model_takes_one_gpu_if_it_can_and_several_if_it_must(monkeypatch):
    free = {"cuda:0": 8e9, "cuda:1": 20e9}
    monkeypatch.setattr(devices, "available_devices", lambda: [*free, "cpu"])
    monkeypatch.setattr(devices, "free_bytes", free.get)
    monkeypatch.setattr(gpus, "name", str)

    def label(parameters, asked=None):
        return devices.place("m", parameters, devices.candidate_devices(asked), "bf16").label

    assert label(1e9) == "cuda:0 bf16"
    assert label(1e9, "cuda:1") == "cuda:1 bf16"
    assert label(7e9) == "cuda:1 bf16"
    assert label(11e9) == "cuda:0+cuda:1 bf16"
    with pytest.raises(LaneError, match=r"16\.1 GB at bf16, but cuda:0 has 8\.0 GB free"):
        label(7e9, "cuda:0")


def test_lanes_take_cards_of_one_model_in_turn(monkeypatch):
    names = {"cuda:0": "Big", "cuda:1": "Small", "cuda:2": "Big"}
    monkeypatch.setattr(devices, "available_devices", lambda: [*names, "cpu"])
    monkeypatch.setattr(gpus, "name", names.get)
    assert [devices.candidate_devices(None, turn)[0] for turn in range(3)] == ["cuda:0", "cuda:2", "cuda:0"]
    assert devices.candidate_devices("cuda", 1) == ["cuda:2", "cuda:0", "cuda:1"]
    assert devices.candidate_devices("cuda:1", 1) == ["cuda:1"]


def test_a_second_model_is_placed_only_once_the_first_has_taken_its_memory(monkeypatch, tmp_path):
    free, placed = {"cuda:0": 20e9, "cuda:1": 20e9}, []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(devices, "free_bytes", free.get)

    def load(while_loading=lambda: None):
        with devices.loading_in_turn("cuda:0"):
            placed.append(device := devices.place("m", 7e9, list(free), "bf16").device)
            while_loading()
            free[device] -= 14e9

    second = threading.Thread(target=load)
    load(lambda: (second.start(), second.join(0.3)))
    second.join(30)
    assert placed == ["cuda:0", "cuda:1"]


@pytest.mark.parametrize(("macos", "precision"), [(13, "fp16"), (14, "bf16")])
def test_a_mac_runs_at_bf16_where_it_can(monkeypatch, macos, precision):
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda major, minor: macos >= major)
    assert gpus.float_precision("mps") == precision


@pytest.mark.parametrize("family", ["llama", "gemma3_text"])
def test_an_overflow_fails_the_lane_and_names_the_remedy(family, tmp_path):
    from safetensors.torch import load_file, save_file

    path = tiny_chat_model(tmp_path, family, head_dim=16) / "model.safetensors"
    weights = load_file(path)
    weights["model.layers.0.mlp.up_proj.weight"] *= 1e6
    save_file(weights, path, {"format": "pt"})
    message = refusal(tmp_path, device="cpu", precision="fp16")
    assert "overflowed at fp16" in message
    assert "precision=fp32" in message
    assert ask_loaded(load_here(tmp_path, device="cpu", precision="bf16")).usage.output_tokens == 12


@pytest.mark.parametrize(
    ("cores", "lanes", "solo", "threads"),
    [
        (1, 1, False, 1),
        (2, 1, False, 2),
        (2, 2, False, 1),
        (2, 3, False, 1),
        (8, 2, False, 3),
        (8, 2, True, 8),
    ],
)
def test_thread_budget(cores, lanes, solo, threads, monkeypatch):
    monkeypatch.setattr(devices, "usable_cores", lambda: cores)
    assert devices.thread_budget(CpuShare(lanes, solo)) == threads


def test_a_containers_limits_count(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "CGROUP", tmp_path)
    (tmp_path / "cpu.max").write_text("150000 100000\n")
    (tmp_path / "memory.max").write_text("5000\n")
    (tmp_path / "memory.stat").write_text("anon 1000\nfile 3000\n")
    assert devices.usable_cores() == 1
    assert devices.free_bytes("cpu") == 4000


def test_running_out_of_memory_is_named():
    with pytest.raises(RuntimeError) as on_cpu:
        torch.empty(1 << 60, dtype=torch.int8)
    for error in (on_cpu.value, MemoryError(), torch.OutOfMemoryError("CUDA out of memory.")):
        assert "ran out of memory" in explain(error).message
    assert explain(KeyError("x")).message == "The model raised KeyError: 'x'"
