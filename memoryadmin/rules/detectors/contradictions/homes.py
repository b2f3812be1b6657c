"""Where a person lives, and whether alone."""

from collections.abc import Iterator

from memoryadmin.rules.detectors.contradictions.claims import DATING, WISHES, Claim, Keys, content, is_name, keys
from memoryadmin.rules.detectors.contradictions.vocabulary import WORDS
from memoryadmin.rules.detectors.terms import PARENT_OF, REGIONS, Clause, Term, same_name

CUES = WORDS["homes"]
_BESIDE_HOME = WORDS["dwellings"] | WORDS["beside_home"] | DATING


def claims(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    if clause.keys & WISHES:
        return
    if clause.label and keys(terms[: clause.label]) - clause.others <= CUES | {"address"} and terms[0].key != "address":
        places = content(terms[clause.label :]) if "dash" in clause.marks else list(filter(is_name, terms))
    elif clause.keys & {"live", "move"} or ("rent" in clause.keys and clause.keys & WORDS["dwellings"]):
        # "The office moved to Leeds" is not about the person's home.
        if any(not term.role and _is_thing(term) for term in terms):
            return
        yield from _household(clause, terms)
        places = [term for term in terms if is_name(term) and term.role not in ("from", "with", "by")]
        places = [
            term for term in places if term.kind == "place" or (term.role in ("in", "to") and term.kind == "word")
        ]
    else:
        return
    if clause.keys & WORDS["within_town"]:
        places = [term for term in places if term.kind == "place"]
    if places := [term for term in places if term.key not in DATING and term.kind != "number"]:
        # When and why a person moved does not limit where they live, while "in summer" does limit "lives in".
        conditions = clause.conditions & WORDS["exceptions"] if "move" in clause.keys else clause.conditions
        yield Claim(("home", conditions), keys(places), places, _other_place)


def _is_thing(term: Term) -> bool:
    return term.kind in ("word", "noun") and not is_name(term) and term.key not in _BESIDE_HOME


def _household(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    if alone := [term for term in terms if term.key == "alone" or term.word.form in ("один", "одна")]:
        yield Claim(("household",), frozenset({"alone"}), alone, reason="opposite")
    elif company := [t for t in terms if t.role == "with" and t.kind == "relative" and t.key not in WORDS["pets"]]:
        yield Claim(("household",), frozenset({"together"}), company, reason="opposite")


def _other_place(one: Keys, other: Keys) -> bool:
    return not any(_may_overlap(a, b) for a in _narrowest(one) for b in _narrowest(other))


def _narrowest(places: Keys) -> Keys:
    return places - REGIONS or places - {wider for place in places for wider in _outwards(place)[1:]}


def _outwards(place: str) -> list[str]:
    """The place and all that it lies in."""
    return [place, *_outwards(PARENT_OF[place])] if place in PARENT_OF else []


def _may_overlap(one: str, other: str) -> bool:
    if one in PARENT_OF and other in PARENT_OF:
        return one in _outwards(other) or other in _outwards(one)
    return one in REGIONS or other in REGIONS or same_name(one, other)
