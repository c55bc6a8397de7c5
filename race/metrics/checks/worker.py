"""The process that runs patterns and schemas. It ends itself when one takes too long."""

import faulthandler
import json
import re
import sys
from collections.abc import Callable
from functools import lru_cache


@lru_cache(maxsize=256)
def _test_for(kind: str, rule: str) -> Callable[[str], str]:
    if kind == "pattern":
        pattern = re.compile(rule)
        return lambda answer: "" if pattern.search(answer) else "no match"
    from .schemas import misfit, validator_of

    validator = validator_of(json.loads(rule))
    return lambda answer: misfit(validator, json.loads(answer))


def main() -> None:
    for line in sys.stdin.buffer:
        kind, rule, answer, limit_s = json.loads(line)
        try:
            test = _test_for(kind, rule)
            # Its timer runs outside the interpreter, so it also ends a match that never yields.
            faulthandler.dump_traceback_later(limit_s, exit=True)
            fault = test(answer)
            result = ["fails" if fault else "holds", fault]
        except Exception as error:
            result = ["unusable", str(error)[:200]]
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
