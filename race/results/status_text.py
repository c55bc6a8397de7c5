"""What a lane or a load test is doing at a given moment, in a few words."""

from ...common.text import duration, figure_with_unit, size
from ..metrics.chunks import STALL_S
from ..metrics.definitions import output_tokens
from ..metrics.trace import Trace
from ..runs.load_run import LoadRun
from ..runs.race_run import RaceRun

_ENDINGS = {"error": "failed", "timeout": "timed out", "truncated": "cut short", "cancelled": "cancelled"}


def stalled_for(trace: Trace, at: float) -> float:
    """Seconds since the last chunk of a stream that has gone quiet, or 0."""
    if trace.speech:
        return max(at - trace.speech.ends_at, 0) if not (trace.end or trace.status) else 0
    streaming = trace.phase in ("thinking", "answering") and trace.chunks and not trace.end
    silence = at - trace.chunks.at[-1] if streaming else 0
    return silence if silence >= STALL_S else 0


def activity(trace: Trace, at: float) -> str:
    if trace.prompt_was_cut:
        return "prompt cut"
    if trace.mark == "wrong":
        return "wrong"
    if trace.status == "ok":
        return "filtered" if trace.filtered else "done" if trace.has_answer else "no answer"
    if trace.status:
        return _ENDINGS[trace.status]
    if trace.phase == "preparing":
        return trace.progress.stage if trace.progress else "preparing"
    if trace.phase in ("retrying", "throttled"):
        verb = "retry" if trace.phase == "retrying" else "your limit,"
        return f"{verb} in {max(trace.resumes_at - at, 0):.1f} s"
    if silence := stalled_for(trace, at):
        return f"stalled {duration(silence * 1000)}"
    if trace.phase == "tools":
        return "in tools"
    if trace.listening:
        return "listening"
    return "speaking" if trace.speech else trace.phase


def misses(limits: int) -> str:
    return "misses a limit" if limits == 1 else f"misses {limits} limits"


def progress_in_bytes(trace: Trace) -> str:
    progress = trace.progress
    if trace.phase != "preparing" or not progress or not progress.total_bytes:
        return ""
    return f"{size(progress.done_bytes or 0)} of {size(progress.total_bytes)}"


def lane_progress(run: RaceRun | LoadRun, at: float) -> list[tuple[str, str]]:
    """What each lane is doing in a race's latest round, and how much has come."""
    traces = run.rounds[-1].traces if isinstance(run, RaceRun) and run.rounds and not run.judging else []
    return [
        (
            activity(trace, at),
            progress_in_bytes(trace)
            or figure_with_unit(output_tokens(trace), "tok", trace.status is None and not trace.chunks.exact),
        )
        for trace in traces
    ]


def progress_of(run: RaceRun | LoadRun, at: float) -> tuple[float, str]:
    """The share that is done, and a few words."""
    if isinstance(run, RaceRun):
        begun = max(len(run.rounds) - 1, 0) / run.planned_rounds
        return run.judging.rate if run.judging else begun, run.progress
    if not run.steps:
        busy = [f"{activity(t, at)} {progress_in_bytes(t)}".strip() for t in run.preparing if t.progress]
        waiting = "warming up" if run.warming_up else "preparing"
        return 0, busy[-1] if busy else waiting if run.running else "nothing sent"
    shape, step, planned = run.shape, run.steps[-1], run.planned_steps
    done = sum(cell.tally.finished for cell in run.cells_in(step))
    wanted = sum(shape.requests_at(level) or 0 for level in step.levels if level)
    by_time = (at - step.began_at) / shape.duration_s if shape.duration_s else 0
    within = 1 if step.whole else min(max(done / wanted if wanted else 0, by_time), 1)
    words = [] if planned == 1 else [f"step {step.index + 1}" + (f"/{planned}" if planned else "")]
    words += [step.label(), f"{done:,} done"]
    words += [f"{len(run.open):,} open"] if run.running else []
    words += [f"{failed:,} failed"] if (failed := sum(c.tally.failures for c in run.cells_in(step))) else []
    # A search does not know how many steps it will take, so its bar is the step's.
    return (step.index + within) / planned if planned else within, " · ".join(words)


def yield_in_words(trace: Trace) -> str:
    """What the lane did when the caller cut in. Empty if that is not known."""
    if not (yielding := trace.yielding):
        return ""
    if yielding.yielded:
        how = f"in {duration(yielding.ms)}" if yielding.ms else "in a pause"
        return "stopped" if trace.is_backchannel else f"yielded {how}"
    return "had finished" if not yielding.fair else "went on" if trace.is_backchannel else "talked on"
