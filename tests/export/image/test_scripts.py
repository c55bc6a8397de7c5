"""Pictures of text with combining marks and zero-width characters."""

import pytest
from awkward import HINDI, THAI
from saved_runs import exported, saved
from scripted import reply

COMPLEX_SCRIPTS = [THAI, HINDI, "Hello\n\u200b", "\u200b" * 200, "a\n\u0301\n\u200d\nb"]


@pytest.mark.parametrize("suffix", [".svg", ".png", ".cast", ".gif"])
def test_pictures_are_made_of_any_script(suffix, tmp_path):
    lanes = [reply(gap=0.002, texts=[text[:3], text[3:]]) for text in COMPLEX_SCRIPTS]
    run_file = saved(tmp_path / "run.jsonl", lanes, names=list("abcde"), prompt=THAI)
    assert exported(run_file, suffix).stat().st_size > 1000
