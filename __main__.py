"""The entry point. It imports nothing until it can answer Ctrl-C without a traceback."""

import os
import sys

_INTERRUPTED = 130


def _on_unraisable(lost: "sys.UnraisableHookArgs") -> None:
    # Ctrl-C during a finalizer, of which every import runs one, would be printed and then ignored.
    if lost.exc_type is KeyboardInterrupt:
        os._exit(_INTERRUPTED)
    sys.__unraisablehook__(lost)


def main() -> None:
    sys.unraisablehook = _on_unraisable
    try:
        from .cli.main import main as run_command

        run_command()
    except (KeyboardInterrupt, Exception) as error:
        # A class or an extension that is interrupted while it loads raises an error of its own.
        if KeyboardInterrupt in map(type, (error, error.__cause__, error.__context__)):
            sys.exit(_INTERRUPTED)
        raise


if __name__ == "__main__":
    main()
