"""A pytest plugin that turns the loopback guard on, and fails a test in which it refused anything."""

import os
import tempfile
from pathlib import Path

import loopback_guard
import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "downloads: may fetch a model, in pytest's process or a local worker")
    environment = pytest.MonkeyPatch()
    config.add_cleanup(environment.undo)
    # Each xdist worker has its own log, so that a refusal is blamed on the right test.
    folder = tempfile.TemporaryDirectory(prefix="loopback-guard-")
    config.add_cleanup(folder.cleanup)
    log = Path(folder.name, "refusals")
    log.touch()
    environment.setenv(loopback_guard.LOG, str(log))
    environment.delenv(loopback_guard.DOWNLOADS, raising=False)
    # Children find sitecustomize.py in this folder.
    environment.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    loopback_guard.install()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Applies the `downloads` mark. A fixture would come too late for module- and session-scoped ones."""
    with pytest.MonkeyPatch.context() as environment:
        if item.get_closest_marker("downloads"):
            environment.setenv(loopback_guard.DOWNLOADS, str(os.getpid()))
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    finally:
        fail_on_refusals()


pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call


def fail_on_refusals():
    log = Path(os.environ[loopback_guard.LOG])
    if refusals := log.read_text("utf-8").splitlines():
        log.write_text("")
        advice = "Tests may reach only loopback. If this one fetches a model, mark it `downloads`."
        pytest.fail("\n".join([*sorted(set(refusals)), advice]), pytrace=False)
