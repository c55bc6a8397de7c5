"""Turns a request into prompt tokens, through the model's chat template unless the prompt is raw."""

from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from ...providers.conversation import dropped_extras, fit_conversation, gathered
from ...providers.request import Extra, Message, Passage, Request, Tool, bad_request
from .call_syntax import BARE_JSON, HARMONY, HARMONY_TURN, HERMES, CallSyntax
from .constrained import forces_tool_call, is_constrained
from .reply_parser import REASONING_TAGS, THINK, reasoning_tokens
from .sampling import require_token_ids
from .template import Template, describe_tools

CHAT_SETTINGS = ("system", "tools", "tool_choice", "reasoning_effort", "image_detail")
_KINDS_TO_TRY: tuple[tuple[Extra, ...], ...] = (
    ("tool_messages", "late_system"),
    ("tool_messages",),
    ("late_system",),
    (),
)
_DESCRIBED_NOTE = "The model's chat template does not support tools, so they were described in its prompt."
_UNKNOWN_SYNTAX_NOTE = "streamrace does not know how this model writes a tool call, so one may show as text."
_LOST_TEXT_NOTE = "The model's chat template leaves out what was said beside an earlier tool call."


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: list[int]
    dropped: tuple[str, ...]
    tools: tuple[Tool, ...] = ()
    notes: tuple[str, ...] = ()
    syntax: CallSyntax = BARE_JSON
    begun: str = ""
    """The start of the reply that the prompt has written, such as a tag that opens reasoning."""


def build_prompt(tokenizer: Any, request: Request, vocabulary: int) -> Prompt:
    if request.raw is None:
        return _chat_prompt(tokenizer, request)
    tokens = tokenize_passage(tokenizer, request.raw, vocabulary)
    text = request.raw if isinstance(request.raw, str) else tokenizer.decode(tokens)
    return Prompt(text, tokens, tuple(name for name in CHAT_SETTINGS if getattr(request.settings, name)))


def tokenize_passage(tokenizer: Any, passage: Passage, vocabulary: int) -> list[int]:
    tokens = tokenizer.encode(passage) if isinstance(passage, str) else list(passage)
    if not tokens:
        raise bad_request("prompt", "The text has no tokens.", "Send a non-empty text.")
    require_token_ids(tokens, vocabulary, "prompt", "send text, or use this model's tokenizer")
    return tokens


def _chat_prompt(tokenizer: Any, request: Request) -> Prompt:
    request = gathered(request)
    settings = request.settings
    tools = () if settings.tool_choice == "none" else settings.tools or ()
    template = Template(tokenizer)
    dropped = ["image_detail"] if settings.image_detail else []

    knows_tools = bool(tools or "tool_messages" in request.extras()) and template.supports_tools()
    described = describe_tools(tools) if tools and not knows_tools else ""
    if tools and knows_tools:
        template.offer(tools)
    syntax = template.call_syntax() if knows_tools else HERMES
    supported, notes = _add_conversation(template, request, syntax if knows_tools else None)
    # Earlier calls always reach the model, in the form that its tools are described in.
    dropped += dropped_extras(request, (*supported, "tool_messages"))
    if described:
        notes = (_DESCRIBED_NOTE, *notes)
    elif tools and syntax is BARE_JSON and not is_constrained(settings):
        notes = (_UNKNOWN_SYNTAX_NOTE, *notes)
    if any(tool.strict for tool in tools) and not is_constrained(settings):
        dropped.append("strict")
    if not _add_system_prompt(template, settings.system, described):
        dropped.append("system")
    if wanted := settings.reasoning_effort:
        effort = template.set_effort(wanted) if wanted == "none" or not is_constrained(settings) else None
        if not effort:
            dropped.append("reasoning_effort")
        elif effort != wanted:
            notes = (*notes, f"It does not take reasoning_effort={wanted}, so was given {effort} instead.")

    text, tags = template.render(), REASONING_TAGS | reasoning_tokens(tokenizer.backend_tokenizer)
    begun = next((tag for tag in tags if text.rstrip().endswith(tag)), "")
    if text.endswith(HARMONY_TURN) and tokenizer.backend_tokenizer.token_to_id(HARMONY.sign) is not None:
        begun, syntax = HARMONY_TURN, HARMONY
    # A grammar applies from the reply's first token, so there is no room for reasoning.
    if is_constrained(settings) and begun in tags:
        text, begun = text + (f"\n{tags[begun]}\n\n" if begun == THINK else tags[begun]), ""
    if forces_tool_call(settings):
        text, begun = text + syntax.opener, begun + syntax.opener
    tokens = tokenizer.encode(text, add_special_tokens=False)
    return Prompt(text, tokens, tuple(dropped), tools, notes, syntax, begun)


def _add_conversation(
    template: Template, request: Request, syntax: CallSyntax | None
) -> tuple[tuple[Extra, ...], tuple[str, ...]]:
    """Add the messages, rewriting as few as the template allows. Return the kinds that it took, and notes."""
    lost: list[Message] = []
    has_names = "speaker_names" in request.extras() and template.shows_names()
    for kinds in _KINDS_TO_TRY:
        if "tool_messages" in kinds and not syntax:
            continue
        supported: tuple[Extra, ...] = (*kinds, "speaker_names") if has_names else kinds
        fitted, notes = fit_conversation(request, supported)
        template.messages = list(fitted.messages)
        if syntax and "tool_messages" in fitted.extras() and not template.keep_calls(syntax):
            continue
        lost = template.lost_messages() if len(fitted.messages) > 1 else []
        # Llama's template has no place for words beside a call, but its own form of a call matters more.
        if all(message.calls for message in lost):
            lost += template.drop_words_that_end_the_turn()
            return supported, (*notes, _LOST_TEXT_NOTE) if lost else notes
    template.render()
    cause = f"The model's chat template leaves out a message of the {lost[0].role}'s."
    raise bad_request("prompt", cause, "Pick another model.")


def _add_system_prompt(template: Template, system: str | None, tools: str) -> bool:
    """Add the system prompt, or return False if unsupported. Tools then go in the first message."""
    system_message = Message("system", "\n\n".join(filter(None, [system, tools])))
    if not system_message.text:
        return True
    if template.supports_system(system_message):
        template.messages.insert(0, system_message)
        return True
    if tools:
        first = template.messages[0]
        template.messages[0] = replace(first, text=f"{tools}\n\n{first.text}")
    return not system
