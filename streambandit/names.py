"""Messages about a name that is not known."""

import difflib
import reprlib
from collections.abc import Collection

# Searching more names than this for a likeness would make a refusal slow.
_MOST_COMPARED = 100


def unknown_name(kind: str, name: object, known: Collection[object]) -> str:
    """Say that `name` is unknown, and suggest the nearest known name or list them.

    >>> unknown_name("setting", "expire_afer", ["seed", "expire_after"])
    "unknown setting 'expire_afer'; did you mean 'expire_after'?"
    """
    problem = f"unknown {kind} {reprlib.repr(name)}"
    if len(known) > _MOST_COMPARED:
        return problem
    by_text = {str(candidate).lower(): candidate for candidate in known}
    if near := difflib.get_close_matches(str(name)[:100].lower(), by_text, n=1):
        return f"{problem}; did you mean {by_text[near[0]]!r}?"
    return f"{problem}; expected {', '.join(map(repr, known)) or 'none'}"
