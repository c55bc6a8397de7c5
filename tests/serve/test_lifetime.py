"""Starting, queueing and stopping."""

import asyncio
import signal
from contextlib import asynccontextmanager

import aiohttp
import psutil
import pytest
from commands import streamrace, wait_for
from local_lanes import REAL_CHAT_MODEL
from serving import answer_to, said, serving

from streamrace.local.lane import LocalLane
from streamrace.providers.events import End, Ready, Sent, Text
from streamrace.providers.lane import now
from streamrace.race.config.keys import with_keys
from streamrace.race.config.setup import Setup
from streamrace.serve import backends
from streamrace.serve.access import AccessPolicy
from streamrace.serve.routes.huixiangdou_config import HybridConfig
from streamrace.serve.server import running_server

pytestmark = pytest.mark.slow

CHAT = "/v1/chat/completions"


class HeldModel:
    """A stand-in for a local lane's worker, which loads and replies only when the test allows."""

    def __init__(self):
        self.may_load, self.may_finish = asyncio.Event(), asyncio.Event()
        self.prompts = []

    async def load(self, emit):
        await self.may_load.wait()

    async def prepare(self, request, emit):
        self.prompts.append(request.messages[-1].text)
        emit(now(), Ready())

        async def launch():
            emit(now(), Sent())
            emit(now(), Text(request.messages[-1].text))
            await self.may_finish.wait()
            emit(now(), End())

        return launch


@pytest.fixture
def model(monkeypatch):
    held = HeldModel()
    monkeypatch.setattr(LocalLane, "load", held.load)
    monkeypatch.setattr(LocalLane, "prepare", held.prepare)
    return held


@asynccontextmanager
async def server_here(queue=1, **lengths):
    setup = with_keys(Setup(), {"lanes": ["local:held"]})
    hybrid = HybridConfig(**lengths)
    async with running_server(setup, AccessPolicy(), hybrid, 0, queue, lambda line: None) as (url, _):
        yield url


def ask(http, url, prompt):
    return asyncio.ensure_future(http.post(f"{url}/stream", json={"prompt": prompt}))


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(60)) as session:
        yield session


async def test_requests_wait_for_the_model_and_one_too_many_is_429(model, http):
    async with server_here(queue=1) as url:
        asked = [ask(http, url, prompt) for prompt in "abc"]
        [refused], waiting = await asyncio.wait(asked, return_when=asyncio.FIRST_COMPLETED)
        assert refused.result().status == 429
        assert refused.result().headers["Retry-After"] == "1"
        health = await http.get(f"{url}/health")
        assert health.status == 503
        assert (await health.json()) == {"status": "loading"}
        assert model.prompts == []

        model.may_load.set()
        model.may_finish.set()
        for each in waiting:
            assert await (await each).text() == f"data: {'abc'[asked.index(each)]}\r\n\r\n"
        health = await http.get(f"{url}/health")
        assert health.status == 200
        assert (await health.json()) == {"status": "ready"}


async def test_clients_that_disconnect_free_the_lane_and_their_queue_slot(model, http):
    model.may_load.set()
    async with server_here(queue=1) as url:
        answering = await ask(http, url, "first")
        _, [queued] = await asyncio.wait(
            [ask(http, url, "queued") for _ in range(2)], return_when=asyncio.FIRST_COMPLETED
        )
        queued.cancel()
        await http.get(f"{url}/health")  # Once this returns, the server has seen the disconnect.
        answering.close()
        last = await ask(http, url, "last")
        assert last.status == 200
        assert model.prompts == ["first", "last"]
        model.may_finish.set()


async def test_a_local_prompt_is_cut_to_the_local_length(model, http):
    model.may_load.set()
    model.may_finish.set()
    async with server_here(local_characters=3, remote_characters=5) as url:
        answer = await ask(http, url, "abcdefg")
        assert model.prompts == ["abc"]
        assert answer.headers["X-Streamrace-Prompt-Cut"] == "3"


async def test_a_reply_that_outlasts_the_grace_period_ends_with_an_error(model, http, monkeypatch):
    monkeypatch.setattr(backends, "SHUTDOWN_GRACE_S", 0.01)
    model.may_load.set()
    async with server_here() as url:
        answer = await ask(http, url, "a")
    assert await answer.text() == "data: a\r\n\r\nevent: error\r\ndata: The server is shutting down.\r\n\r\n"


def test_sigterm_lets_a_reply_finish():
    with serving("fake:fast") as served:
        stream = served.client.chat.completions.create(
            model="fast", messages=said("Hello"), max_tokens=40, stream=True
        )
        next(stream)
        served.process.send_signal(signal.SIGTERM)
        assert [*stream][-1].choices[0].finish_reason == "length"
        assert served.process.wait(60) == 0


@pytest.mark.downloads
def test_sigterm_during_loading_answers_the_waiting_and_leaves_no_worker():
    with serving(f"local:{REAL_CHAT_MODEL}") as served:
        workers = wait_for(psutil.Process(served.process.pid).children)
        waiting = served.send(CHAT, {"model": REAL_CHAT_MODEL, "messages": said("Hello")})
        assert served.call("/health").status == 503
        served.process.send_signal(signal.SIGTERM)
        assert answer_to(waiting).body["error"]["code"] == "shutting_down"
        assert served.process.wait(60) == 0
    assert not any(worker.is_running() for worker in workers)


def test_a_port_in_use_is_bad_input(provider):
    done = streamrace("serve", "fake:fast", "--port", provider.server_address[1])
    assert done.returncode == 2
    assert "already in use" in done.stderr


def test_a_voice_lane_is_not_served(provider):
    done = streamrace("serve", f"openai/realtime:m@ws://{provider.host}", "--port", 0)
    assert done.returncode == 2
    assert "voice lane" in done.stderr


def test_a_model_that_cannot_load_ends_the_server(tmp_path):
    done = streamrace("serve", f"local:{tmp_path}", "--port", 0)
    assert done.returncode == 1
    assert "config.json" in done.stderr
