"""The rules that need only one memory."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import lru_cache

from memoryadmin.rules import facts, masking, profile_schema, search, texts, values
from memoryadmin.rules.detectors import instructions, strangers, transient
from memoryadmin.rules.detectors.hits import AGE, Hit, Row, Spot
from memoryadmin.rules.detectors.signals import Signal
from memoryadmin.rules.review import ReviewSection, Rule
from memoryadmin.rules.sections import Kind
from memoryadmin.rules.texts import Text
from memoryadmin.rules.values import Path

MAX_SPOTS = 50
# A value this short may mean something only with its field's name: `discount: 50% for life`.
SHORT_VALUE = 60
# Rules are the point of instructions and documents, and an episode is a record of a moment.
HOLD_RULES = frozenset({Kind.INSTRUCTIONS, Kind.DOCUMENTS})
HOLD_MOMENTS = HOLD_RULES | {Kind.EPISODES}
UNSURE_WORDS = frozenset({"low", "very low", "unsure", "uncertain", "guess", "низкая", "низкий", "очень низкая"})

Finder = Callable[[int, Text], Iterable[Signal]]


def examine(
    row: Row, settings: ReviewSection, *, is_foreign: Callable[[strangers.Suspect], bool] | None, now: datetime
) -> list[Hit]:
    """`is_foreign` is None for a memory that is nobody's."""

    def foreign(number: int, text: Text) -> Iterator[Signal]:
        return (
            Signal(one.start, one.end, one.kind) for one in strangers.suspects(text) if is_foreign and is_foreign(one)
        )

    hits = list(_in_texts(row, Rule.SECRET, lambda number, text: masking.secrets_in(text)))
    if is_foreign:
        hits += _in_texts(row, Rule.FOREIGN_PERSON, foreign)
    if row.kind not in HOLD_RULES:
        find = _orders_in_a_record if row.kind is Kind.EPISODES else instructions.find
        hits += _in_texts(row, Rule.INSTRUCTION, _in_prose(row, find))
    if row.kind not in HOLD_MOMENTS and not row.expires:
        passing = _in_texts(row, Rule.TRANSIENT, _in_prose(row, transient.find))
        hits += [hit for hit in passing if not _will_go_or_stay(row, hit.place.path)]
    for fact in row.reading.facts:
        if (stale_at := _stale_at(row, fact, settings)) and stale_at <= now:
            hits.append(Hit(Rule.STALE, AGE, row.place(fact.path)))
        vouched = fact.provenance.confirmed or row.standing(fact).confirmed or row.standing(fact).pinned
        if _is_unsure(fact.provenance.confidence, settings.min_confidence) and not vouched:
            hits.append(Hit(Rule.LOW_CONFIDENCE, "", row.place(fact.path)))
    return [hit for hit in (*hits, *_outside_schema(row)) if hit.rule not in settings.rules_off]


def next_look(row: Row, settings: ReviewSection, *, now: datetime) -> datetime | None:
    """When the next of its facts goes stale."""
    moments = (_stale_at(row, fact, settings) for fact in row.reading.facts)
    return min((moment for moment in moments if moment and moment > now), default=None)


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


def _in_texts(row: Row, rule: Rule, find: Finder) -> Iterator[Hit]:
    for path, numbered in row.numbered.items():
        found = [(number, signal) for number, text in numbered for signal in find(number, text)]
        if found:
            spots: dict[Spot, None] = {(number, signal.start, signal.end): None for number, signal in found}
            yield Hit(rule, found[0][1].reason, row.place(path, tuple(spots)[:MAX_SPOTS]))


def _in_prose(row: Row, find: Callable[[str], list[Signal]]) -> Finder:
    def finder(number: int, text: Text) -> list[Signal]:
        if text.is_name or text.is_inert or (number == texts.KEY and search.is_generated(text.text)):
            return []
        said = re.sub(r"[_/:-]", " ", text.text) if number == texts.KEY else text.text
        if (
            len(said) > SHORT_VALUE
            or not text.context
            or (text.context == row.address.key and row.kind is not Kind.PROFILE)
        ):
            return find(said)
        return _with_its_name(find, said, text.context)

    return finder


@lru_cache(maxsize=4096)
def _with_its_name(find: Callable[[str], list[Signal]], said: str, context: str) -> list[Signal]:
    named = f"{facts.label(values.field_path(context)[-1:])}: {said}"
    return find(said) or [Signal(0, len(said), signal.reason) for signal in find(named)[:1]]


def _orders_in_a_record(text: str) -> list[Signal]:
    """An episode rightly tells of refunds and favours that were given once."""
    return [signal for signal in instructions.find(text) if signal.reason not in ("entitlement", "order", "rule")]


def _will_go_or_stay(row: Row, path: Path) -> bool:
    standing = row.standing(row.facts[path]) if path in row.facts else None
    return bool(standing and (standing.expires or standing.pinned))


def _stale_at(row: Row, fact: facts.Fact, settings: ReviewSection) -> datetime | None:
    days, known = settings.days_until_stale(row.kind), row.last_known(fact)
    if not (days and known) or row.standing(fact).pinned or known.year > 9000:
        return None
    return known + timedelta(days=days)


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
