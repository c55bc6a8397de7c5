"""The flags that commands share. `flags_to_setup.py` gives them their meaning."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])
FILE = click.Path(path_type=Path)
WHAT_A_RUN_IS = "A RUN is a run file, `last`, or a name, an id or the start of one from `streamrace runs`."


def together(*decorators: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _switch(*names: str, help: str) -> Callable[[Any], Any]:
    """None when absent, so that it does not override a race file."""
    return click.option(*names, is_flag=True, default=None, help=help)


# fmt: off
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object, and nothing else.")
theme_option = click.option("--theme", type=click.Choice(["dark", "light"], case_sensitive=False),
                            default="dark", help="[default: dark]")
present_option = click.option("--present", is_flag=True,
                              help="Big digits, a countdown and a podium, with no controls.")
metric_option = click.option("--metric", metavar="FIELD", help="What decides the race.  [default: total_ms]")
solo_option = _switch("--solo", help="Run local lanes that share a device in turn.")
patience_options = together(
    click.option("--retries", type=int, metavar="N", help="After a 429 or server fault.  [default: 2]"),
    click.option("--timeout", type=float, metavar="SECONDS", help="Of silence in a lane.  [default: 60]"),
)

lane_options = together(
    click.argument("lanes", nargs=-1, metavar="[LANE]..."),
    click.option("--race", type=FILE, metavar="FILE.toml", help="Take lanes and settings from a race file."),
    click.option("--set", "assignments", multiple=True, metavar="[N.]KEY=VALUE",
                 help="Set a race file's key, for the race or for lane N: --set 2.effort=high."),
    click.option("--key-env", multiple=True, metavar="[LANE=]NAME",
                 help="Send the key in this variable to a lane's @URL."),
    click.option("--env-file", type=FILE, metavar="FILE", help="Load keys from a file of NAME=value lines."),
)

request_options = together(
    click.option("-p", "--prompt", metavar="PROMPT", help="The prompt; - reads it from standard input."),
    click.option("--prompt-file", type=FILE, metavar="FILE", help="Read the prompt from a file."),
    click.option("--system", metavar="TEXT", help="A system prompt."),
    click.option("--file", "files", multiple=True, metavar="PATH", type=click.Path(),
                 help="Attach an image, audio, video or PDF file. May be repeated."),
    click.option("--tools", type=FILE, metavar="FILE.json", help="Offer these tools."),
    click.option("--max-tokens", type=int, metavar="N", help="The cap for every lane.  [default: 1024]"),
    click.option("--temperature", type=float, metavar="X", help="Left to the provider unless given."),
    click.option("--effort", metavar="LEVEL", help="Reasoning effort: none, low, medium, high, …"),
    patience_options,
    click.option("--save", type=FILE, metavar="FILE", help="Save the run here instead of the data folder."),
    click.option("--no-save", is_flag=True, help="Keep nothing."),
)

workload_options = together(
    click.option("--prompts", "prompts_file", type=click.Path(), metavar="FILE",
                 help="Take each round's prompt from a .txt, .jsonl, .json or .csv file."),
    click.option("--input-tokens", metavar="N[:SPREAD]", help="Generate prompts: 100, 1k, 10k, 100k."),
    click.option("--output-tokens", metavar="N[:SPREAD]", help="Vary the token cap around this mean."),
    _switch("--allow-cache", help="Repeat the prompt exactly, with no unique prefix."),
    click.option("--budget", type=float, metavar="USD", help="Stop before spending more than this."),
    click.option("--require", multiple=True, metavar="LIMIT",
                 help="Exit with 1 unless every lane meets it: 'ttft_ms.p95<500'."),
)

race_options = together(
    lane_options,
    request_options,
    workload_options,
    click.option("--warmup", type=int, metavar="N", help="Rounds to run first and leave out.  [default: 0]"),
    click.option("--rounds", type=int, metavar="N", help="Race this many times.  [default: 1]"),
    metric_option,
    _switch("--cold", help="Connect after the start instead of before it."),
    solo_option,
    click.option("--voice", is_flag=True,
                 help="Race speech: text lanes get local ears and a voice, and the first sound wins."),
    _switch("--paced", help="Stream a recording as it is spoken, and let the server detect its end."),
)

# fmt: on
