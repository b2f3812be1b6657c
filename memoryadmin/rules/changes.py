"""Comparing two versions of a value, and taking a change back without losing later ones."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from memoryadmin.rules import facts, values
from memoryadmin.rules.values import MISSING, Json, Path

# Matching is quadratic at worst. Past this many differing items, the whole stretch counts as replaced.
MAX_MATCHED = 1500

Span = tuple[int, int, int, int]


class Overtaken(Exception):
    """The part that a change touched has changed again since."""


@dataclass(frozen=True)
class Difference:
    label: str
    # Pieces of text, each with whether it is among what changed.
    before: tuple[tuple[str, bool], ...]
    after: tuple[tuple[str, bool], ...]


def differences(before: Json, after: Json) -> list[Difference]:
    return [_difference(path, old, new) for path, old, new in _changed_parts(before, after, ())]


def revert(before: Json, after: Json, current: Json) -> Json:
    """`current` without the change from `before` to `after`."""
    if values.same(current, after):
        return before
    if values.same(before, after):
        return current
    versions = (before, after, current)
    if all(isinstance(version, dict) for version in versions):
        names = {**current, **before, **after}
        merged = {name: revert(*(version.get(name, MISSING) for version in versions)) for name in names}
        return {name: item for name, item in merged.items() if item is not MISSING}
    if all(isinstance(version, list) for version in versions):
        return _revert_list(before, after, list(current))
    raise Overtaken


def _revert_list(before: list[Json], after: list[Json], current: list[Json]) -> list[Json]:
    for old_start, old_end, new_start, new_end in reversed(_spans(_digests(before), _digests(after))):
        present, added = _digests(current), _digests(after[new_start:new_end])
        places = [index for index in range(len(present) + 1) if present[index : index + len(added)] == added]
        if not places:
            raise Overtaken
        place = min(places, key=lambda index: abs(index - new_start))
        # The agent may have learnt a removed item again.
        relearnt = set(present) - set(_digests(after))
        current[place : place + len(added)] = [
            item for item in before[old_start:old_end] if values.digest(item) not in relearnt
        ]
    return current


def _changed_parts(before: Json, after: Json, path: Path) -> Iterator[tuple[Path, Json, Json]]:
    if values.same(before, after):
        return
    sides = [side for side in (before, after) if side is not MISSING]
    if all(isinstance(side, dict) for side in sides) and any(sides):
        for name in {name: None for side in sides for name in side}:
            yield from _changed_parts(values.get(before, (name,)), values.get(after, (name,)), (*path, name))
    elif isinstance(before, list) and isinstance(after, list):
        for old_start, old_end, new_start, new_end in _spans(_digests(before), _digests(after)):
            old, new = before[old_start:old_end], after[new_start:new_end]
            for offset in range(max(len(old), len(new))):
                step = (*path, new_start + offset + 1)
                yield from _changed_parts(values.get(old, (offset,)), values.get(new, (offset,)), step)
    else:
        yield path, before, after


def _difference(path: Path, before: Json, after: Json) -> Difference:
    texts = ["" if side is MISSING else values.as_text(side) for side in (before, after)]
    if texts[0] == texts[1]:  # only the type changed
        texts = ["" if side is MISSING else values.dumps(side) for side in (before, after)]
    old, new = (re.findall(r"\w+|\s+|.", text) for text in texts)
    spans = _spans(old, new)
    return Difference(
        facts.label(facts.short_name(path)),
        _pieces(old, [span[:2] for span in spans]),
        _pieces(new, [span[2:] for span in spans]),
    )


def _pieces(words: list[str], changed: list[tuple[int, int]]) -> tuple[tuple[str, bool], ...]:
    pieces, position = [], 0
    for start, end in [*changed, (len(words), len(words))]:
        pieces += [("".join(words[position:start]), False), ("".join(words[start:end]), True)]
        position = end
    return tuple(piece for piece in pieces if piece[0])


def _spans(old: Sequence[str], new: Sequence[str]) -> list[Span]:
    """The stretches of `old` that were replaced, each with the stretch of `new` that took its place."""
    head, tail, shortest = 0, 0, min(len(old), len(new))
    while head < shortest and old[head] == new[head]:
        head += 1
    while head + tail < shortest and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > MAX_MATCHED:
        return [(head, head + len(old), head, head + len(new))]
    opcodes = SequenceMatcher(None, old, new).get_opcodes()
    return [(head + a, head + b, head + c, head + d) for tag, a, b, c, d in opcodes if tag != "equal"]


def _digests(items: list[Json]) -> list[str]:
    return [values.digest(item) for item in items]
