"""The options that commands share, and the help page that lists them by purpose."""

from pathlib import Path
from typing import Any

import click

FILE = click.Path(path_type=Path)
WHAT_A_RUN_IS = (
    "RUN is a run file, `last`, or a name, an id or the start of an id from `streamrace runs`. An age, such "
    "as 7d or 12h, is the newest run at least that old with the same lanes and workload as the last one, or "
    "as the run that it is compared with."
)


class Option(click.Option):
    section = "Other options"

    def get_help_extra(self, ctx: click.Context) -> Any:
        # Click would add a numeric option's bounds as [x>=1]. Its error messages still give them.
        return {name: value for name, value in super().get_help_extra(ctx).items() if name != "range"}


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections.setdefault(getattr(param, "section", Option.section), []).append(record)
        width = max(len(flags) for records in sections.values() for flags, _ in records)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl([(flags.ljust(width), text) for flags, text in records])


def option(names: str, help: str, **attributes: Any) -> Option:
    """`names` may end in a placeholder for the value, as in "--port N". Without one, it is a switch."""
    *declarations, last = names.split()
    if last[0].isupper() or last[0] == "[":
        return Option(declarations, metavar=last, help=help, **attributes)
    return Option([*declarations, last], is_flag=True, help=help, **attributes)


def section(title: str, *options: Option) -> list[click.Parameter]:
    """Lists options under this title in `--help`. Sections with the same title are merged."""
    for each in options:
        each.section = title
    return list(options)


def _load_keys(context: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
    """It comes before any command, so that the engine's process inherits the keys."""
    if path and not context.resilient_parsing:
        from ..race.config.env_file import load_env_file

        load_env_file(path)
    return path


# A switch for a race-file key defaults to None, so that leaving it out does not override the file.
# fmt: off
KEYS = section(
    "Lanes",
    option("--key-env [LANE=]NAME", "Send the API key in this environment variable to a lane's @URL.",
           multiple=True),
    option("--env-file FILE", "Load API keys from a file of NAME=value lines.", type=FILE,
           callback=_load_keys),
)
LANES = [click.Argument(["lanes"], nargs=-1, metavar="[LANE]..."), *section(
    "Lanes",
    option("--race FILE.toml", "Read lanes and settings from a race file.", type=FILE),
    option("--set assignments [N.]KEY=VALUE",
           "Set a race-file key for the race, or for lane N: --set 2.effort=high.", multiple=True),
    option("--vary KEY=A,B", "Race each lane once for each value of one of its keys: --vary effort=low,high. "
           "May be repeated.", multiple=True),
), *KEYS]
PROMPT = section(
    "Prompt",
    option("-p --prompt TEXT", "The prompt. Use - to read it from standard input."),
    option("--prompt-file FILE", "Read one prompt from a file.", type=FILE),
    option("--system TEXT", "The system prompt."),
    option("--system-file FILE", "Read the system prompt from a file.", type=FILE),
    option("--file files FILE", "Attach an image, audio, video or PDF file. May be repeated.",
           multiple=True, type=click.Path()),
    option("--cache MODE", "What a provider may take from its cache: none; prefix, for the system prompt, "
           "tools and earlier turns, as in production; or all [default: none; with --cases, prefix]."),
    option("--allow-cache", "The same as --cache all.", default=None),
) + section(
    "Prompt length",
    option("--input-tokens N[:SPREAD]", "Pad the prompt with generated prose to about N tokens: 500, 10k."),
    option("--lengths N,N...", "Race at each of these prompt lengths, such as 1k,4k,16k, and show how each "
           "lane slows. Each length gets all of the rounds or steps."),
)
CASES = section(
    "Cases",
    option("--cases cases_file FILE", "Race each prompt or conversation in a .jsonl, .json, .csv or .txt "
           "file, and check the answers that have an `expect`.", type=click.Path()),
    option("--prompts prompts_file FILE", "The same as --cases, but with --cache none as the default.",
           type=click.Path()),
    option("--every-turn", "Race each point at which the assistant spoke in a recorded conversation, and not "
           "only the last.", default=None),
    option("--expect TEXT", "Count an answer as right only if it has this text, as whole words. A case's own "
           "`expect` comes first."),
)
TASKS = section(
    "Tasks",
    option("--tool-results FILE", "Answer the lanes' tool calls from this file, and carry on until each is "
           "done. No tool is ever run.", type=click.Path()),
    option("--tasks", "Race each turn of a log that led to calls as a whole task, with the logged results.",
           default=None),
    option("--max-steps N", "The most requests that one task may take [default: 10].", type=int),
)
REPLY = section(
    "Reply",
    option("--max-tokens N", "The most tokens that a reply may have [default: 1024; in a race, 4096 more for "
           "a model that thinks].", type=int),
    option("--output-tokens N[:SPREAD]", "Draw each reply's token cap around N, with SPREAD as the standard "
           "deviation. It never exceeds a --max-tokens that you set."),
    option("--temperature X", "Sampling temperature [default: the provider's].", type=float),
    option("--effort LEVEL", "Reasoning effort: none, minimal, low, medium, high, xhigh or max."),
    option("--tools FILE.json", "Offer the model the tools that this file defines.", type=FILE),
    option("--schema json_output FILE.json", "Ask for JSON that fits this schema, and check that it does.",
           type=FILE),
)
ROUNDS = section(
    "Rounds",
    option("--rounds N", "Number of times to race the prompt, or number of cases to take [default: each "
           "once].", type=int),
    option("--warmup N", "Number of extra rounds to run first and leave out of the results [default: 0].",
           type=int),
    option("--cold", "Open connections after the start instead of before it.", default=None),
)
SOLO = section("Lanes", option("--solo", "Run lanes that share a machine one at a time.", default=None))
METRIC = section(
    "Verdict",
    option("--metric FIELD", "The metric that picks the winner, such as ttft_ms [default: total_ms; with "
           "--lengths, ttft_ms; in the dashboard, same_length_ms]."),
)
JUDGING = section(
    "Verdict",
    option("--judge LANE", "After the race, have this model compare each answer with its reference."),
    option("--against LANE", "Ask whether the other lanes can replace this one, whose answers become the "
           "references. Give its name, letter or number."),
)
REQUIRE = section(
    "Verdict",
    option("--require LIMIT", "Exit with status 1 unless every lane meets this limit, such as "
           "'ttft_ms.p95<500' or 'pass_rate>90%'. A lane that misses it cannot win. May be repeated.",
           multiple=True),
)
RETRIES = section(
    "Limits",
    option("--retries N", "Number of retries after a 429 or a server error [default: 2].", type=int),
    option("--timeout SECONDS", "Fail a request that is silent for this long [default: 60].", type=float),
)
BUDGET = section("Limits", option("--budget USD", "Send nothing that could take the total cost past this.",
                                  type=float))
VOICE = section(
    "Voice",
    option("--voice", "Race spoken replies, ranked by first sound. Text lanes get local speech recognition "
           "and synthesis."),
    option("--paced", "Send a recording in real time, and let the server detect where the speech ends.",
           default=None),
    option("--speak", "Say each typed turn aloud, once, so that every lane hears the same speech.",
           default=None),
)
SAVING = section(
    "Output",
    option("--save FILE", "Save the run to this file instead of the data folder.", type=FILE),
    option("--no-save", "Do not save the run."),
)
JSON = section("Output", option("--json as_json", "Print the results as one JSON object, and nothing else."))
DETAILS = section("Output", option("--details", "Print every case, table and note, not only the verdict."))
THEME = section("Display", option("--theme THEME", "Colour theme: dark or light [default: dark].",
                                  type=click.Choice(["dark", "light"], case_sensitive=False), default="dark"))
PRESENT = section("Display", option("--present", "For a projector: a large track, big digits, a countdown."))
# fmt: on
OUTPUT = [*SAVING, *DETAILS, *JSON]
_ASKING, _LIMITS = [*LANES, *SOLO, *PROMPT, *CASES, *TASKS, *REPLY], [*RETRIES, *BUDGET]
RACE = [*_ASKING, *ROUNDS, *METRIC, *REQUIRE, *JUDGING, *_LIMITS, *VOICE]
LOAD = [*_ASKING, *METRIC, *REQUIRE, *_LIMITS, *VOICE, *OUTPUT]
