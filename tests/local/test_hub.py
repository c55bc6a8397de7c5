"""Downloading models from a fake Hugging Face hub on loopback."""

import asyncio
import subprocess
import sys

import pytest
from commands import running
from fake_hub import serve_hub
from huggingface_hub import constants
from local_lanes import ask, ask_loaded, load_here, local_spec, until
from replies import Reply
from tiny_models import tiny_chat_model

from streamrace.local.pool import LocalPool
from streamrace.providers.errors import LaneError
from streamrace.providers.events import Progress
from streamrace.providers.lane import Conditions

pytestmark = pytest.mark.slow

PARENT = """
import asyncio, sys
from local_lanes import local_spec, request
from streamrace.local.pool import LocalPool
from streamrace.providers.lane import Conditions

async def main():
    spec = local_spec(sys.argv[1], device="cpu")
    [lane] = await LocalPool().lanes([spec], Conditions())
    def emit(at, event):
        if sys.argv[2] in repr(event):
            print(lane.worker.pid, flush=True)
    await (await lane.prepare(request(max_tokens=100_000), emit))()

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_chat_model(tmp_path_factory.mktemp("hub"), max_position_embeddings=200_000)


@pytest.fixture
async def pool():
    pool = LocalPool()
    yield pool
    await pool.close()


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    with serve_hub(folder) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        # The variables only affect workers: this process read them when it imported the library.
        in_this_process = {
            "ENDPOINT": hub.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_TOKEN_PATH": str(tmp_path / "token"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in in_this_process.items():
            monkeypatch.setattr(constants, name, value)
        yield hub


async def test_a_download_shows_progress_can_be_cancelled_and_is_not_repeated(pool, hub):
    hub.files |= {"pytorch_model.bin": b"spare", "model.onnx": b"spare", "code.py": b"spare"}
    hub.flowing.clear()
    [lane] = await pool.lanes([local_spec("owner/tiny", precision="fp32")], Conditions())
    log = Reply()
    loading = asyncio.create_task(lane.load(log.emit))
    await until(lambda: loading.done() or any(each.total_bytes for each in log.of(Progress)))
    loading.cancel()
    with pytest.raises(asyncio.CancelledError):
        await loading
    await until(lambda: not running(lane.worker.pid))

    hub.flowing.set()
    size = len(hub.files["model.safetensors"])
    assert Progress("downloading", size, size) in (await ask(lane)).of(Progress)
    assert not [path for _, path in hub.requests if path.endswith((".bin", ".onnx", ".py"))]

    hub.requests.clear()
    assert ask_loaded(load_here("owner/tiny", precision="fp32")).text
    assert hub.requests == []


def test_hub_failures_say_what_to_do(hub):
    def failure_of(name):
        with pytest.raises(LaneError) as raised:
            load_here(name)
        return raised.value.failure

    assert "spelling" in failure_of("owner/absent").advice
    assert "spelling" in failure_of("no such name").advice
    assert "is gated" in failure_of("owner/gated").message
    hub.shutdown()
    hub.server_close()
    assert "network" in failure_of("owner/tiny").advice


@pytest.mark.parametrize(("moment", "flowing"), [("done_bytes=0", False), ("Text(", True)])
async def test_no_worker_outlives_a_killed_parent(hub, moment, flowing):
    if flowing:
        load_here("owner/tiny", device="cpu")  # The worker then starts from the cache.
    else:
        hub.flowing.clear()
    command = [sys.executable, "-c", PARENT, "owner/tiny", moment]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        assert running(worker)
        parent.kill()
    await until(lambda: not running(worker))
