"""The Textual dashboard."""

import os

# The milliseconds for which Textual holds back Esc, and alt with a letter, in case a longer code follows.
os.environ.setdefault("ESCDELAY", "40")
