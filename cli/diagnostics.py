"""What `doctor` checks: the providers' keys, this machine, and whether lanes answer."""

import asyncio
import re
import shutil
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import click
from msgspec.structs import replace

from ..common.errors import InputError, did_you_mean
from ..common.extras import EXTRAS, install_advice, installed, missing
from ..common.paths import cache_folder
from ..common.text import counted, one_line, size
from ..local.machine import describe_device
from ..providers.errors import LaneError
from ..providers.http.list_models import list_lane_models
from ..providers.http.nearest_models import profile_advice
from ..providers.resolve.lanes import resolve_lanes
from ..providers.resolve.syntax import quoted, split_url
from ..providers.spec import LaneEntry
from ..providers.vendors.lookup import VendorRows, provider_names, provider_statuses
from ..race.config.race_file import config_path
from ..race.config.setup import Setup


class _Check(NamedTuple):
    exit_status: int
    lines: Sequence[str]
    models: Sequence[str] = ()
    doubtful: bool = False


def print_overview(vendor_rows: VendorRows) -> None:
    click.secho("Providers", bold=True)
    for status in sorted(provider_statuses(vendor_rows), key=lambda s: (not s.has_key, not s.ready, s.name)):
        key = f"key in {status.key_variable}" if status.has_key else "needs no key" if status.ready else ""
        missing = f"set {' and '.join(status.missing)}" if status.missing else ""
        _row(status.name, "; ".join(filter(None, [key, missing])), status.ready and status.has_key)
    click.secho("\nThis machine", bold=True)
    for extra in EXTRAS:
        there = installed(extra)
        _row(f"{extra} extra", "installed" if there else f"missing. {install_advice(extra)}", there)
    local = installed("local")
    config = config_path()
    _row("config file", f"{config}{'' if config.is_file() else ' (none yet)'}", config.is_file())
    cached = sum(path.stat().st_size for path in cache_folder().rglob("*") if path.is_file())
    _row("cache", f"{size(cached)} in {cache_folder()}, safe to delete" if cached else "empty", bool(cached))
    _row("device", describe_device() if local else "unknown without the local extra", local)
    click.echo("\nTo check a lane and list its models: streamrace doctor LANE")


def _row(name: str, text: str, good: bool) -> None:
    click.echo(f"  {click.style('✓', fg='green') if good else ' '} {name:<13} {one_line(text)}")


async def check_lanes(setup: Setup) -> int:
    checks = await asyncio.gather(*(_check(entry, setup.vendors) for entry in setup.lanes))
    width = shutil.get_terminal_size().columns
    for entry, check in zip(setup.lanes, checks, strict=True):
        doubt = ("?", "yellow") if check.doubtful else ("✓", "green")
        mark = click.style(*(("✗", "red") if check.exit_status else doubt))
        click.echo(f"{mark} {click.style(quoted(entry.lane)[1:-1], bold=True)}")
        for line in filter(None, check.lines):
            click.echo(f"  {one_line(line, 1000)}")
        for line in textwrap.wrap(", ".join(check.models), max(width - 4, 20), break_on_hyphens=False):
            click.echo(f"    {line}")
    return max((check.exit_status for check in checks), default=0)


async def _check(entry: LaneEntry, vendor_rows: VendorRows) -> _Check:
    lane = _with_model(entry.lane, vendor_rows)
    try:
        (spec,) = resolve_lanes([replace(entry, lane=lane)], vendor_rows)
        extras = ("local", "voice") if spec.pipeline else ("local",) if spec.local else ()
        if not installed(*extras):
            return _Check(1, [missing("This lane", *extras)])
        if spec.simulated:
            return _Check(0, ["Simulated, so always ready."])
        if spec.local:
            return _Check(
                0, ["The local extra is installed. The model is fetched and loaded when it first races."]
            )
        models = await list_lane_models(spec)
    except InputError as error:
        return _Check(2, [re.sub(r"^Lane (['\"]).*?\1: ", "", str(error))])
    except LaneError as error:
        return _Check(1, [error.failure.message, error.failure.advice])
    if advice := profile_advice(spec.model, models):
        return _Check(1, [f"{spec.model!r} cannot be called by that name.", advice])
    # Not a failure: aliases, Azure's deployments and Bedrock's ARNs race without being listed.
    is_named = lane == entry.lane and spec.model != "auto"
    unlisted = is_named and not {spec.model, f"{spec.model}:latest"} & {*models}
    warning = f"{spec.model!r} is not in its list.{did_you_mean(spec.model, models)}" if unlisted else ""
    return _Check(0, [warning, f"It answers, and lists {counted(len(models), 'model')}."], models, unlisted)


def _with_model(lane: str, vendor_rows: VendorRows) -> str:
    """Adds a placeholder model to a provider that is named alone, since listing models needs none."""
    head, url = split_url(lane)
    provider = head.removesuffix(":")
    if provider.lower() not in provider_names(vendor_rows).keys() - {"fake"}:
        return lane
    return f"{provider}:any@{url}" if url else f"{provider}:any"
