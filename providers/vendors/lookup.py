"""Looks up vendors in the presets and the user's config, validates user rows, and reports readiness."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from ...common.errors import InputError, did_you_mean
from ..protocols.registry import REGISTRY, WEBSOCKET_APIS, apis_of
from ..request import Settings
from ..spec import PIPELINE
from .api_keys import check_headers, check_variable_name, first_set
from .endpoint import google_credentials_for
from .table import FEATURES, PRESETS, Vendor
from .urls import check_url, find_base_url, is_own_host

VendorRows = Mapping[str, dict[str, Any]]

BUILT_IN = ("fake", "local")
_PRESET_BY_ALIAS = {alias: name for name, vendor in PRESETS.items() for alias in vendor.aliases}
_DROPPABLE = (*Settings.__struct_fields__, *FEATURES)
_LIST_FIELDS = ("base_url_env", "hosts", "key_env", "token_env", "aliases", "attachments", "unsupported")


class ProviderStatus(msgspec.Struct, frozen=True):
    name: str
    key_variable: str | None
    """The variable that holds its key, or else the first that could."""
    has_key: bool
    ready: bool
    """Nothing more needs to be set. The server is not contacted."""
    missing: tuple[str, ...] = ()
    """The variables still to be set."""


def provider_names(vendor_rows: VendorRows) -> dict[str, str]:
    """Maps every accepted provider name and alias to its canonical name."""
    names = _PRESET_BY_ALIAS | {name: name for name in PRESETS}
    for written, row in vendor_rows.items():
        name = _canonical(written)
        names |= dict.fromkeys((*load_vendor(name, row).aliases, name), name)
    return names | {name: name for name in BUILT_IN}


def find_row(provider: str, vendor_rows: VendorRows) -> dict[str, Any] | None:
    return next((row for name, row in vendor_rows.items() if _canonical(name) == provider), None)


def load_vendor(name: str, row: dict[str, Any] | None) -> Vendor:
    """The vendor with this name: its preset, if any, with the user's row applied on top."""
    if row is None:
        if name not in PRESETS:
            raise InputError(f"Unknown provider {name!r}.{did_you_mean(name, PRESETS)}")
        return PRESETS[name]
    try:
        return _read_row(name, row)
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"[vendors.{name}] in the config file: {error}") from None


def configured_vendors(vendor_rows: VendorRows) -> dict[str, Vendor]:
    """The vendors that the user's rows add or change."""
    return {name: load_vendor(name, find_row(name, vendor_rows)) for name in map(_canonical, vendor_rows)}


def provider_statuses(vendor_rows: VendorRows) -> list[ProviderStatus]:
    return [_status(name, vendor) for name, vendor in (PRESETS | configured_vendors(vendor_rows)).items()]


def _canonical(name: str) -> str:
    return _PRESET_BY_ALIAS.get(name.lower(), name.lower())


def _status(name: str, vendor: Vendor) -> ProviderStatus:
    variables = vendor.key_env + vendor.token_env
    set_variable = first_set(variables)
    has_key = set_variable is not None or google_credentials_for(vendor) is not None
    missing: list[str] = []
    try:
        needs_key = vendor.key_required and is_own_host(vendor, find_base_url(vendor, None))
    except InputError:
        needs_key = vendor.key_required
        missing += [names[0] for names in vendor.blanks.values() if not first_set(names)][:1]
        missing = missing or list(vendor.base_url_env[:1]) or [names[0] for names in vendor.blanks.values()]
    if needs_key and not has_key:
        missing += variables[:1]
    return ProviderStatus(
        name, set_variable or next(iter(variables), None), has_key, not missing, tuple(missing)
    )


def _read_row(name: str, row: object) -> Vendor:
    if name in (*BUILT_IN, PIPELINE) or not re.fullmatch(r"[a-z0-9][a-z0-9._-]*", name):
        raise InputError("a name is letters, digits, dots and dashes, and is not fake, local or voice.")
    if not isinstance(row, dict):
        raise InputError("it must be a table with a base_url.")
    for field in row:
        if field in ("key", "api_key", "token"):
            raise InputError("keys do not belong in files. Put it in a variable, and name that in key_env.")
        if field not in Vendor.__struct_fields__:
            raise InputError(f"unknown field {field!r}.{did_you_mean(field, Vendor.__struct_fields__)}")
    given = row | {field: [row[field]] for field in _LIST_FIELDS if isinstance(row.get(field), str)}
    preset = PRESETS.get(name)
    vendor = msgspec.convert(msgspec.to_builtins(preset or Vendor(takes_ignore_eos=True)) | given, Vendor)
    _check_row(vendor)
    _check_apis(vendor, row)
    if preset and "base_url" in row and not is_own_host(preset, vendor.base_url):
        # A preset that is moved to another host loses its key, prices and default API, unless they are given.
        own = {"key_env": (), "token_env": (), "price_id": None, "default_api": apis_of(vendor.protocol)[0]}
        vendor = replace(vendor, **{field: value for field, value in own.items() if field not in row})
    return vendor if vendor.key_env + vendor.token_env else replace(vendor, key_required=False)


def _check_row(vendor: Vendor) -> None:
    if vendor.base_url:
        check_url(re.sub(r"\{\w+\}", "blank", vendor.base_url), "base_url")
    elif not vendor.base_url_env:
        raise InputError('base_url is missing, as in base_url = "https://example.com/v1".')
    for blank in re.findall(r"\{(\w+)\}", vendor.base_url):
        if not vendor.blanks.get(blank):
            raise InputError(f"base_url has a blank {{{blank}}}, but blanks names no variable for it.")
    for variable in vendor.key_env + vendor.token_env:
        check_variable_name(variable)
    check_headers(vendor.headers | {vendor.key_header: ""})
    for setting in (*vendor.unsupported, *(name for rule in vendor.refusals for name in rule.settings)):
        if setting not in _DROPPABLE:
            raise InputError(f"{setting!r} is not a setting.{did_you_mean(setting, _DROPPABLE)}")
    patterns = (vendor.bare_models, vendor.tools_need_responses, *vendor.api_by_model.values())
    for pattern in (*patterns, *(rule.models for rule in vendor.refusals)):
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise InputError(f"{pattern!r} is not a regular expression: {error}.") from None


def _check_apis(vendor: Vendor, row: dict[str, Any]) -> None:
    apis = apis_of(vendor.protocol)
    if not apis:
        raise InputError(f"protocol must be one of {', '.join(sorted({family for family, _ in REGISTRY}))}.")
    defaults = [api for api in apis if api not in WEBSOCKET_APIS] or apis
    if vendor.default_api not in defaults:
        raise InputError(f"default_api must be one of {', '.join(defaults)}.")
    if any(api not in apis for api in row.get("api_by_model", ())):
        raise InputError(f"each key of api_by_model must be one of {', '.join(apis)}.")
