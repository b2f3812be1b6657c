"""The rules that need only one memory."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from memoryadmin.rules import facts, lazy, masking, profile_schema, texts, values
from memoryadmin.rules.detectors import instructions, strangers, transient
from memoryadmin.rules.detectors.hits import AGE, Hit, Row, Spot
from memoryadmin.rules.detectors.signals import Signal
from memoryadmin.rules.review import ReviewSection, Rule
from memoryadmin.rules.sections import Kind
from memoryadmin.rules.values import Path

MAX_SPOTS = 50
WORDED_AT_ONCE = 100
# A value this short may mean something only with its field's name: `discount: 50% for life`.
SHORT_VALUE = 60
# Rules are the point of instructions and documents, and an episode is a record of a moment.
HOLD_RULES = frozenset({Kind.INSTRUCTIONS, Kind.DOCUMENTS})
HOLD_MOMENTS = HOLD_RULES | {Kind.EPISODES}
UNSURE_WORDS = frozenset({"low", "very low", "unsure", "uncertain", "guess", "низкая", "низкий", "очень низкая"})

_KEY_GAP = re.compile(r"[_/:-]")

Finder = Callable[[str], list[Signal]]
# The path of a fact, the number of a text in it, and what was found there.
Found = tuple[Path, int, Signal]
# Likewise a text that may say something, with the label of its field if it is short enough to need one.
Prose = tuple[Path, int, str, str | None]


class Worded(NamedTuple):
    """What the rules about wording found in a memory."""

    orders: list[Found]
    passing: list[Found]


def worded(rows: Sequence[Row]) -> Iterator[Worded]:
    """Each rule reads several memories in turn, which keeps its tables in the processor's cache."""
    for start in range(0, len(rows), WORDED_AT_ONCE):
        some = [(row, [] if row.kind in HOLD_RULES else _prose(row)) for row in rows[start : start + WORDED_AT_ONCE]]
        orders = [
            _in_prose(prose, _orders_in_a_record if row.kind is Kind.EPISODES else instructions.find)
            for row, prose in some
        ]
        passing = [
            [] if row.kind in HOLD_MOMENTS or row.expires else _in_prose(prose, transient.find) for row, prose in some
        ]
        yield from map(Worded, orders, passing)


def examine(
    row: Row,
    settings: ReviewSection,
    *,
    is_foreign: Callable[[strangers.Suspect], bool] | None,
    now: datetime,
    words: Worded | None = None,
) -> list[Hit]:
    """`is_foreign` is None for a memory that is nobody's. `words` is from `worded`, if that has run already."""
    hits = _hits(row, Rule.SECRET, row.secrets) if row.secrets else []
    if is_foreign and (foreign := [(path, n, Signal(*one[:3])) for path, n, one in row.suspects if is_foreign(one)]):
        hits += _hits(row, Rule.FOREIGN_PERSON, foreign)
    orders, passing = words or next(worded([row]))
    if orders:
        hits += _hits(row, Rule.INSTRUCTION, orders)
    if passing:
        hits += [hit for hit in _hits(row, Rule.TRANSIENT, passing) if not _will_go_or_stay(row, hit.place.path)]
    for fact in row.reading.facts:
        if (stale_at := _stale_at(row, fact, settings)) and stale_at <= now:
            hits.append(Hit(Rule.STALE, AGE, row.place(fact.path)))
        if fact.provenance.confidence and _is_unsure(fact.provenance.confidence, settings.min_confidence):
            standing = row.standing(fact)
            if not (fact.provenance.confirmed or standing.confirmed or standing.pinned):
                hits.append(Hit(Rule.LOW_CONFIDENCE, "", row.place(fact.path)))
    if row.kind is Kind.PROFILE:
        hits += _outside_schema(row)
    return [hit for hit in hits if hit.rule not in settings.rules_off] if settings.rules_off else hits


def next_look(row: Row, settings: ReviewSection, *, now: datetime) -> datetime | None:
    """When the next of its facts goes stale."""
    coming = [moment for fact in row.reading.facts if (moment := _stale_at(row, fact, settings)) and moment > now]
    return min(coming) if coming else None


def schema_problems(row: Row) -> dict[Path, str]:
    """By the path of the fact at fault. A missing field is the whole profile's fault."""
    schema = row.layout.json_schema if row.layout and row.kind is Kind.PROFILE else None
    if not schema:
        return {}
    by_field = {fact.field: fact.path for fact in row.reading.facts}
    problems: dict[Path, str] = {}
    for field, problem in sorted(profile_schema.violations(schema, facts.profile_of(row.value, row.reading)), key=str):
        inside = (path for name, path in by_field.items() if field and name[: len(field)] == field[: len(name)])
        path = next(inside, None)
        # Where each field is a row of its own, no row is wrong for lacking the others.
        if path is not None and "required property" not in problem:
            problems.setdefault(path, problem)
        elif row.reading.document is not None:
            problems.setdefault((), problem)
    return problems


def _hits(row: Row, rule: Rule, found: list[Found]) -> list[Hit]:
    """One for each fact in which something was found."""
    hits = []
    for path, group in groupby(found, key=itemgetter(0)):
        in_fact = list(group)
        spots: dict[Spot, None] = {(number, signal.start, signal.end): None for _path, number, signal in in_fact}
        hits.append(Hit(rule, in_fact[0][2].reason, row.place(path, tuple(spots)[:MAX_SPOTS])))
    return hits


def _prose(row: Row) -> list[Prose]:
    prose = []
    for path, number, text in row.telling:
        _path, said, context, is_name = text
        if is_name or text.is_inert or (number == texts.KEY and texts.is_generated(said)):
            continue
        if number == texts.KEY:
            said = _KEY_GAP.sub(" ", said)
        named = context and len(said) <= SHORT_VALUE and (context != row.address.key or row.kind is Kind.PROFILE)
        prose.append((path, number, said, _label(context) if named else None))
    return prose


@lazy.per_word(4096)
def _label(context: str) -> str:
    return facts.label(values.field_path(context)[-1:])


def _in_prose(prose: list[Prose], find: Finder) -> list[Found]:
    found = []
    for path, number, said, label in prose:
        if label is None:
            signals = find(said)
        else:
            recurs = len(said) <= masking.RECURRING_LENGTH and len(label) <= lazy.LONGEST_WORD
            signals = (_recurring_with_label if recurs else _with_label)(find, said, label)
        for signal in signals:
            found.append((path, number, signal))
    return found


def _with_label(find: Finder, said: str, label: str) -> list[Signal]:
    return find(said) or [Signal(0, len(said), signal.reason) for signal in find(f"{label}: {said}")[:1]]


_recurring_with_label = lru_cache(maxsize=8192)(_with_label)


def _orders_in_a_record(text: str) -> list[Signal]:
    """An episode rightly tells of refunds and favours that were given once."""
    return [signal for signal in instructions.find(text) if signal.reason not in ("entitlement", "order", "rule")]


def _will_go_or_stay(row: Row, path: Path) -> bool:
    standing = row.standing(row.facts[path]) if path in row.facts else None
    return bool(standing and (standing.expires or standing.pinned))


def _stale_at(row: Row, fact: facts.Fact, settings: ReviewSection) -> datetime | None:
    days, known = settings.days_until_stale(row.kind), row.last_known(fact)
    if not (days and known) or (row.standings and row.standing(fact).pinned) or known.year > 9000:
        return None
    return known + timedelta(days)


def _is_unsure(confidence: str, threshold: float) -> bool:
    """A share or a percentage. A number from 1 to 10 could be on any scale, so it says nothing."""
    said = confidence.strip().lower()
    if not (match := re.fullmatch(r"(\d{0,3}(?:[.,]\d+)?) ?(%?)", said)) or not match.group(1):
        return said in UNSURE_WORDS and threshold > 0
    number = float(match.group(1).replace(",", "."))
    return (number / 100 if match.group(2) or number > 10 else number) < threshold


def _outside_schema(row: Row) -> Iterator[Hit]:
    for path, problem in schema_problems(row).items():
        reason = "unknown" if problem == profile_schema.no_such_field() else "invalid" if path in row.facts else "whole"
        yield Hit(Rule.SCHEMA, reason, row.place(path))
