"""Race files and the user's config file: TOML with the same keys."""

import contextlib
import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from ...common.errors import InputError
from ...common.files import atomic_write, read_text
from ...common.paths import config_folder
from ...providers.lane import Conditions
from ...providers.resolve.lanes import redact_spec, redact_vendor_row
from ...providers.spec import LaneEntry
from ...providers.vendors.lookup import provider_names
from .cases.given import GENERATED, SPOKEN, GivenCases
from .defaults import LOCAL_LINE_UP, SIMULATED_LINE_UP, VOICE_LINE_UP
from .judge_and_incumbent import resolve_judge
from .keys import BadKey, with_keys
from .setup import Setup

FORMAT = 1


def config_path() -> Path:
    return config_folder() / "config.toml"


def _last_line_up_path() -> Path:
    return config_folder() / "last-line-up.toml"


def _place(path: Path, text: str, key: str) -> str:
    """The file and the lines that set this key. They are searched for, since tomllib keeps no positions."""
    word = re.escape(key).replace("_", "[_-]")
    pattern = re.compile(rf"""(?:^|[{{,\[])\s*["']?{word}["']?\s*[=\].]""", re.IGNORECASE)
    lines = [str(number) for number, line in enumerate(text.split("\n"), start=1) if pattern.search(line)]
    return f"{path}, line {' or '.join(lines[:8])}" if lines else str(path)


def read_race(path: Path, base: Setup) -> Setup:
    """`base` with the file's keys applied."""
    text = read_text(path)
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    if values.pop("format", FORMAT) != FORMAT:
        raise InputError(f"{path} is not in race format {FORMAT}. Upgrade streamrace to open it.")
    try:
        return with_keys(base, values, path.parent)
    except BadKey as error:
        raise InputError(f"{_place(path, text, error.key)}: {error}") from error


def read_config() -> Setup:
    return read_race(config_path(), Setup()) if config_path().exists() else Setup()


def redact_lanes(setup: Setup) -> tuple[LaneEntry, ...]:
    return tuple(redact_spec(spec).entry for spec in setup.specs())


def _table(struct: msgspec.Struct) -> dict[str, Any]:
    return msgspec.to_builtins(struct, str_keys=True)


def _lane_table(entry: LaneEntry) -> dict[str, Any]:
    return {"lane": entry.lane} | _table(entry.options) | _table(entry.settings)


def _vendor_rows(setup: Setup) -> dict[str, dict[str, Any]]:
    """The config file's rows are left to it, unless a lane needs one that can be copied whole."""
    configured, used = read_config().vendors, {spec.provider for spec in setup.specs()}
    providers = provider_names(setup.vendors)
    return {
        name: row
        for name, row in setup.vendors.items()
        if row != configured.get(name) or (providers[name.lower()] in used and row == redact_vendor_row(row))
    }


def _cases_key(cases: GivenCases | None) -> dict[str, Any]:
    if cases is None or cases in (SPOKEN, GENERATED):
        return {}
    if cases.origin == "saved run":
        raise InputError("These cases came from a saved run. Choose their file in the settings first.")
    return {cases.origin: str(cases.written.absolute()) if isinstance(cases.written, Path) else cases.written}


def write_race(path: Path, setup: Setup) -> bool:
    """Saves a setup as a race file. Returns whether placeholders stand for header values or other secrets."""
    usual, lanes, rows = _table(Conditions()), redact_lanes(setup), _vendor_rows(setup)
    public_rows = {name: redact_vendor_row(row) for name, row in rows.items()}
    values: dict[str, Any] = {"format": FORMAT} | _cases_key(setup.cases)
    files = [str(file.absolute()) for file in setup.files]
    own = {"files": files, "rounds": setup.rounds, "metric": setup.metric, "vendors": public_rows}
    values |= {key: value for key, value in own.items() if value}
    values |= {key: value for key, value in _table(setup.conditions).items() if value != usual[key]}
    values |= _table(setup.workload) | _table(setup.settings)
    judge = setup.judge and redact_spec(resolve_judge(setup.judge, setup.vendors)).entry
    if results := setup.tool_results:
        is_path = isinstance(results.written, Path)
        values["tool_results"] = str(results.written.absolute()) if is_path else results.written
    values |= {"against": setup.against} if setup.against else {}
    values |= {"judge": _lane_table(judge)} if judge else {}
    values["lanes"] = list(map(_lane_table, lanes))
    try:
        # A string that is written on several lines loses its carriage returns.
        text = tomli_w.dumps(values, multiline_strings=r"\r" not in repr(values))
    except TypeError as error:
        raise InputError(
            "This race cannot be saved: a tool, schema or case holds null, which TOML lacks."
        ) from error
    with atomic_write(path) as file:
        file.write(text.encode())
    return (lanes, judge, public_rows) != (setup.lanes, setup.judge, rows)


def remember_line_up(setup: Setup) -> None:
    """Saves the lanes for the next launch, unless they hold a secret that they could not race without."""
    with contextlib.suppress(InputError):
        shipped = (LOCAL_LINE_UP, SIMULATED_LINE_UP, VOICE_LINE_UP)
        if setup.lanes not in shipped and redact_lanes(setup) == setup.lanes:
            write_race(_last_line_up_path(), Setup(lanes=setup.lanes, vendors=setup.vendors))


def last_line_up(base: Setup) -> tuple[LaneEntry, ...]:
    """The lanes of the last launch. Empty if they can no longer race, as when an API key is not set."""
    try:
        setup = base.replace(lanes=read_race(_last_line_up_path(), base).lanes)
        setup.specs()
    except InputError:
        return ()
    return setup.lanes
