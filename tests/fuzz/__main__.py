"""Coverage-guided fuzzing of every parser: `pip install atheris`, then `python tests/fuzz TARGET SECONDS`.

With no arguments it lists the targets. A parser may raise only its own error type, and whatever it accepts
must not crash the run file, the metrics, the screen or the exports. Turn each finding into a test.
"""

import os
import sys
import tempfile
from pathlib import Path

import atheris
from mutation import mutate

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "support" / folder) for folder in ("drivers", "samples", "servers")]
sys.path.append(str(TESTS / "providers" / "protocols"))
os.chdir(scratch := tempfile.mkdtemp(prefix="fuzz-"))
os.environ.update(XDG_DATA_HOME=scratch, XDG_CONFIG_HOME=scratch)

with atheris.instrument_imports(include=["streamrace"]):
    import of_answers
    import of_files
    import of_local_replies
    import of_replies
    import of_requests

TARGETS = of_replies.TARGETS | of_files.TARGETS | of_requests.TARGETS | of_local_replies.TARGETS
TARGETS |= of_answers.TARGETS

if len(sys.argv) != 3:
    sys.exit(" ".join(TARGETS))
target, seed = TARGETS[sys.argv[1]]
Path("corpus").mkdir()
Path("corpus/seed").write_bytes(seed)
flags = [f"-max_total_time={sys.argv[2]}", "-timeout=20", "-len_control=0", f"-artifact_prefix={scratch}/"]
atheris.Setup([sys.argv[0], "corpus", *flags, f"-max_len={len(seed) + 4000}"], target, custom_mutator=mutate)
atheris.Fuzz()
