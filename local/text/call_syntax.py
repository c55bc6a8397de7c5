"""The ways in which models write a tool call, as far as is needed to force one or to write one for them."""

import json
from dataclasses import dataclass

from tokenizers import Tokenizer

from ...providers.conversation import CALL, END_CALL
from ...providers.request import CalledTool

GEMMA_QUOTE = '<|"|>'
HARMONY_TURN = "<|start|>assistant"
"""How a prompt ends in Harmony, gpt-oss's format, where a reply is a series of messages with headers."""
PROBE_CALL = CalledTool("call00000", "probe0call", {"key": "probe0value"})


@dataclass(frozen=True)
class CallSyntax:
    """A call is its opener, head, arguments, tail and closer. `%s` stands for a name."""

    sign: str
    """The text in a template's output, or the token, that shows that a model uses this syntax."""
    opener: str
    head: str
    tail: str = ""
    closer: str = ""
    key: str = ""
    """What comes before each argument. If it is empty, the arguments are one JSON object."""
    after_value: str = ""
    comma: str = ""
    quote: str | None = None
    """What stands on both sides of a string, which is not escaped. If None, strings are JSON's."""
    sorts_keys: bool = False
    answer_opener: str = ""
    """What a reply that is no call starts with."""

    def head_for(self, name: str) -> str:
        return self.head % json.dumps(name, ensure_ascii=False)[1:-1]

    def write(self, call: CalledTool) -> str:
        def value(each: object) -> str:
            if isinstance(each, str) and self.quote is not None:
                return self.quote + each + self.quote
            return json.dumps(each, ensure_ascii=False)

        pairs = (self.key % key + value(each) + self.after_value for key, each in call.arguments.items())
        arguments = self.comma.join(pairs) if self.key else value(call.arguments)
        return self.opener + self.head_for(call.name) + arguments + self.tail + self.closer


_JSON_HEAD = '{"name": "%s", "arguments": '
BARE_JSON = CallSyntax("", "", _JSON_HEAD, "}")
HERMES = CallSyntax(CALL, f"{CALL}\n", _JSON_HEAD, "}", f"\n{END_CALL}")
HARMONY = CallSyntax(
    "<|channel|>",
    "<|channel|>commentary",
    " to=functions.%s <|constrain|>json<|message|>",
    answer_opener="<|channel|>final<|message|>",
)
QWEN_XML = CallSyntax(
    "<function=",
    f"{CALL}\n",
    "<function=%s>",
    "\n</function>",
    f"\n{END_CALL}",
    key="\n<parameter=%s>\n",
    after_value="\n</parameter>",
    quote="",
)
GLM = CallSyntax(
    "<arg_key>",
    CALL,
    "%s",
    END_CALL,
    key="<arg_key>%s</arg_key><arg_value>",
    after_value="</arg_value>",
    quote="",
)
GEMMA = CallSyntax(
    "<|tool_call>",
    "<|tool_call>",
    "call:%s{",
    "}",
    "<tool_call|>",
    key="%s:",
    comma=",",
    quote=GEMMA_QUOTE,
    sorts_keys=True,
)
LFM = CallSyntax(
    "<|tool_call_start|>", "<|tool_call_start|>", "[%s(", ")]", "<|tool_call_end|>", key="%s=", comma=", "
)
OLMO = CallSyntax("<function_calls>", "<function_calls>", "%s(", ")", "</function_calls>", "%s=", comma=", ")
GRANITE = CallSyntax("<|tool_call|>", "<|tool_call|>", f"[{_JSON_HEAD}", "}]")
MISTRAL = CallSyntax("[ARGS]", "[TOOL_CALLS]", "%s[ARGS]")
MISTRAL_LIST = CallSyntax("[TOOL_CALLS]", "[TOOL_CALLS]", f"[{_JSON_HEAD}", "}]")
LLAMA = CallSyntax(f'"{PROBE_CALL.name}", "parameters"', "", '{"name": "%s", "parameters": ', "}")
# A syntax comes before any whose sign it also has.
SYNTAXES = (HARMONY, QWEN_XML, GLM, GEMMA, LFM, OLMO, GRANITE, MISTRAL, MISTRAL_LIST, HERMES, LLAMA)


def find_syntax(rendered_call: str, tokenizer: Tokenizer) -> CallSyntax:
    """The syntax that a template wrote PROBE_CALL in or, as some leave calls out, that the tokens fit."""
    found = [each for each in SYNTAXES if each.sign in rendered_call]
    if PROBE_CALL.arguments["key"] not in rendered_call:
        found += [each for each in SYNTAXES if tokenizer.token_to_id(each.sign) is not None]
    return found[0] if found else BARE_JSON
