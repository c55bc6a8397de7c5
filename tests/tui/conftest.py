import asyncio

import pytest


async def until_idle(*_):
    """Returns once the event loop has nothing ready to run, however busy the machine is."""
    for _ in range(1000):
        await asyncio.sleep(0)
        if not asyncio.get_running_loop()._ready:
            return


@pytest.fixture(autouse=True)
def quick_pilot(monkeypatch):
    """Textual's pilot judges idleness by the CPU used in 20 ms, and does so twice for every key."""
    for module in ("app", "pilot"):
        monkeypatch.setattr(f"textual.{module}.wait_for_idle", until_idle)
