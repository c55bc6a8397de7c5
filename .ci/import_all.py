"""Imports every module of the checkout from the installed wheel. Run it with the wheel's own Python."""

import importlib
import subprocess
import sys
from pathlib import Path

import streamrace

assert "plain" in Path(streamrace.__file__).parts, streamrace.__file__
# The extras are borrowed from the checkout's environment; the wheel's own files still come first.
sys.path += map(str, Path(".venv").glob("lib/*/site-packages"))
outside = (f":!{folder}" for folder in (".ci", "benchmarks", "screenshots", "tests"))
sources = subprocess.check_output(["git", "ls-files", "*.py", *outside], text=True).split()
for source in sources:
    importlib.import_module(
        f"streamrace/{source}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    )
print(f"The wheel has all {len(sources)} modules.")
