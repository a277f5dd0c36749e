"""The error for faults in a user's table or parameters, and quoting their text in messages."""

import textwrap
from collections.abc import Sequence


class TableError(ValueError):
    """A fault the user can mend: one sentence with the cause and the parameter that settles it."""

    def _render_traceback_(self) -> list[str]:
        """Have Jupyter show the sentence alone."""
        return [f"TableError: {self}"]


def quote(value: object) -> str:
    """Return a cell or a name in quotes, on one short line, with control characters spelt out."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def quote_some(values: Sequence[object], limit: int = 12) -> str:
    """Return the first `limit` values in quotes, and how many more there are."""
    rest = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(quote, values[:limit])) + rest


def paragraphs(*lines: str) -> str:
    """Join the lines that are not empty, wrapping each to fit a terminal."""
    wrapper = textwrap.TextWrapper(100, subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) for line in lines if line)
