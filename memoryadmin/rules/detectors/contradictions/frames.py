"""The same sentence around another name, day or amount, whatever the sentence is about."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from memoryadmin.rules.detectors.contradictions.claims import WISHES, Keys, is_name, keys, other_value, span
from memoryadmin.rules.detectors.contradictions.vocabulary import OPTIONS, SCALES, WORDS
from memoryadmin.rules.detectors.signals import Pair
from memoryadmin.rules.detectors.terms import PARENT_OF, Clause, Term

# Looking back no further on one word keeps the time linear.
LOOK_BACK = 3
MAX_TOPIC_WORDS = 4
MAX_TERMS = 8

_CHANGES = frozenset({"switch", "move"})
_NO_TOPIC = _CHANGES | WORDS["units"] | WORDS["framing"] | WORDS["empty"]

_ONE_OF_MANY = WORDS["many"] - {"card"} | WISHES | {"have"}
# Choices whose options are values rather than the things that a statement is about.
_CHOICES = frozenset(
    {"daytime", "transport", "period", "place", "length", "rank", "cabin", "mobile", "desktop", "language"}
)
_SORTS = {key: options[0][0].name for key, options in OPTIONS.items() if options[0][0].name in _CHOICES} | SCALES
_DURATIONS = frozenset({"minute", "hour", "month", "year"})
_COUNTING = frozenset({"have", "want", "take", "commute", "work", "study", "start", "end"})
_NOW = frozenset({"now", "from", "new", "теперь", "отныне", "новый", "новая", "новое"})


class Frame(NamedTuple):
    """A clause as a slot and the words around it."""

    # What fills the slot: `name`, `number` or one of the vocabulary's scales.
    sort: str
    values: list[Term]
    topic: Keys
    # Whether it reads "the X is Y", which leaves room for one Y only.
    defines: bool
    # Whether it says that the value is a new one.
    changes: bool


def clashes(clauses: Sequence[tuple[int, Clause]]) -> Iterator[Pair]:
    recurring = _recurring(clauses)
    earlier: dict[object, list[tuple[int, Frame]]] = defaultdict(list)
    for index, clause in clauses:
        if recurring.isdisjoint(clause.keys) or clause.denies or len(clause.terms) > MAX_TERMS:
            continue
        for frame in _frames(clause):
            for key in sorted(frame.topic):
                rivals = earlier[frame.sort, key, clause.others]
                for older, rival in rivals[-LOOK_BACK:] if frame.defines or frame.changes else ():
                    if older != index and _replaces(frame, rival):
                        yield Pair(older, index, "other_value", span(rival.values), span(frame.values))
                rivals.append((index, frame))


def _recurring(clauses: Sequence[tuple[int, Clause]]) -> set[str]:
    """Frames meet only on a word that two clauses have."""
    usage = Counter(chain.from_iterable([clause.keys for _index, clause in clauses]))
    return {key for key, count in usage.items() if count > 1}


def _replaces(newer: Frame, older: Frame) -> bool:
    if newer.changes:
        same = newer.topic <= older.topic or older.topic <= newer.topic
        same = same and len(newer.topic ^ older.topic) <= 1
    else:
        same = older.defines and newer.topic == older.topic
    return same and other_value(_options(older), _options(newer))


def _options(frame: Frame) -> Keys:
    return frozenset(OPTIONS[term.key][0][1] if frame.sort in _CHOICES else term.key for term in frame.values)


def _sort(term: Term) -> str:
    if term.kind in ("number", "code"):
        # A long number or a code names one thing among many.
        short = term.kind == "number" and (len(term.key) < 4 or term.key.endswith("00") or ":" in term.key)
        return "number" if short or "/" in term.key else ""
    if term.key in _SORTS:
        # A car is a value in "by car", and the topic in "the car is red".
        return "" if _SORTS[term.key] == "transport" and not term.role else _SORTS[term.key]
    return "name" if is_name(term) and term.kind != "noun" and term.key not in _NO_TOPIC else ""


def _frames(clause: Clause) -> Iterator[Frame]:
    if not clause.keys.isdisjoint(WORDS["several"]):
        return
    switched = not clause.keys.isdisjoint(_CHANGES)
    changes = switched or ("now" in clause.marks and clause.marks["now"].word.form in _NOW)
    if "event" in clause.marks and not changes:
        return
    slots, rest = defaultdict(list), []
    for term in clause.terms:
        if term.role in ("over", "without") or (switched and term.role == "from"):
            continue
        if sort := _sort(term):
            slots[sort].append(term)
        elif term.kind != "verb" and term.key not in _NO_TOPIC:
            rest.append(term)
    if "number" in slots:
        # Twenty minutes is another length than two hours.
        slots["number"] += [term for term in rest if term.key in _DURATIONS]
        rest = [term for term in rest if term.key not in _DURATIONS]
    if "month" in slots:
        slots["month"] += slots.pop("number", [])
    for sort, values in slots.items():
        fixed = [term for other, terms in slots.items() if other != sort for term in terms]
        topic = keys(term for term in rest + fixed if term.kind != "soft") or keys(rest)
        # Homes have their own rules, which know what lies in what.
        if 0 < len(topic) <= MAX_TOPIC_WORDS and not (topic <= WORDS["homes"] and values[0].key in PARENT_OF):
            sole = "only" in clause.marks and sort != "number"
            yield Frame(sort, values, topic, _defines(clause, sort, values, rest), changes or sole)


def _defines(clause: Clause, sort: str, values: list[Term], rest: list[Term]) -> bool:
    if "and" in clause.marks or "event" in clause.marks or not rest:
        return False
    if sort == "number" and clause.keys.isdisjoint(WORDS["many"] - {"card", "course"}) and not clause.others:
        # What a person has or aims at, there is one count of.
        verbs = keys(term for term in clause.terms if term.kind in ("verb", "action"))
        counted = values[-1] is not clause.terms[-1] or clause.label or values[0].role
        if counted and len(keys(values) - _DURATIONS) == 1 and verbs <= _COUNTING:
            return True
    if sort == "colour" and keys(rest) <= WORDS["features"]:
        return clause.keys.isdisjoint(WISHES)
    if not clause.keys.isdisjoint(_ONE_OF_MANY):
        return False
    if label := clause.terms[: clause.label]:
        return values[0] not in label and all(term in label for term in rest)
    # Russian and terse notes do without "is": "машина белая", "router Keenetic", "жену зовут Алла".
    verbless = all(term.kind in ("noun", "soft", "relative") for term in rest) and len(rest + values) == len(
        [term for term in clause.terms if term.key not in _NO_TOPIC]
    )
    named = "name" in clause.keys or not clause.others
    return verbless and named and sort != "weekday" and rest[-1].end < values[0].start and not values[0].role
