"""Drives local lanes as the engine does."""

import asyncio

import numpy as np
from replies import Reply, ignore

from streamrace.local.worker.messages import CpuShare, Load, ModelChoice
from streamrace.providers.lane import now
from streamrace.providers.request import Request, Settings, asking
from streamrace.providers.spec import LaneEntry, LaneOptions, LaneSpec

REAL_CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# On a busy machine, threads that wait for each other make a small model many times slower.
ONE_THREAD = CpuShare(lanes=1000)


def local_spec(model, api=None, **options) -> LaneSpec:
    entry = LaneEntry(f"local:{model}", LaneOptions(**options))
    return LaneSpec(
        entry=entry, name=options.get("name", "lane"), provider="local", model=str(model), api=api
    )


def request(prompt="Why is the sky blue?", history=(), **settings) -> Request:
    return Request((*history, *asking(prompt)), Settings(**{"max_tokens": 12} | settings))


async def ask(lane, asked=None) -> Reply:
    log = Reply()
    await lane.load(log.emit)
    launch = await lane.prepare(asked or request(), log.emit)
    await launch()
    return log


def ask_loaded(loaded, asked=None) -> Reply:
    """Like `ask`, for a model loaded in this process. That saves the time of starting a worker."""
    log = Reply()
    loaded.prepare(asked or request(), ONE_THREAD, log.emit, lambda: False)()
    return log


def load_here(model, emit=ignore, **choice):
    from streamrace.local.text.loading import load_model

    return load_model(Load(ModelChoice(str(model), **choice), ONE_THREAD), emit, now())


class ScriptedDecoder:
    """A decoder that produces a given text, which no random model would."""

    name = "scripted"
    prefill_chunk = 64
    notes = ()

    def __init__(self, tokens, vocabulary):
        self._script, self._vocabulary, self._rest = tokens, vocabulary, iter(())

    def reserve(self, tokens, threads):
        self.prefill_chunk = tokens

    def rewind(self, length):
        self._rest = iter(self._script)
        return 0

    def feed(self, tokens):
        return np.eye(1, self._vocabulary, next(self._rest, 0), np.float32)[0]


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():
            await asyncio.sleep(0.01)
