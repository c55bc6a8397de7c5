"""Shared fixtures, and the setup that keeps every test away from the user's files, keys and network."""

import gc
import os
import re
from pathlib import Path

import pytest
from hypothesis import settings
from paced_server import paced_server

from streamrace.common.extras import EXTRAS

pytest_plugins = ["loopback_guard_plugin"]

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

PROVIDER_VARIABLE = re.compile(
    r".*(_API_KEY|_BASE_URL|_API_BASE|_ACCOUNT_ID)|(AZURE|GOOGLE|GCP|CLOUDFLARE|DATABRICKS|OLLAMA)_.*"
    r"|AWS_(BEARER_TOKEN_BEDROCK|REGION|DEFAULT_REGION)|NO_COLOR"
)


def pytest_configure(config):
    # Child processes can import the same support modules.
    folders = [*map(str, config.getini("pythonpath")), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
    # Downloaded models stay where they are. Converted ones and compiled kernels go with pytest's own cache.
    os.environ.setdefault(
        "HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "huggingface").expanduser())
    )
    os.environ["XDG_CACHE_HOME"] = str(config.rootpath / ".pytest_cache" / "home")
    # Without these, google-auth and boto3 look for credentials at a cloud metadata address.
    os.environ.update(NO_GCE_CHECK="true", AWS_EC2_METADATA_DISABLED="true")


def pytest_itemcollected(item):
    """Groups tests for `--dist loadgroup`, so that only one process starts each expensive fixture."""
    # Every file in tests/serve uses the same session-scoped servers. Elsewhere, a file shares its fixtures.
    file = item.nodeid.partition("::")[0]
    item.add_marker(pytest.mark.xdist_group("tests/serve" if file.startswith("tests/serve/") else file))


def pytest_sessionfinish():
    """pytest collects garbage five times as it exits, and a worker that takes over 5 s is interrupted."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("CLOUDSDK_CONFIG", str(tmp_path / "gcloud"))
    for name in filter(PROVIDER_VARIABLE.fullmatch, list(os.environ)):
        monkeypatch.delenv(name)


@pytest.fixture
def without(monkeypatch):
    """`without("local")` makes that extra look missing. `without()` makes every extra look installed."""

    def remove(*extras):
        for extra in EXTRAS:
            monkeypatch.setitem(EXTRAS, extra, ("no_such_module",) if extra in extras else ())

    return remove


@pytest.fixture
def server():
    # Its thread keeps time in this process, whose heap is large enough for a collection to upset that.
    gc.disable()
    try:
        with paced_server() as running:
            yield running
    finally:
        gc.enable()
