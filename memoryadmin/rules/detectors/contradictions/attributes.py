"""Attributes that have one value at a time, such as a home or a shoe size, and statements that give two."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

from memoryadmin.rules.detectors.contradictions.vocabulary import OPTIONS, WORDS
from memoryadmin.rules.detectors.signals import Pair, Span
from memoryadmin.rules.detectors.terms import Clause, Term, same_name
from memoryadmin.rules.detectors.terms.lexicon import PARENT_OF, REGIONS
from memoryadmin.rules.detectors.terms.scanning import MONTHS
from memoryadmin.rules.search import PHONE_DIGITS

# Looking back no further on one topic keeps the time linear.
LOOK_BACK = 4
MAX_TERMS = 24

_HOMES, _JOBS, _WORKPLACES = WORDS["homes"], WORDS["jobs"], WORDS["workplaces"]
_NAMED, _MEASURED, _MANY = WORDS["named"], WORDS["measured"], WORDS["many"]
_CHOSEN, _NEUTRAL = WORDS["chosen"], WORDS["neutral"]
_RANKS, _DWELLINGS = WORDS["ranks"], WORDS["dwellings"]
_BESIDE_HOME = _DWELLINGS | WORDS["dating"] | WORDS["beside_home"]
_IDLE = frozenset({"unemployed", "retired"})
_WISHES = frozenset({"want", "like", "prefer", "need", "ask", "search"})
_WORK = _JOBS | _IDLE | {"work", "join", "employer", "job", "company"}


class Claim(NamedTuple):
    # Claims are compared only when their topics are equal.
    topic: tuple[object, ...]
    values: frozenset[str]
    terms: list[Term]
    reason: str = "other_value"


def clashes(clauses: Iterable[tuple[int, Clause]]) -> Iterator[Pair]:
    earlier: dict[object, list[tuple[int, Claim]]] = defaultdict(list)
    for index, clause in clauses:
        if clause.denies or len(clause.terms) > MAX_TERMS:
            continue
        for claim in _claims(clause):
            rivals = earlier[claim.topic, clause.others]
            for older, rival in rivals[-LOOK_BACK:]:
                if older != index and _clash(rival, claim):
                    yield Pair(older, index, claim.reason, span(rival.terms), span(claim.terms))
            rivals.append((index, claim))


def span(terms: list[Term]) -> Span:
    return min(term.start for term in terms), max(term.end for term in terms)


def _claims(clause: Clause) -> Iterator[Claim]:
    keys = clause.keys
    terms = [term for term in clause.terms if term.role not in ("over", "without")]
    if not terms:
        return
    if len(terms) < len(clause.terms):
        yield from _ranking(clause, terms)
    if not keys.isdisjoint(_HOMES):
        yield from _home(clause, terms)
    if not keys.isdisjoint(_WORK):
        yield from _work(clause, terms)
    if not keys.isdisjoint(_NAMED):
        yield from _labelled(clause, terms)
    if keys.isdisjoint(_MANY) and any(map(_is_figure, terms)):
        yield from _quantity(clause, terms)
    if not OPTIONS.keys().isdisjoint(keys):
        yield from _choices(clause, terms)


def _clash(one: Claim, other: Claim) -> bool:
    if one.topic[0] == "home":
        return _other_place(one.values, other.values)
    if one.reason == "opposite":
        return one.values.isdisjoint(other.values)
    return not _covers(one.values, other.values) and not _covers(other.values, one.values)


def _covers(values: frozenset[str], others: frozenset[str]) -> bool:
    return all(any(same_name(value, other) for value in values) for other in others - values)


def _other_place(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether no place of one can be, hold or lie in the narrowest place of the other."""
    return not any(_may_overlap(a, b) for a in _narrowest(one) for b in _narrowest(other))


def _around(place: str) -> list[str]:
    return [place, *_around(PARENT_OF[place])] if place in PARENT_OF else []


def _narrowest(places: frozenset[str]) -> frozenset[str]:
    return places - REGIONS or places - {wider for place in places for wider in _around(place)[1:]}


def _may_overlap(one: str, other: str) -> bool:
    if one in PARENT_OF and other in PARENT_OF:
        return one in _around(other) or other in _around(one)
    return one in REGIONS or other in REGIONS or same_name(one, other)


def _keys(terms: Iterable[Term]) -> frozenset[str]:
    return frozenset([term.key for term in terms])


def _is_name(term: Term) -> bool:
    return term.kind == "place" or (term.word.capital and term.start > 0 and term.kind in ("word", "noun"))


def _content(terms: Iterable[Term]) -> list[Term]:
    return [term for term in terms if term.kind not in ("verb", "soft", "relative") and term.key not in _NEUTRAL]


def _ranking(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    """Tea over coffee."""
    chosen, rejected = _content(terms), _content(term for term in clause.terms if term.role == "over")
    if chosen and rejected:
        yield Claim(("ranking", _keys(chosen + rejected)), _keys(rejected), chosen + rejected, "opposite")


def _home(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    if clause.keys & _WISHES:
        return
    if clause.keys & {"live", "move"} or ("rent" in clause.keys and clause.keys & _DWELLINGS):
        # "The office moved to Leeds" and "rents out a flat" are not about the person's home.
        if any(not term.role and term.kind in ("word", "noun") and _is_object(term) for term in terms):
            return
        places = [term for term in terms if _is_name(term) and term.role not in ("from", "with", "by")]
        places = [term for term in places if term.role in ("in", "to") or term.kind == "place" or clause.label]
        if company := [term for term in terms if term.key == "alone" or (term.role, term.kind) == ("with", "relative")]:
            if clause.keys.isdisjoint(WORDS["pets"]):
                alone = "alone" if company[0].key == "alone" else "together"
                yield Claim(("household",), frozenset({alone}), company, "opposite")
    elif clause.label and _keys(terms[: clause.label]) <= _HOMES | clause.others:
        places = _content(terms[clause.label :])
    else:
        return
    if clause.keys & WORDS["within_town"]:
        places = [term for term in places if term.kind == "place"]
    if places:
        yield Claim(("home", clause.conditions - WORDS["dating"]), _keys(places), places)


def _is_object(term: Term) -> bool:
    return not _is_name(term) and term.key not in _BESIDE_HOME


def _work(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    if clause.keys & WORDS["sidelines"] or clause.keys & _WISHES:
        return
    if idle := [term for term in terms if term.key in _IDLE]:
        yield Claim(("employment",), frozenset({"idle"}), idle, "opposite")
        return
    for claim in (*_job(clause, terms), *_employer(clause, terms)):
        yield claim
        yield Claim(("employment",), frozenset({"working"}), claim.terms, "opposite")


def _job(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    label = _keys(terms[: clause.label]) - clause.others
    jobs = [term for term in terms if term.key in _JOBS and term.role in ("", "as")]
    if label and label <= {"job", "work"}:
        jobs = _content(term for term in terms[clause.label :] if not term.role)
    elif clause.keys & {"work", "join", "job"}:
        jobs = jobs or _content(term for term in terms if term.role == "as" or _is_instrumental(term))
    elif label or not all(term.role or term in jobs or term.kind == "relative" or term.key in _RANKS for term in terms):
        return
    if jobs:
        yield Claim(("job", clause.conditions), _keys(jobs), jobs, "opposite")


def _is_instrumental(term: Term) -> bool:
    """The case of a trade in "работает курьером"."""
    return not term.role and term.kind == "word" and term.word.form.endswith(("ом", "ем", "цей", "кой"))


def _employer(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    label = _keys(terms[: clause.label]) - clause.others
    if label and label <= {"employer", "company"}:
        employers = _content(terms[clause.label :])
    elif clause.keys & {"work", "join", "job"} or (not label and terms[0].key in _JOBS):
        at = [term for term in terms if term.role in ("in", "to") or (not term.role and "join" in clause.keys)]
        employers = [term for term in at if _is_name(term) and term.kind != "place" and term.key not in WORDS["dating"]]
        if not employers and (kinds := [term for term in terms if term.key in _WORKPLACES and term.role != "from"]):
            yield Claim(("workplace", clause.conditions), _keys(kinds), kinds, "opposite")
    else:
        return
    if employers and not clause.keys & WORDS["tools"]:
        yield Claim(("employer", clause.conditions - WORDS["dating"]), _keys(employers), employers)


def _labelled(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    """A named attribute and its value: "favourite tea is sencha", "is on the Pro plan"."""
    if "event" in clause.marks and not clause.keys & {"switch", "born", "move"}:
        return
    label = terms[: clause.label]
    terms = [term for term in terms if term.role != "from" or term in label]
    if _keys(label) & _NAMED:
        values = [term for term in terms if term not in label and term.kind not in ("verb", "soft")]
        values = [term for term in values if term.key not in _keys(label) | _NEUTRAL]
    else:
        values = [term for term in terms if _is_figure(term) or term.key in WORDS["values"] or _is_name(term)]
        values = [term for term in values if term.key not in _NAMED]
    rest = [term for term in terms if term not in values]
    keys = _keys(rest)
    # "Has a son named Leo" leaves room for another son.
    if not values or (keys & _MANY and not keys & _CHOSEN) or (clause.others and "have" in keys):
        return
    topic = _keys(_content(rest)) | (keys & WORDS["telling"])
    if "born" in topic and any(term.kind == "number" for term in values):
        dated = any(term.key in MONTHS for term in values)
        topic = topic - {"born"} | {"birthday"} if dated else topic | {"year"}
    if "name" in topic and keys & _WISHES:
        topic |= {"prefer"}
    if not topic.isdisjoint(_NAMED | {"prefer"}):
        yield Claim(("labelled", topic), _keys(values), values)


def _is_figure(term: Term) -> bool:
    return term.kind in ("number", "code") or term.key in MONTHS


def _quantity(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    """The same words around another amount, time or date: "takes 10 mg", "has two children", "wakes at 7"."""
    changed = not clause.keys.isdisjoint({"switch", "move"})
    if "event" in clause.marks and not changed:
        return
    terms = [term for term in terms if not (changed and term.role == "from")]
    measured = not clause.keys.isdisjoint(_MEASURED)
    # Any other long number or code names one thing among many, so it belongs to the topic.
    values = [term for term in terms if _is_figure(term) and (measured or _is_amount(term))]
    if not values or (not measured and terms[0] is not values[0] and not any(map(_is_placed, values, repeat(clause)))):
        return
    rest = [term for term in terms if term not in values]
    topic = _keys(_content(rest)) - WORDS["clock"] - {"move"}
    if not topic and clause.keys & {"age", "year"}:
        topic = frozenset({"age"})
    elif not topic and "number" in clause.keys and len(values[0].key) == PHONE_DIGITS:
        topic = frozenset({"phone"})
    if topic or (clause.others and values[0].kind == "number"):
        yield Claim(("quantity", topic), frozenset(map(_on_the_clock, _keys(values))), values)


def _is_amount(term: Term) -> bool:
    return term.key in MONTHS or (term.kind == "number" and (len(term.key) < 3 or not term.key.isdigit()))


def _is_placed(term: Term, clause: Clause) -> bool:
    """Whether a number counts or dates something, unlike that of "likes channel 4"."""
    return bool(term.role or clause.label or term is not clause.terms[-1])


def _on_the_clock(key: str) -> str:
    """18:00 and 6 pm are one time."""
    hour, colon, minutes = key.partition(":")
    return f"{int(hour) - 12}{colon}{minutes}" if len(hour) == 2 and hour.isdecimal() and 12 < int(hour) < 24 else key


def _choices(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    changed = "switch" in clause.keys or "now" in clause.marks
    terms = [term for term in terms if not (term.role == "from" and "switch" in clause.keys)]
    picked = defaultdict(list)
    for term in terms:
        for choice, option in OPTIONS.get(term.key, ()):
            picked[choice].append((option, term))
    preferred = changed or "only" in clause.marks or "usual" in clause.marks or bool(clause.keys & _CHOSEN)
    for choice, options in picked.items():
        if (choice.preferred and not preferred) or ("event" in clause.marks and not (changed or choice.absolute)):
            continue
        words = [term for _option, term in options]
        rest = _keys(term for term in _content(terms) if term not in words) - choice.topic
        if choice.absolute and clause.keys & _WISHES:
            continue
        topic = (choice.name, None if choice.absolute else rest)
        yield Claim(topic, frozenset(option for option, _term in options), words, "opposite")
