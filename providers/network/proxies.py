"""Finds the proxy for an address. aiohttp's `trust_env` would also send passwords from ~/.netrc."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from ..errors import lane_error

# A proxy would take these to mean its own machine.
_THIS_MACHINE = ("127.0.0.0/8", "::1", "0.0.0.0", "::")


def find_proxy(url: str) -> str | None:
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or _is_direct(parts.hostname or "", proxies.get("no", "")) or proxy_bypass(parts.netloc):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        advice = "Name an HTTP proxy in HTTPS_PROXY, or list the host in NO_PROXY."
        raise lane_error("Only HTTP proxies are supported, and the one set is of another kind.", advice)
    return proxy


def proxy_note(proxy: str) -> str:
    """Names the proxy without its user name and password."""
    address = proxy.rpartition("@")[2].rpartition("://")[2].rstrip("/")
    return f"Its times include the proxy at {address}."


def _is_direct(host: str, no_proxy: str) -> bool:
    """Whether it is this machine, or in one of NO_PROXY's networks. urllib compares only names."""
    if f".{host.rstrip('.')}".endswith(".localhost"):
        return True
    for network in (*_THIS_MACHINE, *no_proxy.replace(",", " ").split()):
        with suppress(ValueError):
            if ip_address(host) in ip_network(network.strip("[]"), strict=False):
                return True
    return False
