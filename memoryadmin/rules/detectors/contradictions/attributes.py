"""Attributes that have one value at a time, such as a home or a shoe size, and statements that give two."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memoryadmin.rules.detectors.contradictions.vocabulary import OPTIONS, WORDS
from memoryadmin.rules.detectors.signals import Pair, Span
from memoryadmin.rules.detectors.terms import Clause, Term, same_name
from memoryadmin.rules.detectors.terms.lexicon import COUNTRY_OF

# Looking back no further on one topic keeps the time linear.
LOOK_BACK = 4
MAX_TERMS = 24

_HOMES, _JOBS, _WORKPLACES = WORDS["homes"], WORDS["jobs"], WORDS["workplaces"]
_NAMED, _MEASURED, _MANY = WORDS["named"], WORDS["measured"], WORDS["many"]
_CHOSEN, _NEUTRAL = WORDS["chosen"], WORDS["neutral"]
_WORK = _JOBS | {"work", "join", "employer", "job", "company"}
_HEADS = _NAMED | _MEASURED


class Claim(NamedTuple):
    # Claims are compared only when their topics are equal.
    topic: tuple[object, ...]
    values: frozenset[str]
    terms: list[Term]
    reason: str = "other_value"
    # What narrows the topic. One claim's must be among the other's.
    details: frozenset[str] = frozenset()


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
    if len(terms) < len(clause.terms):
        yield from _ranking(clause, terms)
    if not keys.isdisjoint(_HOMES):
        yield from _home(clause, terms)
    if not keys.isdisjoint(_WORK):
        yield from _work(clause, terms)
    if not keys.isdisjoint(_HEADS):
        yield from _labelled(clause, terms)
    if not OPTIONS.keys().isdisjoint(keys):
        yield from _choices(clause, terms)


def _clash(one: Claim, other: Claim) -> bool:
    if not (one.details <= other.details or other.details <= one.details):
        return False
    if one.topic[0] == "home":
        return _other_place(one.values, other.values)
    if one.reason == "opposite":
        return one.values.isdisjoint(other.values)
    return not _covers(one.values, other.values) and not _covers(other.values, one.values)


def _covers(values: frozenset[str], others: frozenset[str]) -> bool:
    return all(any(same_name(value, other) for value in values) for other in others - values)


def _other_place(one: frozenset[str], other: frozenset[str]) -> bool:
    countries = [{COUNTRY_OF[key] for key in keys if key in COUNTRY_OF} for keys in (one, other)]
    if all(countries) and countries[0].isdisjoint(countries[1]):
        return True
    towns = [keys - known for keys, known in zip((one, other), countries, strict=True)]
    return all(towns) and not any(same_name(a, b) for a in towns[0] for b in towns[1])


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
    verb = next((term for term in terms if term.key in ("live", "move")), None)
    if verb:
        before = _content(terms[: terms.index(verb)])
        if clause.keys & {"want", "like", "prefer"} or any(term.kind != "place" and not term.role for term in before):
            return
        places = [term for term in terms if _is_name(term) and term.role not in ("from", "with", "by")]
        places = [term for term in places if term.role or term.kind == "place" or clause.label]
    elif clause.label and _keys(terms[: clause.label]) <= _HOMES | clause.others:
        places = _content(terms[clause.label :])
    else:
        return
    if clause.keys & WORDS["within_town"]:
        places = [term for term in places if term.kind == "place"]
    if places:
        yield Claim(("home", clause.conditions), _keys(places), places)


def _work(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    if clause.keys & WORDS["sidelines"]:
        return
    label, value = _keys(terms[: clause.label]) - clause.others, terms[clause.label :]
    jobs = [term for term in terms if term.key in _JOBS and term.role in ("", "as")]
    works = bool(clause.keys & {"work", "join", "job"})
    if label and label <= {"job", "work"}:
        jobs = _content(term for term in value if not term.role)
    elif works:
        jobs = jobs or _content(term for term in terms if term.role == "as")
    elif label or any(not term.role and term.kind in ("verb", "action", "noun") and term not in jobs for term in terms):
        jobs = []
    if jobs:
        yield Claim(("job", clause.conditions), _keys(jobs), jobs, "opposite")
    if label and label <= {"employer", "company"}:
        employers = _content(value)
    elif works or jobs:
        employers = [term for term in terms if term.role in ("in", "to") or "join" in clause.keys]
        kinds = [term for term in employers if term.key in _WORKPLACES]
        employers = [term for term in employers if _is_name(term) and term.kind != "place"]
        if kinds and not employers:
            yield Claim(("workplace", clause.conditions), _keys(kinds), kinds, "opposite")
    else:
        return
    if employers and not clause.keys & WORDS["tools"]:
        yield Claim(("employer", clause.conditions), _keys(employers), employers)


def _labelled(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    """ "Shoe size is 42", "Favourite tea: sencha", "Has two children", "Is on the Pro plan"."""
    terms = [term for term in terms if term.role != "from"]
    heads = [term for term in terms if term.key in _HEADS]
    if not heads or ("event" in clause.marks and not clause.keys & {"switch", "born", "move"}):
        return
    label = terms[: clause.label]
    if any(term in label for term in heads) and _keys(label) & _NAMED:
        values = [term for term in _content(terms[clause.label :]) if term.key not in _keys(label)]
    else:
        values = [term for term in terms if term.kind in ("number", "code") or term.key in WORDS["values"]]
        if _keys(heads) & _NAMED:
            values += [term for term in terms if _is_name(term) and term not in heads and term not in values]
    rest = _keys(term for term in terms if term not in values and term.kind != "relative")
    if not values or (rest & _MANY and not rest & _CHOSEN):
        return
    topic = _keys(term for term in _content(terms) if term not in values) | (rest & WORDS["telling"])
    if "born" in topic and any(term.kind == "number" for term in values):
        topic = topic - {"born"} | {"birthday"}
    elif rest & {"age", "year"} and not topic - {"age"}:
        topic = frozenset({"age"})
    yield Claim(("labelled", topic), _keys(values), values)


def _choices(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    picked = defaultdict(list)
    for term in terms:
        for choice, option in OPTIONS.get(term.key, ()) if term.role != "from" else ():
            picked[choice].append((option, term))
    changed = "switch" in clause.keys or "now" in clause.marks
    preferred = changed or "only" in clause.marks or bool(clause.keys & _CHOSEN)
    for choice, options in picked.items():
        if (choice.preferred and not preferred) or ("event" in clause.marks and not (changed or choice.absolute)):
            continue
        words = [term for _option, term in options]
        rest = _keys(term for term in _content(terms) if term not in words and term.role != "from") - choice.topic
        topic = (choice.name, clause.conditions - _keys(words), None if choice.absolute else rest)
        yield Claim(topic, frozenset(option for option, _term in options), words, "opposite")
