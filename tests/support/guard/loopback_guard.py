"""The loopback guard: stops this process from looking up or connecting to any other machine.

A refusal raises PermissionError and is appended to a log, so the test fails even if the error is caught.
The guard wraps Python's socket module, so it does not see native code such as Chromium. It is configured
through the environment, which children inherit.
"""

import errno
import functools
import ipaddress
import os
import socket
import sys

LOG = "LOOPBACK_GUARD_LOG"
"""The file that lists refusals. The guard is off when this is not set."""
DOWNLOADS = "LOOPBACK_GUARD_DOWNLOADS"
"""The id of a pytest process that may download models. Its local workers may too."""
ALSO_REFUSE = "LOOPBACK_GUARD_ALSO_REFUSE"
"""A loopback host to refuse as well, so that the guard can be tested without leaving the machine."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@functools.cache
def install() -> None:
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
        setattr(socket, name, _guard_lookup(getattr(socket, name)))
    for name in ("connect", "connect_ex", "sendto"):
        setattr(socket.socket, name, _guard_method(getattr(socket.socket, name)))


def _guard_lookup(lookup):
    def guarded(host, *args, **kwargs):
        if host is not None:
            _check(host)
        return lookup(host, *args, **kwargs)

    return guarded


def _guard_method(method):
    def guarded(self, *args):
        if self.family in (socket.AF_INET, socket.AF_INET6):
            address = args[-1]
            _check(address[0])
        return method(self, *args)

    return guarded


def _check(host: str | bytes) -> None:
    host = os.fsdecode(host)
    allowed = is_loopback(host) and host != os.environ.get(ALSO_REFUSE)
    if allowed or LOG not in os.environ or _may_download():
        return
    refusal = f"`{_command_line()}` tried to reach {host}"
    with open(os.environ[LOG], "a", encoding="utf-8") as log:  # noqa: PTH123 (pathlib is slow to import)
        print(refusal, file=log)
    raise PermissionError(errno.EACCES, f"Refused by the tests' loopback guard: {refusal}")


def _may_download() -> bool:
    if DOWNLOADS not in os.environ:
        return False
    is_local_worker = any(word.startswith("streamrace.local.") for word in sys.orig_argv)
    return is_local_worker or os.environ[DOWNLOADS] == str(os.getpid())


def _command_line() -> str:
    return " ".join(["python", *sys.orig_argv[1:]]).replace("\n", " ")[:120]
