"""Lanes with real worker processes. A worker takes seconds to start, so each test gets much from one."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from fake_hub import serve_hub
from local_lanes import REAL_CHAT_MODEL, Log, ask, local_spec, request
from tiny_models import tiny_chat_model

from streamrace.local.devices import thread_budget, usable_cores
from streamrace.local.machine import describe_device
from streamrace.local.messages import CpuShare
from streamrace.local.pool import LocalPool
from streamrace.providers.errors import LaneError
from streamrace.providers.events import Attempt, End, Progress, Ready, Sent, ServerTimings, Text, Usage
from streamrace.providers.extras import installed
from streamrace.providers.lane import Conditions, now
from streamrace.providers.request import Attachment, Request

ENDLESS = request(max_tokens=100_000)
PARENT = """
import asyncio, sys
from local_lanes import local_spec, request
from streamrace.local.pool import LocalPool
from streamrace.providers.lane import Conditions

async def main():
    [lane] = await LocalPool().lanes([local_spec(sys.argv[1], device="cpu")], Conditions())
    def emit(at, event):
        if sys.argv[2] in repr(event):
            print(lane.worker.pid, flush=True)
    await (await lane.prepare(request(max_tokens=100_000), emit))()

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_chat_model(tmp_path_factory.mktemp("lanes"), max_position_embeddings=200_000)


@pytest.fixture
async def pool():
    pool = LocalPool()
    yield pool
    await pool.close()


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    with serve_hub(folder) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield hub


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():
            await asyncio.sleep(0.01)


async def under_way(lane):
    log = Log()
    task = asyncio.create_task((await lane.prepare(ENDLESS, log))())
    await until(lambda: log.text or task.done())
    return task, log


async def failure_of(work):
    with pytest.raises(LaneError) as raised:
        await work
    return raised.value.failure


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_a_lane_serves_round_after_round_whatever_the_last_one_did(pool, folder, capfd):
    [lane] = await pool.lanes([local_spec(folder, device="cpu")], Conditions())
    first = await ask(lane)
    worker = psutil.Process(lane.worker.pid)
    order = [type(event) for _, event in first.stamped]
    assert sorted([Progress, Ready, Attempt, Sent, Usage, Text, ServerTimings, End], key=order.index) == [
        *(Progress, Ready, Attempt, Sent),
        *(Usage, Text, ServerTimings, End),
    ]
    stamps = [at for at, event in first.stamped if isinstance(event, Sent | Text | End)]
    assert stamps == sorted(stamps)
    assert stamps[-1] < now()
    assert [event.tokens for event in first.all(Text)] == [1] * 12
    if sys.platform != "win32":
        assert worker.nice() > psutil.Process().nice()

    task, _ = await under_way(lane)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await until(lambda: worker.cpu_percent(0.05) == 0)

    picture = Request("What is it?", attachments=(Attachment("cat.png", "image/png", b""),))
    assert "cat.png" in (await failure_of(lane.prepare(picture, Log()))).message
    assert "token 9999" in (await failure_of(ask(lane, request(logit_bias={9999: 1})))).message

    again = await ask(lane)
    assert (again.text, again.all(Progress), lane.worker.pid) == (first.text, [], worker.pid)
    assert again.facts.keys() == {"load_s", "prefill_tokens_per_s", "memory_mb", "threads"}
    assert capfd.readouterr() == ("", "")


async def test_lanes_share_the_cpu_fail_apart_and_keep_their_workers(pool, folder):
    specs = [local_spec(folder, device="cpu", precision=each) for each in ("int8", "fp32")]
    one, two = await pool.lanes(specs, Conditions())
    for log in await asyncio.gather(ask(one), ask(two)):
        assert log.facts["threads"] == thread_budget(usable_cores(), CpuShare(lanes=2))
    pids = [one.worker.pid, two.worker.pid]

    renamed = local_spec(folder, device="cpu", precision="fp32", name="other")
    two, one = await pool.lanes([renamed, specs[0]], Conditions(solo=True))
    assert (await ask(one)).facts["threads"] == usable_cores()
    assert [one.worker.pid, two.worker.pid] == pids

    (doomed, partial), (spared, log) = await under_way(one), await under_way(two)
    psutil.Process(pids[0]).kill()
    failure = await failure_of(doomed)
    assert "process" in failure.message
    assert "Race again" in failure.advice
    assert partial.text
    so_far = len(log.stamped)
    await until(lambda: len(log.stamped) > so_far)
    spared.cancel()

    [one] = await pool.lanes(specs[:1], Conditions(timeout=0.2))
    assert not running(pids[1])
    launch = await one.prepare(request(), Log())
    assert one.worker.pid != pids[0]
    psutil.Process(stuck := one.worker.pid).suspend()
    assert (await failure_of(launch())).status == "timeout"
    await until(lambda: not running(stuck))


async def test_a_download_shows_progress_can_be_cancelled_and_is_not_repeated(pool, hub):
    hub.files |= {"pytorch_model.bin": b"spare", "model.onnx": b"spare", "code.py": b"spare"}
    hub.flowing.clear()
    [lane] = await pool.lanes([local_spec("owner/tiny", precision="fp32")], Conditions())
    log = Log()
    loading = asyncio.create_task(lane.load(log))
    await until(lambda: loading.done() or any(each.total_bytes for each in log.all(Progress)))
    loading.cancel()
    with pytest.raises(asyncio.CancelledError):
        await loading
    await until(lambda: not running(lane.worker.pid))

    hub.flowing.set()
    size = len(hub.files["model.safetensors"])
    assert Progress("downloading", size, size) in (await ask(lane)).all(Progress)
    assert not [path for _, path in hub.requests if path.endswith((".bin", ".onnx", ".py"))]

    await lane.close()
    hub.requests.clear()
    assert (await ask(lane)).text
    assert hub.requests == []


async def test_hub_failures_say_what_to_do(pool, hub, monkeypatch):
    names = ["owner/absent", "owner/gated", "no such name", "owner/tiny"]
    *lanes, last = await pool.lanes([local_spec(name) for name in names], Conditions())
    absent, gated, invalid = await asyncio.gather(*(failure_of(lane.load(Log())) for lane in lanes))
    assert "spelling" in absent.advice
    assert "spelling" in invalid.advice
    assert "gated" in gated.message

    hub.shutdown()
    hub.server_close()
    assert "network" in (await failure_of(last.load(Log()))).advice


async def test_a_worker_that_cannot_start_gives_its_last_words(pool, folder, tmp_path, monkeypatch):
    (tmp_path / "psutil.py").write_text("print('noise'); raise ImportError('built for another Python')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    [lane] = await pool.lanes([local_spec(folder)], Conditions())
    assert (await failure_of(lane.load(Log()))).message.endswith("ImportError: built for another Python")
    assert describe_device() == "torch does not start: ImportError: built for another Python"


async def test_without_the_extra_the_advice_is_to_install_it(pool, folder, without):
    without("local")
    [lane] = await pool.lanes([local_spec(folder)], Conditions())
    assert 'pip install ".[local]"' in (await failure_of(lane.load(Log()))).advice


@pytest.mark.parametrize(("moment", "flowing"), [("done_bytes=0", False), ("Text(", True)])
async def test_no_worker_outlives_a_killed_parent(hub, moment, flowing):
    if not flowing:
        hub.flowing.clear()
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1] / "support")}
    command = [sys.executable, "-c", PARENT, "owner/tiny", moment]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as parent:
        worker = int(parent.stdout.readline())
        assert running(worker)
        parent.kill()
    await until(lambda: not running(worker))


def test_the_engines_side_imports_nothing_heavy():
    heavy = {"torch", "transformers", "numba", "numpy"}
    code = f"import sys, streamrace.local.pool; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_machine_is_described():
    assert installed("local")
    assert f"cpu ({usable_cores()} cores" in describe_device()


@pytest.mark.downloads
async def test_the_real_model_answers(pool):
    [lane] = await pool.lanes([local_spec(REAL_CHAT_MODEL, device="cpu")], Conditions())
    log = await ask(lane, request("What is the capital of France?", max_tokens=60))
    assert "Paris" in log.text
    assert (log.one(Ready).label, log.one(End).reason) == ("cpu int8", "stop")
