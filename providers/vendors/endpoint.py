"""A hosted lane's address and credentials. This is the only place that decides which key goes where."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ...common.errors import InputError
from ..spec import LaneOptions
from .api_keys import check_variable_name, first_set, google_credentials_file, read_key
from .table import Vendor
from .urls import azure_base_url, find_base_url, is_own_host, join_route, may_receive_key


@dataclass(frozen=True)
class Endpoint:
    vendor: Vendor
    base_url: str
    key_variable: str | None = None
    key_headers: dict[str, str] = field(default_factory=dict, repr=False)
    google_credentials: Path | None = None

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc

    @property
    def official(self) -> bool:
        return is_own_host(self.vendor, self.base_url)

    def url(self, route: str, model: str | None = None) -> str:
        if self.vendor.platform == "azure":
            deployment, since = (None, "2025-03") if route == "/responses" else (model, "")
            return join_route(azure_base_url(self.base_url, deployment, since), route)
        return join_route(self.base_url, route)


def find_endpoint(vendor: Vendor, url: str | None, options: LaneOptions) -> Endpoint:
    base_url = find_base_url(vendor, url)
    if options.key_env is not None:
        check_variable_name(options.key_env)
        return _with_key(vendor, base_url, options.key_env)
    if not may_receive_key(vendor, base_url):
        return Endpoint(vendor, base_url)
    if variable := first_set(vendor.key_env + vendor.token_env):
        return _with_key(vendor, base_url, variable)
    if credentials := google_credentials_for(vendor):
        return Endpoint(vendor, base_url, google_credentials=credentials)
    in_headers = vendor.key_header.lower() in map(str.lower, vendor.headers | (options.headers or {}))
    if vendor.key_required and url is None and is_own_host(vendor, base_url) and not in_headers:
        raise InputError(_missing_key(vendor))
    return Endpoint(vendor, base_url)


def google_credentials_for(vendor: Vendor) -> Path | None:
    """Vertex's credentials file. A row moved to another host has no `token_env`, and gets no file either."""
    return google_credentials_file() if vendor.platform == "vertex" and vendor.token_env else None


def _with_key(vendor: Vendor, base_url: str, variable: str) -> Endpoint:
    key = read_key(variable)
    bearer = vendor.key_header.lower() == "authorization" or variable in vendor.token_env
    headers = {"Authorization": f"Bearer {key}"} if bearer else {vendor.key_header: key}
    return Endpoint(vendor, base_url, variable, headers)


def _missing_key(vendor: Vendor) -> str:
    variables = " or ".join(vendor.key_env + vendor.token_env)
    if vendor.platform == "vertex":
        return (
            "No Google credentials: run `gcloud auth application-default login`, "
            f"or set GOOGLE_APPLICATION_CREDENTIALS or {variables}."
        )
    return f"No key: set {variables}, or put it in a file for --env-file."
