"""Scripted races written to disk, and exported through the real dashboard."""

import msgspec
from scripted import header_of, records_of

from streamrace.export.options import ExportOptions
from streamrace.export.write import export_run
from streamrace.race.records import encode_line
from streamrace.race.runs.playback import Playback


def written(path, header, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(map(encode_line, [header, *records])))
    return path


def saved(path, *rounds, names=("one", "two"), extra=(), **fields):
    header = msgspec.structs.replace(header_of(names), **fields)
    return written(path, header, [*records_of(*rounds), *extra])


def read_run(path):
    return Playback.open(path).final


def exported(run_file, suffix, **options):
    path = run_file.with_name(f"out{suffix}")
    export_run(Playback.open(run_file), path, ExportOptions(**options))
    return path
