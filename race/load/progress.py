"""How far a load test has come."""

from ..activity import activity, progress_in_bytes
from .fold import LoadRun


def progress_of(run: LoadRun, at: float) -> tuple[float, str]:
    """The share that is done, and a few words."""
    if not run.steps:
        busy = [
            f"{activity(trace, at)} {progress_in_bytes(trace)}".strip()
            for trace in run.preparing
            if trace.progress
        ]
        return 0, busy[-1] if busy else "preparing" if run.running else "nothing sent"
    shape, step = run.shape, run.steps[-1]
    done = [cell.finished for cell in step.cells]
    by_count = sum(done) / len(done) / shape.requests if shape.requests else 0
    by_time = (at - step.began_at) / shape.duration_s if shape.duration_s else 0
    within = 1 if step.ended and not step.ended.cut_short else min(max(by_count, by_time), 1)
    words = [f"step {step.index + 1}/{len(shape.steps)}"] * (len(shape.steps) > 1) + [shape.label(step.index)]
    words += [f"{sum(done):,} done", f"{len(run.open):,} open"][: 1 + run.running]
    words += [f"{failed:,} failed"] if (failed := sum(cell.failed for cell in step.cells)) else []
    return (step.index + within) / len(shape.steps), " · ".join(words)
