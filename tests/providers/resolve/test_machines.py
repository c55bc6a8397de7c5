import pytest

from streamrace.providers.resolve.lanes import resolve_lanes
from streamrace.providers.resolve.machines import shared_hardware
from streamrace.providers.spec import LaneEntry


def shared(*lanes, devices=None):
    specs = resolve_lanes([LaneEntry(lane) for lane in lanes])
    return shared_hardware(specs, devices or [None] * len(lanes))


@pytest.mark.parametrize(
    ("first", "second", "place"),
    [
        ("ollama:a", "llamacpp:b", "machine"),
        ("a@http://[::1]:1/v1", "b@http://localhost:2/v1", "machine"),
        ("a@http://10.0.0.5:1/v1", "b@http://10.0.0.5:2/v1", "10.0.0.5"),
        ("vllm:a@https://gpu.example/v1", "vllm:b@https://gpu.example/v1", "gpu.example"),
        ("a@http://10.0.0.5/v1", "b@http://10.0.0.6/v1", None),
        ("a@https://gateway.example/v1", "b@https://gateway.example/v1", None),
        ("fake:fast", "fake:slow", None),
    ],
)
def test_which_servers_share_a_machine(first, second, place):
    assert shared(first, second) == [place, place]


def test_local_models_share_a_device_with_each_other_and_the_machine_with_a_server():
    assert shared("local:a", "local:b", "local:c", devices=["cpu", "cpu", "cuda:0"]) == ["cpu", "cpu", None]
    assert shared("local:a", "ollama:b", devices=["cuda:0", None]) == ["machine", "machine"]
