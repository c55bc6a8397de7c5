"""The loopback guard. These tests make it refuse their own server, so nothing can leave the machine."""

import socket
import subprocess
import sys

import pytest
from commands import lane, race_json, wait_for
from loopback_guard import ALSO_REFUSE, is_loopback
from loopback_guard_plugin import fail_on_refusals

SHARED_FIXTURE = """
import subprocess, sys
import pytest

CHILD = "import socket; socket.create_connection({address!r})"

@pytest.fixture(scope="session")
def shared():
    subprocess.run([sys.executable, "-c", CHILD, {program!r}], check=False)

{mark}
def test_that_ignores_the_error(shared):
    pass
"""


@pytest.fixture
def refused_server(server, monkeypatch):
    monkeypatch.setenv(ALSO_REFUSE, "127.0.0.1")
    return server


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.9.10", "::1", "localhost", "LOCALHOST"])
def test_loopback_hosts_are_recognised(host):
    assert is_loopback(host)


@pytest.mark.parametrize(
    "host",
    ["192.0.2.1", "2001:db8::1", "0.0.0.0", "", "example.org", "localhost.example", "127.0.0.1.example"],
)
def test_other_hosts_are_not_loopback(host):
    assert not is_loopback(host)


@pytest.mark.parametrize("downloads", [False, pytest.param(True, marks=pytest.mark.downloads)])
def test_the_engine_is_stopped_even_when_downloads_are_allowed(refused_server, downloads):
    _, status = race_json(lane(refused_server, "n2"), "-p", "Go", "--retries", 0)
    assert status == 1
    assert refused_server.connections == []
    with pytest.raises(
        pytest.fail.Exception, match=r"streamrace\.race\.engine.* tried to reach 127\.0\.0\.1"
    ):
        fail_on_refusals()


@pytest.mark.parametrize(
    "reach",
    [
        lambda opened, address: opened.connect(address),
        lambda opened, address: opened.connect_ex(address),
        lambda opened, address: opened.sendto(b"", address),
        lambda _, address: socket.getaddrinfo(address[0].encode(), address[1]),
        lambda _, address: socket.gethostbyname(address[0]),
    ],
    ids=["connect", "connect_ex", "sendto", "getaddrinfo", "gethostbyname"],
)
def test_pytests_own_process_is_stopped(refused_server, reach):
    with socket.socket() as opened, pytest.raises(PermissionError, match="loopback guard"):
        reach(opened, refused_server.server_address)
    with pytest.raises(pytest.fail.Exception, match=r"tried to reach 127\.0\.0\.1"):
        fail_on_refusals()


def run_pytest(folder, server, program, mark):
    """Runs a test whose session-scoped fixture starts a child that connects to the server."""
    source = SHARED_FIXTURE.format(address=server.server_address, program=program, mark=mark)
    (folder / "test_inner.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "loopback_guard_plugin"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def test_a_shared_fixtures_child_fails_the_test_though_the_error_is_ignored(refused_server, tmp_path):
    done = run_pytest(tmp_path, refused_server, "streamrace.local.worker.main", mark="")
    assert done.returncode == 1
    assert "tried to reach 127.0.0.1\nTests may reach only loopback." in done.stdout
    assert refused_server.connections == []


def test_the_downloads_mark_lets_a_shared_fixtures_local_worker_through(refused_server, tmp_path):
    done = run_pytest(tmp_path, refused_server, "streamrace.local.worker.main", mark="@pytest.mark.downloads")
    assert done.returncode == 0, done.stdout
    assert wait_for(lambda: refused_server.connections)
