"""Builds and validates the URLs that a lane's requests go to."""

import os
import re
from fnmatch import fnmatchcase
from urllib.parse import SplitResult, parse_qs, quote, urlsplit

from ...common.errors import InputError
from .api_keys import first_set
from .table import Vendor

_VERSION = r"/v\d+(?:(?:alpha|beta)\d*)?"
_ROUTE = re.compile(r"/(chat/completions|completions|responses|embeddings|messages|api/(chat|generate))$")
_AZURE_VERSION_ENV = ("AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION")
_OLLAMA_PORT = 11434


def check_url(url: str, what: str) -> None:
    """Raises InputError for an unusable URL, without quoting it, since it may contain a secret."""
    try:
        parts = urlsplit(url)
        usable = re.fullmatch(rb"[\w.:%-]+", (parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        raise InputError(f"{what} has a host or port that is not valid.") from None
    if parts.scheme not in ("http", "https") or not usable or not url.isprintable() or " " in url:
        raise InputError(f"{what} must be an http:// or https:// address, such as http://127.0.0.1:8000/v1.")
    if "@" in parts.netloc:
        raise InputError(f"{what} holds a user name or password. Pass the key with --key-env instead.")


def find_base_url(vendor: Vendor, url: str | None) -> str:
    """The lane's own address, else the one in the vendor's variable, else the table's."""
    parts = urlsplit(url or url_from_environment(vendor) or _url_from_table(vendor))
    # People often paste a full endpoint URL instead of the base URL.
    path = _ROUTE.sub("", parts.path.rstrip("/")) or vendor.base_path
    if vendor.platform == "vertex":
        parts, path = _on_vertex(vendor, parts, path)
    return parts._replace(path=path, fragment="").geturl()


def url_from_environment(vendor: Vendor) -> str | None:
    variable = first_set(vendor.base_url_env)
    if variable is None:
        return None
    url = os.environ[variable].strip()
    if "://" not in url and vendor.protocol == "ollama":
        host, slash, path = url.partition("/")
        port = "" if re.search(r":\d+$", host) else f":{_OLLAMA_PORT}"
        url = f"http://{'127.0.0.1' if host.startswith(':') else ''}{host}{port}{slash}{path}"
    elif "://" not in url:
        url = f"https://{url}"
    check_url(url, variable)
    return url


def is_own_host(vendor: Vendor, url: str) -> bool:
    if "{" not in urlsplit(vendor.base_url).netloc and origin(url) == origin(vendor.base_url):
        return True
    scheme, host, port = origin(url)
    return (scheme, port) == ("https", 443) and any(_host_matches(host, known) for known in vendor.hosts)


def may_receive_key(vendor: Vendor, url: str) -> bool:
    """Whether the vendor's own key may be sent to this address."""
    if is_own_host(vendor, url):
        return True
    configured = url_from_environment(vendor)
    return configured is not None and origin(configured) == origin(url)


def origin(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def join_route(base_url: str, route: str) -> str:
    """Appends a route to a base URL. If both have an API version, such as /v1, the base's wins."""
    parts = urlsplit(base_url)
    path, _, query = route.partition("?")
    if re.search(f"{_VERSION}$", parts.path):
        path = re.sub(f"^{_VERSION}(?=/)", "", path)
    return add_query(parts._replace(path=parts.path + path), query).geturl()


def add_query(parts: SplitResult, query: str) -> SplitResult:
    return parts._replace(query="&".join(filter(None, [parts.query, query])))


def azure_base_url(base_url: str, deployment: str | None, since: str = "") -> str:
    """Azure's v1 base URL or, given an api-version, the dated one. Some routes take no deployment.

    A version from before `since` lacks the route, so gives way to v1.
    """
    parts = urlsplit(base_url)
    if re.search(f"{_VERSION}$", parts.path):
        return base_url
    root, found, named = re.sub("/openai$", "", parts.path).partition("/openai/deployments/")
    if "api-version" not in parse_qs(parts.query) and (variable := first_set(_AZURE_VERSION_ENV)):
        parts = add_query(parts, f"api-version={quote(os.environ[variable].strip())}")
    if parse_qs(parts.query).get("api-version", [""])[0] <= since:
        query = "&".join(each for each in parts.query.split("&") if not each.startswith("api-version="))
        return parts._replace(path=f"{root}/openai/v1", query=query).geturl()
    tail = f"/deployments/{named if found else quote(deployment, safe='')}" if deployment else ""
    return parts._replace(path=f"{root}/openai{tail}").geturl()


def _url_from_table(vendor: Vendor) -> str:
    if not vendor.base_url:
        raise InputError(f"Set {vendor.base_url_env[0]}, or end the lane with @URL.")
    return re.sub(r"\{(\w+)\}", lambda blank: _fill(vendor, blank[1]), vendor.base_url)


def _fill(vendor: Vendor, blank: str) -> str:
    variable = first_set(vendor.blanks[blank])
    if variable is None:
        if (vendor.platform, blank) == ("vertex", "location"):
            return "global"
        raise InputError(f"The {blank} is not known: set {' or '.join(vendor.blanks[blank])}.")
    value = os.environ[variable].strip()
    # A placeholder inside the host name must not be able to change the domain.
    in_host = f"{{{blank}}}" in urlsplit(vendor.base_url).netloc
    if not re.fullmatch(r"[A-Za-z0-9-]{1,40}" if in_host else r"[A-Za-z0-9_.:-]+", value):
        raise InputError(f"{variable} does not hold a valid {blank}.")
    return value


def _on_vertex(vendor: Vendor, parts: SplitResult, path: str) -> tuple[SplitResult, str]:
    host = re.sub(r"^global-(?=aiplatform\.)", "", parts.netloc)
    host = re.sub(r"^(us|eu)-aiplatform(?=\.googleapis\.com$)", r"aiplatform.\1.rep", host)
    parts = parts._replace(netloc=host)
    if "/publishers/" in path:
        return parts, path
    if not re.search(f"{_VERSION}(/|$)", path):
        path += "/v1"
    if "/projects/" not in path and first_set(vendor.blanks.get("project", ())):
        path += f"/projects/{_fill(vendor, 'project')}/locations/{_fill(vendor, 'location')}"
    return parts, f"{path}/publishers/google"


def _host_matches(host: str, pattern: str) -> bool:
    labels, wanted = host.split("."), pattern.split(".")
    return len(labels) == len(wanted) and all(map(fnmatchcase, labels, wanted))
