"""Keeps every test away from the user's files, keys and network."""

import ipaddress
import os
import re
import socket

import pytest
from hypothesis import settings
from paced_server import paced_server

from streamrace.common.extras import EXTRAS

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

PROVIDER_VARIABLE = re.compile(
    r".*(_API_KEY|_BASE_URL|_API_BASE|_ACCOUNT_ID)|(AZURE|GOOGLE|GCP|CLOUDFLARE|DATABRICKS|OLLAMA)_.*"
    r"|AWS_(BEARER_TOKEN_BEDROCK|REGION|DEFAULT_REGION)|NO_COLOR"
)


def pytest_configure(config):
    config.addinivalue_line("markers", "downloads: fetches a model from its hub, so may leave loopback")
    # Child processes can import the same support modules.
    folders = [*map(str, config.getini("pythonpath")), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("CLOUDSDK_CONFIG", str(tmp_path / "gcloud"))
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    for name in filter(PROVIDER_VARIABLE.fullmatch, list(os.environ)):
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def loopback_only(request, monkeypatch):
    if request.node.get_closest_marker("downloads"):
        return
    connect, resolve = socket.socket.connect, socket.getaddrinfo

    def check(host):
        try:
            allowed = host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
        except ValueError:
            allowed = False
        if not allowed:
            pytest.fail(f"a test tried to reach {host}")

    def guarded_connect(self, address):
        if isinstance(address, tuple):
            check(address[0])
        return connect(self, address)

    def guarded_resolve(host, *args, **kwargs):
        check(host)
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket.socket, "connect", guarded_connect)
    monkeypatch.setattr(socket, "getaddrinfo", guarded_resolve)


@pytest.fixture
def without(monkeypatch):
    """`without("local")` makes that extra look absent, and `without()` none."""

    def remove(*extras):
        for extra in EXTRAS:
            monkeypatch.setitem(EXTRAS, extra, ("no_such_module",) if extra in extras else ())

    return remove


@pytest.fixture
def server():
    with paced_server() as running:
        yield running


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """The tests of `serve` go to one process, or each would start their shared servers again."""
    from xdist.scheduler import LoadScopeScheduling

    class ServeTogether(LoadScopeScheduling):
        def _split_scope(self, nodeid):
            return "serve" if nodeid.startswith("tests/serve/") else super()._split_scope(nodeid)

    return ServeTogether(config, log) if config.getoption("dist") == "loadscope" else None
