"""A child's pipes, once it has claimed them."""

import subprocess
import sys

SCRIPT = """
import os
from streamrace.common.pipes import claim_pipes
commands, responses = claim_pipes()
assert os.path.samestat(os.fstat(0), os.stat(os.devnull))
print("noise")
responses.write(commands.read())
responses.close()
"""


def test_no_library_can_read_the_commands_or_write_among_the_responses():
    done = subprocess.run([sys.executable, "-P", "-c", SCRIPT], input=b"go", capture_output=True, timeout=120)
    assert (done.stdout, done.stderr.strip()) == (b"go", b"noise")
