"""Keeps an export from replacing a run file, or a file that its run was made from."""

import contextlib
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

from ..common.errors import InputError
from ..common.files import attempt_to, check_replaceable, path_digest, read_text
from ..common.limits import MAX_CASES_BYTES
from ..race.config.tools_file import read_schema, read_tools
from ..race.plan.case import Cases
from ..race.records import Header
from ..race.runs.run_file import is_run

# These two formats hold the run's prompts, and so could pass for its cases.
_EXPORTED_RESULTS = re.compile(rb'"run","|\{\s*"schema": \d+,\s*"(run|before)": ')
_MOST_CASES_SOUGHT = 100


def check_target(path: Path, runs: Sequence[Header]) -> None:
    check_replaceable(path)
    with attempt_to("write", path):
        if not path.exists():
            return
        if is_run(path):
            raise InputError(f"Cannot write {path}: it is a run file. Choose another name.")
        if any(path_digest(path) in run.sources for run in runs):
            raise InputError(f"Cannot write {path}: the run was made from it. Choose another name.")
        if any(_holds_input(path, run) for run in runs):
            raise InputError(
                f"Cannot write {path}: it holds what the run was made from. Choose another name."
            )


def _holds_input(path: Path, run: Header) -> bool:
    """Knows a file by what it holds, since it may have been moved, and older runs list no sources."""
    with path.open("rb") as file:
        if _EXPORTED_RESULTS.match(file.read(64)):
            return False
        file.seek(0)
        if any(each.size == path.stat().st_size for each in run.attachments):
            return hashlib.file_digest(file, "sha256").hexdigest() in [f.sha256 for f in run.attachments]
    cases = run.cases or Cases.of([run.prompt])
    settings = (run.settings, *cases.settings, *(lane.entry.settings for lane in run.lanes))
    texts = {run.prompt, *(each.system for each in settings)} - {""}
    comparisons = (
        lambda: read_text(path).strip() in texts,
        lambda: path.suffix.lower() in (".csv", ".json") and _holds_a_prompt(path, cases),
        lambda: read_tools(path) in [each.tools for each in settings],
        lambda: isinstance(s := read_schema(path), dict) and s in [each.json_output for each in settings],
    )
    for is_same in comparisons:
        with contextlib.suppress(InputError):
            if is_same():
                return True
    return False


def _holds_a_prompt(path: Path, cases: Cases) -> bool:
    """The file is searched and not parsed, since it may be half-way through an edit."""
    text = read_text(path, MAX_CASES_BYTES)
    said = (message for case in cases.items[:_MOST_CASES_SOUGHT] for message in case.turns[0].messages)
    lines = {each.text.strip().partition("\n")[0] for each in said if each.role == "user"} - {""}
    # Either format spells a quote in its own way, and JSON may escape any letter.
    pieces = {max(re.split(r'["\\\t]', line), key=len) for line in lines} - {""}
    return any(each in text or json.dumps(each)[1:-1] in text for each in pieces)
