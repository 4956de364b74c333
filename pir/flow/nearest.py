"""Messages for names that are almost right."""

import difflib
from collections.abc import Iterable


def unknown(what: str, name: str, choices: Iterable[str]) -> str:
    """Says that `name` is not a `what`, and offers the nearest of `choices`."""
    folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(name.casefold(), folded, n=4, cutoff=0.5)
    if near:
        return f"unknown {what} {name!r}; did you mean {', '.join(folded[n] for n in near)}?"
    listed = ", ".join(list(folded.values())[:12]) + (", ..." if len(folded) > 12 else "")
    return f"unknown {what} {name!r}; " + (f"there are {listed}" if folded else "there are none")
