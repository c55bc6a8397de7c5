"""The command line. Commands import little at their top, so that `--help` is quick."""

import errno
import os
import sys
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click
from click.shell_completion import CompletionItem

from .. import __version__
from ..common.limits import OPEN_FILES_ADVICE, allow_many_files
from .output.messages import for_stderr, tell

# Each is a module of commands/, holding a command of the same name.
COMMANDS = ("dashboard", "run", "load", "grade", "replay", "runs", "export", "compare", "serve", "doctor")
DEFAULT_COMMAND = "dashboard"
_SYNONYMS = {"history": "runs"}
_OWN_OPTIONS = ("-h", "--help", "--version")
# A line each in 80 columns. The commands' own pages say more about them.
_FIRST_RACE = (
    ("-p, --prompt TEXT", "The prompt. Use - to read it from standard input."),
    ("--system TEXT", "The system prompt."),
    ("--cases FILE", "Race each case in a .jsonl, .json, .csv or .txt file."),
    ("--expect TEXT", "Count an answer as right only if it has this text."),
    ("--rounds N", "Race N times, for a verdict that is more than luck."),
    ("--max-tokens N", "The most tokens that a reply may have."),
    ("--metric FIELD", "The metric that picks the winner, such as ttft_ms."),
    ("--budget USD", "Send nothing that could take the total cost past this."),
    ("--env-file FILE", "Load API keys from a file of NAME=value lines."),
    ("--race FILE.toml", "Read lanes and settings from a race file."),
    ("--voice", "Race spoken replies, ranked by first sound."),
    ("--present", "For a projector: a large track, big digits, a countdown."),
)
_MORE = """\b
streamrace dashboard --help   all the options of a live race
streamrace COMMAND --help     those of any other command
streamrace --version          the version
"""


def _after_error(message: str) -> str:
    """Click prints the first word itself."""
    return for_stderr(f"Error: {message}").removeprefix("Error: ")


class BadInput(click.ClickException):
    exit_code = 2

    def format_message(self) -> str:
        return _after_error(self.message)


def _catch_typos(args: list[str]) -> None:
    word = args[0].lower()
    if word.isalpha() and (close := get_close_matches(word, [*COMMANDS, *_SYNONYMS], 1, 0.65)):
        raise BadInput(
            f"There is no command {args[0]!r}. Did you mean {_SYNONYMS.get(close[0], close[0])!r}?"
        )
    if "--json" in args and args[args.index("--json") - 1] not in ("-p", "--prompt", "--system"):
        raise BadInput("The dashboard prints no JSON. Put `run` first: streamrace run LANE… --json")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = cmd_name in COMMANDS and import_module(f".commands.{cmd_name}", __package__)
        return getattr(module, cmd_name) if module else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        # During shell completion, an empty line may still become any command.
        if args[0] not in (*COMMANDS, *_OWN_OPTIONS) if args else not ctx.resilient_parsing:
            if args and not ctx.resilient_parsing:
                _catch_typos(args)
            args = [DEFAULT_COMMAND, *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        default = self.get_command(ctx, DEFAULT_COMMAND)
        options = default.shell_complete(click.Context(default), incomplete) if default else []
        return super().shell_complete(ctx, incomplete) + options

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        with formatter.section("Options for a first race"):
            formatter.write_dl(_FIRST_RACE)

    def invoke(self, ctx: click.Context) -> Any:
        from ..common.errors import InputError

        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error
        except click.UsageError as error:
            raise click.UsageError(_after_error(error.format_message()), error.ctx) from error


@click.group(
    cls=Commands,
    epilog=_MORE,
    options_metavar="",
    subcommand_metavar="[COMMAND] [LANE]... [OPTIONS]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="streamrace")
def streamrace() -> None:
    """Send one prompt to several language models at once, and watch them race.

    \b
    A LANE is one model to race. Write provider[/api]:model[@URL], or just the
    model if its name tells the provider. For example:
      streamrace                       two small local models, no key needed
      streamrace fake:fast fake:slow   simulated lanes
      streamrace groq:openai/gpt-oss-20b ollama:llama3:8b -p "Why is ice slick?"
    """


def main() -> None:
    allow_many_files()
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # It was closed. This takes its descriptor, which a run file or a pipe would otherwise get.
            stream = open(os.devnull, mode)  # noqa: PTH123, SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)
            setattr(sys, f"__{name}__", stream)
    # A console that lacks a character should show a question mark, not a traceback.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[attr-defined]
    try:
        try:
            streamrace(prog_name="streamrace")
        finally:
            sys.stdout.flush()
    except OSError as error:
        if error.errno != errno.EPIPE:
            with suppress(OSError):
                tell(f"Error: {_in_words(error)}")
        os._exit(1)  # An ordinary exit would try the same output again, and print that it failed.


def _in_words(error: OSError) -> str:
    if error.errno == errno.EMFILE:
        return f"{error.strerror}. {OPEN_FILES_ADVICE}"
    if error.errno in (errno.ENOSPC, errno.EFBIG, errno.EBADF) and not error.filename:
        return f"Cannot write the output: {error.strerror}."
    return str(error)
