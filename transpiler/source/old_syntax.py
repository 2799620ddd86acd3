"""The way in for `async` as a name, which Python allowed until 3.7, as in `x.cuda(async=True)`."""

from __future__ import annotations

import re
import tokenize
from contextlib import suppress
from itertools import pairwise

from ms_port.transpiler.source.lines import split_lines

_AS_A_KEYWORD_ARGUMENT = re.compile(r"\basync\s*=(?!=)")
_NEW_NAME = "non_blocking"  # what PyTorch renamed the argument to


def with_async_renamed(text: str) -> str:
    """Lines keep their numbers. Strings, comments and coroutines stay as they are."""
    if "async" not in text or not _AS_A_KEYWORD_ARGUMENT.search(text):
        return text
    lines, places = split_lines(text), []
    with suppress(tokenize.TokenError, SyntaxError):  # the parser reports these
        for token, following in pairwise(tokenize.generate_tokens(iter(lines).__next__)):
            if token.type == tokenize.NAME and token.string == "async":
                if following.string not in ("def", "for", "with"):
                    places.append(token.start)
    for number, column in reversed(places):
        line = lines[number - 1]
        lines[number - 1] = line[:column] + _NEW_NAME + line[column + len("async") :]
    return "".join(lines)
