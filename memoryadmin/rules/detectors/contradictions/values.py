"""Attributes that a statement names along with their value: "favourite tea is sencha", "takes 10 mg", "wakes at 7"."""

from collections.abc import Iterator

from memoryadmin.rules.detectors.contradictions.claims import WISHES, Claim, Keys, content, is_name, keys
from memoryadmin.rules.detectors.contradictions.vocabulary import WORDS
from memoryadmin.rules.detectors.terms import MONTHS, Clause, Term
from memoryadmin.rules.search import PHONE_DIGITS

_NAMED, _MANY, _CHOSEN = WORDS["named"], WORDS["many"], WORDS["chosen"]
_LISTED_VALUES = WORDS["plans"] | WORDS["values"]
_CHANGES = frozenset({"switch", "move"})
_CUES = _NAMED | _CHOSEN | _CHANGES | {"street"}
# Beside any other action, a name is what the action is about: "studies the German language".
_STATING = _CHANGES | {"born", "live", "pay", "subscribe", "send"}
_SIBLINGS = frozenset({"sister", "brother"})
_MONTHS = frozenset(MONTHS)


def claims(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    changed = not clause.keys.isdisjoint(_CHANGES)
    if "event" in clause.marks and not changed and "born" not in clause.keys:
        return
    if changed:
        terms = [term for term in terms if term.role != "from"]
    if not clause.keys.isdisjoint(_CUES):
        yield from _named(clause, terms)
    if clause.keys.isdisjoint(_MANY) or not clause.keys.isdisjoint(_CHOSEN):
        if any(map(_is_figure, terms)):
            yield from _quantity(clause, terms)
        elif names := [term for term in terms if term.word.capital and term.start and term.kind == "word"]:
            yield from _replaced_name(clause, terms, names)


def _is_figure(term: Term) -> bool:
    return term.kind in ("number", "code") or term.key in _MONTHS


def _is_specific(term: Term) -> bool:
    """Whether it can be a value at all, unlike the last word of "the plan is expensive"."""
    return _is_figure(term) or is_name(term) or term.key in _LISTED_VALUES


def _named(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    values = _values(clause, terms)
    rest = [term for term in terms if term not in values]
    # "Has a son named Leo" leaves room for another son.
    one_of_several = clause.others and ("have" in clause.keys or clause.others & WORDS["several"] - _SIBLINGS)
    if values and not one_of_several and (topic := _topic(clause, rest, values)):
        yield Claim(("named", topic), keys(values), values)


def _values(clause: Clause, terms: list[Term]) -> list[Term]:
    label = [term for term in terms if term in clause.terms[: clause.label]]
    after = [term for term in terms if term not in label]
    if keys(label) & (_NAMED | _CHOSEN):
        values = [term for term in after if term.kind not in ("verb", "soft") and term.key not in keys(label)]
        values = [term for term in values if term.key not in WORDS["address_words"]] or values
        certain = "dash" in clause.marks or keys(label) & _CHOSEN
        return values if certain or any(_is_specific(term) or term.kind == "relative" for term in values) else []
    if label and after and after[0].key == "favourite":
        return content(label)
    if len(terms) > 2 and terms[0].key == "favourite" and terms[1].kind == "soft":
        return content(terms[2:])
    if terms and not label and _ends_in_value(terms):
        return terms[-1:]
    if "like" in clause.keys or any(term.kind == "action" and term.key not in _STATING for term in terms):
        return []
    return [
        term
        for term in terms
        if (_is_specific(term) and term.key not in _NAMED and term.key != "street")
        or (term.kind == "relative" and "emergency" in clause.keys)
    ]


def _ends_in_value(terms: list[Term]) -> bool:
    """Russian does without "is": "родной язык татарский"."""
    *attribute, last = terms
    adjective = last.kind == "word" and not last.role and last.word.form.endswith(("ский", "ская", "ское"))
    return adjective and bool(keys(attribute) & _NAMED) and all(term.kind in ("noun", "soft") for term in attribute)


def _topic(clause: Clause, rest: list[Term], values: list[Term]) -> Keys:
    said = keys(rest)
    if said & _MANY and not said & _CHOSEN:
        return frozenset()
    topic = keys(content(rest)) | (said & WORDS["telling"])
    if "street" in clause.keys:
        return topic - WORDS["address_words"] | {"address"}
    if not topic and "switch" in said and keys(values) & WORDS["plans"]:
        return frozenset({"plan"})
    if "born" in topic and any(map(_is_figure, values)):
        return topic - {"born"} | {"birthday" if keys(values) & _MONTHS else "year"}
    if "name" in topic and said & WISHES:
        # What a person likes to be called is not their name.
        return topic | {"favourite"}
    if topic & _NAMED:
        return topic
    chosen = "favourite" in said or ("prefer" in said and clause.label)
    return topic | {"favourite"} if topic and chosen else frozenset()


def _replaced_name(clause: Clause, terms: list[Term], names: list[Term]) -> Iterator[Claim]:
    """Two names in the same sentence may both be right, unless the later one says "now": "now banks with Chase"."""
    rest = keys(content(term for term in terms if term not in names))
    if rest and rest.isdisjoint(WORDS["homes"] | {"work"}):
        now = "now" in clause.marks and clause.marks["now"].word.form in ("now", "теперь")
        yield Claim(("replaced", rest), keys(names), names, replaces=now or "switch" in clause.keys)


def _quantity(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    """The same words around another amount, time or date."""
    measured = not clause.keys.isdisjoint(WORDS["measured"])
    # Any other long number or code names one thing among many, so it belongs to the topic.
    stated = terms[clause.label :] if clause.label else []
    singled_out = measured or not clause.keys.isdisjoint(_CHOSEN | _CHANGES)
    values = [term for term in terms if _is_figure(term) and (singled_out or term in stated or _is_amount(term))]
    if not values or (clause.others and {"have", "year"} <= clause.keys):
        return
    # A bare number at the end names something, as in "likes channel 4".
    if not (singled_out or clause.label or values[0].role or values[0] is not terms[-1] or len(terms) == 1):
        return
    topic = keys(content(term for term in terms if term not in values)) - WORDS["units"] - _CHANGES
    if not topic and values[0].kind == "number":
        if len(values[0].key) == PHONE_DIGITS:
            topic = frozenset({"phone"})
        elif clause.others and ("have" in clause.keys or terms[0] is values[0] or not clause.label):
            topic = frozenset({"age" if clause.keys & {"age", "year"} else "count"})
        elif len(values) == 1 and clause.keys - keys(values) - clause.others <= {"age", "year"}:
            topic = frozenset({"age"})
    if topic:
        # "For 8 hours" is no other time than "at 9".
        lasting = values[0].role == "to" and clause.keys.isdisjoint(_CHANGES) and not measured
        yield Claim(("quantity", topic, lasting), frozenset(map(_on_the_clock, values)), values)


def _is_amount(term: Term) -> bool:
    return term.key in _MONTHS or (term.kind == "number" and (len(term.key) < 3 or not term.key.isdigit()))


def _on_the_clock(term: Term) -> str:
    """18:00 and 6 pm are one time."""
    hour, colon, minutes = term.key.partition(":")
    afternoon = ":" in term.word.form and len(hour) == 2 and hour.isdecimal() and int(hour) > 12
    return f"{int(hour) - 12}{colon}{minutes}" if afternoon else term.key
