"""A stored text cut into pieces for showing: the words that a finding points at, with secrets masked."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from memoryadmin.rules.detectors.signals import Span
from memoryadmin.rules.masking import MASK

AROUND = 160
MAX_SHOWN = 900


class Piece(NamedTuple):
    text: str
    marked: bool


def pieces(text: str, marked: Sequence[Span], secret: Sequence[Span]) -> list[Piece]:
    """A long text is cut to the surroundings of the first mark."""
    start = max(min((span[0] for span in marked), default=0) - AROUND, 0) if len(text) > MAX_SHOWN else 0
    end = min(start + MAX_SHOWN, len(text))
    hidden = [span for span in secret if span[0] < end and span[1] > start]
    cuts = sorted({start, end, *(cut for span in (*marked, *hidden) for cut in span if start < cut < end)})
    shown = [Piece("…", False)] if start else []
    was_hidden = False
    for a, b in pairwise(cuts):
        is_marked, is_hidden = (any(low <= a < high for low, high in spans) for spans in (marked, hidden))
        if not (is_hidden and was_hidden):
            shown.append(Piece(MASK if is_hidden else text[a:b], is_marked))
        was_hidden = is_hidden
    return shown + ([Piece("…", False)] if end < len(text) else [])
