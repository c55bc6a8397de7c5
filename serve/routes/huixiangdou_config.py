"""Reads the `[llm]` tables of HuixiangDou's config file. Errors never quote a value, which may be a key."""

import os
import re
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...common.errors import InputError, did_you_mean
from ...common.files import read_text
from ...providers.protocols.base.http import non_empty
from ...providers.vendors.api_keys import first_set
from ...providers.vendors.lookup import BUILT_IN, VendorRows, find_row, load_vendor, provider_names

TOKEN_VARIABLE = "LLM_API_TOKEN"
# Lanes read API keys only from environment variables, so that no spec, request or message can contain one.
FILE_KEY_VARIABLE = "REMOTE_API_KEY_OF_CONFIG_FILE"

_TYPO_SIMILARITY = 0.85
_PLACEHOLDER_KEY = "YOUR-API-KEY-HERE"
_ADDRESSES = {"kimi": "https://api.moonshot.cn/v1", "siliconcloud": "https://api.siliconflow.cn/v1"}
_DEFAULT_MODELS = {
    "moonshot": "auto",
    "stepfun": "auto",
    **dict.fromkeys(("openai", "xi-api"), "gpt-5.4-mini"),
    "deepseek": "deepseek-flash",
    "zhipu": "glm-4.7",
    "internlm": "intern-latest",
    "siliconflow": "Qwen/Qwen2.5-14B-Instruct",
}

Positive = Annotated[int, Field(ge=1)]


class ServerTable(BaseModel):
    model_config = ConfigDict(extra="allow", str_strip_whitespace=True)

    local_llm_path: str = ""
    local_llm_max_text_length: Positive | None = None
    local_llm_bind_port: Annotated[int, Field(ge=0, le=65_535)] | None = None
    remote_type: str = ""
    remote_api_key: str = Field("", repr=False)
    remote_llm_model: str = ""
    remote_llm_max_text_length: Positive | None = None
    rpm: Positive | None = None
    tpm: Positive | None = None


class LlmTable(BaseModel):
    model_config = ConfigDict(extra="allow")

    enable_local: bool = False
    enable_remote: bool = False
    server: ServerTable


class ConfigFile(BaseModel):
    llm: LlmTable


@dataclass(frozen=True)
class HybridConfig:
    lanes: tuple[dict[str, Any], ...] = ()
    """In the form of a race file's `[[lanes]]` tables."""
    port: int | None = None
    local_characters: int | None = None
    remote_characters: int | None = None


def read_hybrid_config(path: Path, vendor_rows: VendorRows) -> HybridConfig:
    text = read_text(path)
    try:
        llm = _read_tables(text)
        lanes = [_local_lane(llm.server)] if llm.enable_local else []
        lanes += [_remote_lane(llm.server, vendor_rows)] if llm.enable_remote else []
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    lengths = llm.server.local_llm_max_text_length, llm.server.remote_llm_max_text_length
    return HybridConfig(tuple(lanes), llm.server.local_llm_bind_port, *lengths)


def _read_tables(text: str) -> LlmTable:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        position = re.search(r" \(at [^()]*\)$", str(error))
        raise InputError(f"this is not valid TOML{position[0] if position else ''}.") from None
    try:
        llm = ConfigFile.model_validate(document).llm
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] in ("missing", "model_type"):
            raise InputError(f"there is no [{name}] table.") from None
        raise InputError(f"{name}: {first['msg'].lower()}.") from None
    # The file also has keys for other programs, so only likely typos of ours are rejected.
    for table in (llm, llm.server):
        unset = type(table).model_fields.keys() - table.model_fields_set
        for key in table.model_extra or ():
            if meant := get_close_matches(key.lower(), unset, 1, _TYPO_SIMILARITY):
                raise InputError(f"a key looks like a misspelling of {meant[0]}.")
    return llm


def _local_lane(server: ServerTable) -> dict[str, Any]:
    if not server.local_llm_path:
        raise InputError("enable_local is on, so [llm.server] needs local_llm_path.")
    return {"lane": f"local:{server.local_llm_path}"}


def _remote_lane(server: ServerTable, vendor_rows: VendorRows) -> dict[str, Any]:
    written, names = server.remote_type.lower(), provider_names(vendor_rows)
    provider = names.get(written)
    if provider is None or provider in BUILT_IN:
        hint = did_you_mean(written, names.keys() - BUILT_IN) or " `streamrace doctor` lists them."
        raise InputError(f"remote_type must be a hosted provider, such as kimi or deepseek.{hint}")
    vendor, model = load_vendor(provider, find_row(provider, vendor_rows)), server.remote_llm_model
    # The sample file says "auto", which people leave in place when they change the vendor.
    if not model or (model == "auto" and not vendor.tiers):
        model = _DEFAULT_MODELS.get(provider, "auto" if model else "")
    if not model:
        raise InputError(f"{provider} has no default model, so set remote_llm_model.")
    variable = _key_variable(server.remote_api_key)
    if variable is None and vendor.key_required and not first_set(vendor.key_env + vendor.token_env):
        variables = " or ".join((TOKEN_VARIABLE, *vendor.key_env[:1]))
        raise InputError(f"there is no key for {provider}. Set remote_api_key, or the variable {variables}.")
    address = f"@{_ADDRESSES[written]}" if written in _ADDRESSES else ""
    return non_empty(lane=f"{provider}:{model}{address}", key_env=variable, rpm=server.rpm, tpm=server.tpm)


def _key_variable(written: str) -> str | None:
    key = written.removeprefix("Bearer ").strip()
    if not key or key == _PLACEHOLDER_KEY:
        return first_set([TOKEN_VARIABLE])
    if not (key.isascii() and key.isprintable()):
        raise InputError("remote_api_key contains a character that is not valid in a key.")
    os.environ[FILE_KEY_VARIABLE] = key
    return FILE_KEY_VARIABLE
