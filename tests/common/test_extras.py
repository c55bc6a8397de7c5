import json
import tomllib
from pathlib import Path

import pytest

from streamrace.common.extras import EXTRAS, missing


def test_every_extra_of_the_package_is_known():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert EXTRAS.keys() == project["optional-dependencies"].keys() - {"dev"}


@pytest.mark.parametrize(
    ("source", "requirement"),
    [
        ({"url": "file:///clone", "dir_info": {}}, ".[local,voice]"),
        ({"url": "file:///a.whl", "archive_info": {}}, "streamrace[local,voice] @ file:///a.whl"),
        (
            {"url": "https://h/r", "vcs_info": {"commit_id": "c"}},
            "streamrace[local,voice] @ git+https://h/r@c",
        ),
        (
            {"url": "file:///r", "vcs_info": {"commit_id": "c"}},
            "streamrace[local,voice] @ git+file://localhost/r@c",
        ),
    ],
)
def test_the_command_fits_the_way_that_streamrace_was_installed(tmp_path, monkeypatch, source, requirement):
    (folder := tmp_path / "streamrace-1.dist-info").mkdir()
    (folder / "direct_url.json").write_text(json.dumps(source))
    monkeypatch.syspath_prepend(tmp_path)
    words = missing("This", "local", "voice")
    assert words.startswith(f'This needs the `local` and `voice` extras. Run `pip install "{requirement}"`')
