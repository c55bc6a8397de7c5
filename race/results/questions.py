"""What a run asked and what a lane answered, as text to show."""

from ...common.text import printable
from ..metrics.trace import Trace
from ..plan.workload import AFTER_FILLER
from ..records import Header
from ..runs.race_run import RaceRun, Round

SPOKEN_TURN = "A spoken question"


def opening_question(header: Header) -> str:
    if header.prompt == AFTER_FILLER and header.workload.input_tokens:
        return f"Generated prompts of about {header.workload.input_tokens} tokens"
    spoken = any(file.media_type.startswith("audio/") for file in header.attachments)
    return header.prompt or (SPOKEN_TURN if spoken else "")


def question_in(run: RaceRun, round_: Round | None) -> str:
    """A round's question. For speech, it is the transcript from the first lane that gives one."""
    heard = (f"“{words}”" for trace in (round_.traces if round_ else ()) if (words := trace.heard.strip()))
    spoken = "" if run.header.prompt else next(heard, "")
    return (round_ and round_.prompt) or spoken or opening_question(run.header)


def questions(run: RaceRun) -> list[str]:
    """The run's distinct questions, in the order they were asked."""
    rounds = run.timed_rounds or run.rounds
    # Lanes may hear one recording differently from round to round.
    distinct = {round_.prompt: round_ for round_ in rounds}.values()
    return [question_in(run, round_) for round_ in distinct or [None]]


def reply_of(trace: Trace) -> str:
    """A lane's answer as printable text, with any tool calls or embedding described after it."""
    calls = [f"→ {call}" for call in trace.written_calls]
    vector = [f"A vector of {trace.dimensions:,} dimensions."] if trace.dimensions else []
    return printable("\n".join([trace.text.strip(), *calls, *vector]).strip())
