"""The lanes, prompts and metric of a race when the user names none."""

from collections.abc import Sequence
from functools import cache

from ...common.extras import install_advice, installed
from ...providers.spec import LaneEntry, LaneOptions, LaneSpec
from ..plan.workload import Workload

LOCAL_LINE_UP = tuple(LaneEntry(f"local:HuggingFaceTB/SmolLM2-{size}-Instruct") for size in ("135M", "360M"))
SIMULATED_LINE_UP = tuple(LaneEntry(f"fake:{profile}") for profile in ("fast", "bursty", "thinking", "slow"))
VOICE_LINE_UP = tuple(
    LaneEntry(f"voice:{entry.lane}", LaneOptions(voice=voice))
    for entry, voice in zip(LOCAL_LINE_UP, (None, "en_US-john-medium"), strict=True)
)
VOICE_SYSTEM_PROMPT = "You are a voice assistant. Answer in a few plain sentences, without lists."
VOICE_METRIC = "first_audible_ms"
# Each shows a different side of a race.
READY_PROMPTS = (
    "Why is the sky blue?",
    "Write a haiku about waiting for a train.",
    "Explain how a hash table works, in one paragraph, to a twelve-year-old.",
    "Write a Python function that checks whether a string is a palindrome, with two tests.",
    "A train leaves at 9:40 and arrives at 13:05. How long is the trip? Think it through.",
    "Compare tea and coffee in a Markdown table with four rows.",
    "Translate into French, German and Chinese: The meeting has moved to Thursday.",
    "Tell a story of about 300 words in which a lighthouse keeper gets a letter.",
    "Answer in one word: what is the capital of Australia?",
)


@cache
def how_to_go_real() -> str:
    local = (
        "name no lane, for local models."
        if installed("local")
        else f"add local models. {install_advice('local')}"
    )
    return f"These lanes are simulated. For real ones, name a provider (groq:MODEL), or {local}"


def default_line_up() -> tuple[LaneEntry, ...]:
    return LOCAL_LINE_UP if installed("local") else SIMULATED_LINE_UP


def default_metric(
    lanes: Sequence[LaneSpec],
    workload: Workload,
    watched: bool,
    has_checks: bool = False,
    has_tasks: bool = False,
) -> str:
    if workload.lengths:
        return "ttft_ms"
    if has_tasks and all(lane.speaks for lane in lanes):
        return "answer_audible_ms"
    is_text = not any(lane.speaks or lane.api == "embeddings" for lane in lanes)
    # An audience takes the winner to be the fastest, but a short answer that is right has earned its time.
    return "same_length_ms" if watched and is_text and not has_checks else "total_ms"
