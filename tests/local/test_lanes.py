"""Lanes with real worker processes. A worker takes a while to start, so each test covers several things."""

import asyncio
import sys

import psutil
import pytest
import pytest_asyncio
from commands import running
from local_lanes import ask, load_here, local_spec, request, until
from replies import Reply, ignore
from tiny_models import tiny_chat_model

from streamrace.common.extras import installed
from streamrace.local.devices import thread_budget, usable_cores
from streamrace.local.machine import describe_device
from streamrace.local.pool import LocalPool
from streamrace.local.worker.messages import CpuShare
from streamrace.providers.errors import LaneError
from streamrace.providers.events import Attempt, End, Progress, Ready, Sent, ServerTimings, Text, Usage
from streamrace.providers.lane import Conditions, now
from streamrace.providers.request import Attachment, Request, asking

pytestmark = pytest.mark.slow

ENDLESS = request(max_tokens=100_000)
in_the_pools_loop = pytest.mark.asyncio(loop_scope="module")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tiny_chat_model(tmp_path_factory.mktemp("lanes"), max_position_embeddings=200_000)
    load_here(folder, device="cpu")  # Workers then start from the cache, and import no torch.
    return folder


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def pool():
    """A shared pool, so that the second test reuses the first one's worker. Each also passes alone."""
    pool = LocalPool()
    yield pool
    await pool.close()


async def start_streaming(lane):
    log = Reply()
    task = asyncio.create_task((await lane.prepare(ENDLESS, log.emit))())
    await until(lambda: log.text or task.done())
    return task, log


async def failure_of(work):
    with pytest.raises(LaneError) as raised:
        await work
    return raised.value.failure


@in_the_pools_loop
async def test_a_lane_serves_round_after_round_whatever_the_last_one_did(pool, folder, capfd):
    [lane] = await pool.lanes([local_spec(folder, device="cpu", precision="int8")], Conditions())
    first = await ask(lane)
    worker = psutil.Process(lane.worker.pid)
    order = list(map(type, first.events))
    assert sorted([Progress, Ready, Attempt, Sent, Usage, Text, ServerTimings, End], key=order.index) == [
        *(Progress, Ready, Attempt, Sent),
        *(Usage, Text, ServerTimings, End),
    ]
    stamps = first.times_of(Sent | Text | End)
    assert stamps == sorted(stamps)
    assert stamps[-1] < now()
    assert [event.tokens for event in first.of(Text)] == [1] * 12
    if sys.platform != "win32":
        assert worker.nice() > psutil.Process().nice()

    task, _ = await start_streaming(lane)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await until(lambda: worker.cpu_percent(0.05) == 0)

    picture = Request(asking("What is it?"), attachments=(Attachment("cat.png", "image/png", b""),))
    assert "cat.png" in (await failure_of(lane.prepare(picture, ignore))).message
    assert "token 9999" in (await failure_of(ask(lane, request(logit_bias={9999: 1})))).message

    again = await ask(lane)
    assert again.text == first.text
    assert again.of(Progress) == []
    assert lane.worker.pid == worker.pid
    assert again.facts.keys() == {"decoder", "load_s", "prefill_tokens_per_s", "memory_mb", "threads"}
    printed = capfd.readouterr()
    assert printed.out == ""
    assert printed.err == ""


@in_the_pools_loop
async def test_lanes_share_the_cpu_fail_independently_and_keep_their_workers(pool, folder):
    specs = [local_spec(folder, device="cpu", precision=each) for each in ("int8", None)]
    one, two = await pool.lanes(specs, Conditions())
    for log in await asyncio.gather(ask(one), ask(two)):
        assert log.facts["threads"] == thread_budget(CpuShare(lanes=2))
    pids = [one.worker.pid, two.worker.pid]

    renamed = local_spec(folder, device="cpu", name="other")
    two, one = await pool.lanes([renamed, specs[0]], Conditions(solo=True))
    assert (await ask(one)).facts["threads"] == usable_cores()
    assert one.worker.pid == pids[0]
    assert two.worker.pid == pids[1]

    (killed, partial), (survivor, log) = await start_streaming(one), await start_streaming(two)
    psutil.Process(pids[0]).kill()
    failure = await failure_of(killed)
    assert "process" in failure.message
    assert "Race again" in failure.advice
    assert partial.text
    so_far = len(log.events)
    await until(lambda: len(log.events) > so_far)
    survivor.cancel()

    [one] = await pool.lanes(specs[:1], Conditions(timeout=0.2))
    assert not running(pids[1])
    launch = await one.prepare(request(), ignore)
    assert one.worker.pid != pids[0]
    psutil.Process(stuck := one.worker.pid).suspend()
    assert (await failure_of(launch())).status == "timeout"
    await until(lambda: not running(stuck))


@in_the_pools_loop
async def test_a_worker_that_cannot_start_reports_its_stderr(pool, folder, tmp_path, monkeypatch):
    (tmp_path / "psutil.py").write_text("print('noise'); raise ImportError('built for another Python')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    [lane] = await pool.lanes([local_spec(folder)], Conditions())
    assert (await failure_of(lane.load(ignore))).message.endswith("ImportError: built for another Python")
    assert describe_device() == "torch does not start: ImportError: built for another Python"


@in_the_pools_loop
async def test_without_the_extra_the_advice_is_to_install_it(pool, folder, without):
    without("local")
    [lane] = await pool.lanes([local_spec(folder)], Conditions())
    assert 'pip install ".[local]"' in (await failure_of(lane.load(ignore))).advice


async def test_only_lanes_that_name_no_card_take_a_turn(folder):
    specs = [local_spec(folder, device=device) for device in (None, "cpu", "cuda", "cuda:0", None)]
    first, _, second, _, third = await LocalPool().lanes(specs, Conditions())
    assert [lane.turn for lane in (first, second, third)] == [0, 1, 2]


def test_the_machine_is_described():
    assert installed("local")
    assert f"cpu ({usable_cores()} cores" in describe_device()
