"""pyproject.toml declares every package that is imported directly."""

import ast
import re
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
# The extras that a file or folder may import from. The rest of the source may use none.
EXTRAS_BY_PATH = {
    "export/wav.py": "voice",
    "local": "local",
    # Users get Triton with torch, if their build of it has any use for it.
    "local/decoders/fused": "dev",
    "local/voice": "voice",
    "providers/audio/decode.py": "voice",
    "providers/audio/encoding.py": "voice",
    "providers/vendors/google_auth.py": "vertex",
    "race/engine/ray_cluster.py": "ray",
    "tui/audio_devices.py": "voice",
}


distributions = cache(packages_distributions)


def package_name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_modules(file):
    """The top-level names of a file's absolute imports, including those inside functions."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def undeclared_imports(file, extras, exempt=()):
    requirements = PYPROJECT["project"]["dependencies"] + [each for name in extras for each in EXTRAS[name]]
    declared = set(map(package_name, requirements))
    third_party = set(imported_modules(file)) - {"streamrace", *sys.stdlib_module_names, *exempt}
    return [
        f"{file.relative_to(ROOT)} imports {module}"
        for module in sorted(third_party)
        if declared.isdisjoint(map(package_name, distributions().get(module, [module])))
    ]


def test_the_source_imports_only_what_its_extras_declare():
    undeclared = []
    for package in PYPROJECT["tool"]["setuptools"]["packages"]:
        for file in ROOT.joinpath(*package.split(".")[1:]).glob("*.py"):
            extras = [extra for path, extra in EXTRAS_BY_PATH.items() if file.is_relative_to(ROOT / path)]
            undeclared += undeclared_imports(file, extras)
    assert undeclared == []


def test_the_tests_and_scripts_import_only_what_is_declared():
    files = [
        file for folder in ("tests", "benchmarks", "screenshots") for file in ROOT.glob(f"{folder}/**/*.py")
    ]
    # They import each other by bare name. Whoever runs the fuzzers installs atheris by hand.
    exempt = {"atheris", *(file.stem for file in files)}
    assert [each for file in files for each in undeclared_imports(file, EXTRAS, exempt)] == []
