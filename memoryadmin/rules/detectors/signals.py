"""What a detector is given, and what it answers. An answer holds positions and a reason's name, never the text."""

from typing import NamedTuple

Span = tuple[int, int]


class Signal(NamedTuple):
    """`text[start:end]` is what is wrong. The detector's `explain` puts `reason` into words."""

    start: int
    end: int
    reason: str


class Statement(NamedTuple):
    """One fact of a person."""

    text: str
    # For a profile field, its name, such as `city`. The text is then only the field's value.
    field: str = ""


class Pair(NamedTuple):
    """Two statements by their indexes, the older first, with the words that matter in each."""

    older: int
    newer: int
    reason: str
    older_span: Span
    newer_span: Span
