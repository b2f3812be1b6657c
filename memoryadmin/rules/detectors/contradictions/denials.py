"""A thing denied, given up or ruled out by a diet in one statement, and affirmed in another."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from memoryadmin.rules.detectors.contradictions.claims import DATING, Keys, keys, span
from memoryadmin.rules.detectors.contradictions.vocabulary import AFFIRMED_BY, BROADER, FORBIDS, WORDS
from memoryadmin.rules.detectors.signals import Pair
from memoryadmin.rules.detectors.terms import Clause, Term

# How many affirming clauses on either side of a denial are tried, which keeps the time linear.
NEAREST = 6
# A clause that says more than this beyond the denied words is about something else.
MAX_EXTRA_WORDS = 3

_CONSUMING, _FOODS = WORDS["consuming"], WORDS["foods"]
_EMPTY = WORDS["empty"] | {"switch"}
_REACTIONS = frozenset({"allergy", "intolerance"})
_HARMLESS = WORDS["imitations"] | _REACTIONS | {"gift"}
_CUES = _REACTIONS | set(FORBIDS) | {"black", "fear", "switch"}
_NARROWER = {
    general: {key for key in BROADER if general in BROADER[key]} for general in frozenset().union(*BROADER.values())
}


class Denial(NamedTuple):
    # A clause that has all these keys, and one of the verbs if it has any, affirms what is denied.
    keys: Keys
    verbs: Keys
    terms: list[Term]
    reason: str


def clashes(clauses: Sequence[tuple[int, Clause]]) -> Iterator[Pair]:
    denials = [(place, denial) for place, (_index, clause) in enumerate(clauses) for denial in _denials(clause)]
    if not denials:
        return
    telling = _at_issue({key for _place, denial in denials for key in denial.keys})
    affirmed = [{} if telling.isdisjoint(one.keys) or one.denies else _affirmed(one) for _index, one in clauses]
    affirming = defaultdict(list)
    for place, terms_by_key in enumerate(affirmed):
        for key in terms_by_key:
            affirming[key].append(place)
    for place, denial in denials:
        index, clause = clauses[place]
        wanted = sorted(denial.keys)
        places = min((affirming[key] for key in wanted), key=len)
        middle = bisect(places, place)
        for near in places[max(middle - NEAREST, 0) : middle + NEAREST]:
            other_index, other = clauses[near]
            if other_index != index and denial.keys <= affirmed[near].keys():
                terms = [affirmed[near][key] for key in wanted]
                if _goes_against(denial, clause, other, terms):
                    older, newer = sorted([(index, span(denial.terms)), (other_index, span(terms))])
                    yield Pair(older[0], newer[0], denial.reason, older[1], newer[1])


def _at_issue(denied: set[str]) -> set[str]:
    """A clause with none of these keys affirms nothing that is denied."""
    return denied.union(*[_NARROWER[key] for key in denied & _NARROWER.keys()])


def _essential(terms: list[Term]) -> list[Term]:
    return [term for term in terms if term.kind not in ("verb", "soft") and term.key not in _EMPTY]


def _verbs(clause: Clause) -> Keys:
    return keys(term for term in clause.terms if term.kind == "verb")


def _denials(clause: Clause) -> Iterator[Denial]:
    if clause.denies:
        yield from _negations(clause)
        return
    # "By courier, not by post" denies the post. To prefer one thing over another is to deny neither.
    rejected = [term for term in clause.terms if term.role == "over"]
    if rejected and (rejected := _essential(rejected)) and clause.keys.isdisjoint({"prefer", "like", "favourite"}):
        yield Denial(keys(rejected), frozenset(), rejected, "denied")
    for term in clause.terms:
        if term.role == "without":
            yield from _absence(clause, term, term.key)
        elif term.key in _CUES:
            yield from _implied(clause, term)


def _negations(clause: Clause) -> Iterator[Denial]:
    reason = "ended" if "ended" in clause.marks else "denied"
    mark = clause.marks.get("ended") or clause.marks["not"]
    terms = [term for term in _essential(clause.terms) if term.role != "over"]
    if reason == "ended":
        # When and why it ended is no part of what ended.
        terms = list(takewhile(lambda term: term.key not in WORDS["causes"], terms))
        terms = [term for term in terms if term.key not in DATING and not _is_count_or_year(term)]
        # To cancel an order is not to stop ordering.
        if not clause.keys & {"eat", "drink", "take", "use"} and keys(terms) <= WORDS["many"] | {"plan"} and terms:
            return
    terms = [term for term in terms if term.key not in WORDS["implied"]] or terms
    if any(term.role == "without" for term in terms):
        return
    if terms and keys(terms) <= WORDS["times"]:
        return
    verbs = _verbs(clause)
    if not terms:
        terms = [term for term in clause.terms if term.key in ("account", "member", "diet")][:1]
    affirmed_by = frozenset[str]().union(*(AFFIRMED_BY.get(verb, {verb}) for verb in verbs))
    if "and" in clause.marks and keys(terms) <= _FOODS:
        yield from (Denial(keys([term]), affirmed_by, [mark, term], reason) for term in terms)
    elif terms or verbs == {"drive"}:
        yield Denial(keys(terms) or verbs, affirmed_by, [mark, *(terms or clause.terms)], reason)
    elif verbs == {"drink"}:
        yield Denial(frozenset({"alcohol"}), affirmed_by, [mark, *clause.terms], reason)


def _is_count_or_year(term: Term) -> bool:
    return term.kind == "number" and (len(term.key) == 1 or (len(term.key) == 4 and term.key.startswith("20")))


def _absence(clause: Clause, term: Term, missing: str) -> Iterator[Denial]:
    """Tea without sugar denies sugar in tea. Being gluten-free denies gluten in anything."""
    hosts = keys(t for t in _essential(clause.terms) if t.role != "without" and t is not term) - WORDS["implied"]
    if not hosts and missing in _FOODS:
        # Going without something at one time of day is no diet.
        if clause.keys & WORDS["times"]:
            return
        yield Denial(frozenset({missing}), _CONSUMING, [term], "restriction")
    elif hosts or term.kind != "verb":
        yield Denial(hosts | {missing}, frozenset(), [term], "denied")


def _implied(clause: Clause, cue: Term) -> Iterator[Denial]:
    """What a clause denies without a "not"."""
    rest = [term for term in _essential(clause.terms) if term is not cue]
    if cue.key == "black" and "coffee" in clause.keys:
        yield from _absence(clause, cue, "milk")
    elif cue.key == "fear" and rest:
        yield Denial(keys(rest), frozenset({"like"}), [cue, *rest], "restriction")
    elif cue.key == "switch":
        left = [term for term in rest if term.role == "from"]
        if left and not any(term.kind in ("number", "place") for term in left):
            yield Denial(keys(left), frozenset(), left, "ended")
    elif cue.key in _REACTIONS:
        for allergen in (term for term in rest if term.kind != "relative"):
            yield Denial(keys([allergen]), _CONSUMING, [cue, allergen], "restriction")
    elif cue.key in FORBIDS and not clause.keys & {"like", "buy", "order", "cook", "want", "search"}:
        yield from (Denial(frozenset({key}), _CONSUMING, [cue], "restriction") for key in FORBIDS[cue.key])


def _affirmed(clause: Clause) -> dict[str, Term]:
    """The keys that a clause affirms, broader ones included: steak is meat, unless it is a vegan steak."""
    affirmed = {}
    imitation = not clause.keys.isdisjoint(WORDS["imitations"])
    for term in clause.terms:
        if term.role not in ("without", "over") and not (term.role == "from" and "switch" in clause.keys):
            affirmed[term.key] = term
            if term.key in BROADER and not imitation:
                for broader in BROADER[term.key]:
                    affirmed.setdefault(broader, term)
    for term in clause.terms:
        if term.role == "without":
            affirmed.pop(term.key, None)
    return affirmed


def _goes_against(denial: Denial, denying: Clause, clause: Clause, terms: list[Term]) -> bool:
    """Whether a clause that has the denied words uses them of the same person and in the same sense."""
    matched = keys(terms)
    if denying.others - denial.keys != clause.others - matched or _only_describes(terms, clause, denying):
        return False
    if clause.conditions & WORDS["exceptions"] - denying.keys:
        return False
    # Working with children is not having any.
    if "have" in denial.verbs and terms[0].kind == "relative" and terms[0].role and "live" not in clause.keys:
        return False
    verbs = _verbs(clause)
    habit = "usual" in clause.marks or bool(clause.conditions or clause.keys & WORDS["habitual"])
    if denial.reason == "restriction":
        harmless = clause.keys & _HARMLESS or any(t.role == "to" and t.kind != "condition" for t in clause.terms)
        return not harmless and bool(
            clause.keys & denial.verbs or (habit and "have" in verbs and "eat" in denial.verbs)
        )
    extra = [term for term in _essential(clause.terms) if term.key not in matched and term.kind != "condition"]
    # What happened once goes against "never" and against the same event denied, and nothing else.
    if "event" in clause.marks and "now" not in clause.marks and not _is_acquired(denial, clause):
        never = denial.terms[0].word.form in ("never", "никогда")
        return len(extra) <= MAX_EXTRA_WORDS if never else not extra and "event" in denying.marks
    if denial.terms[0].role == "over" and keys(extra) - denying.keys - {"commute"}:
        return False
    if denial.verbs and verbs and verbs.isdisjoint(denial.verbs) and not (habit and "eat" in denial.verbs):
        return False
    # A person can grow or sell what they do not like.
    if "like" in denying.keys and not verbs and not habit and extra and clause.terms[0] is extra[0]:
        return False
    # Not speaking a language goes well with reading it.
    if "speak" in denying.keys - clause.keys and clause.keys & {"read", "write", "study", "understand"}:
        return False
    # Wanting a thing goes well with not having it.
    longing = (clause.keys - denying.keys - denial.verbs) & WORDS["longing"]
    if longing and denying.denies and not (denial.reason == "ended" and denial.keys & WORDS["mailings"]):
        return False
    # One word in common, with no verb to tie it down, is often a coincidence.
    loose = len(matched) == 1 and not verbs and not habit and terms[0].kind not in ("action", "relative")
    return len(extra) <= (1 if loose and denial.reason == "denied" else MAX_EXTRA_WORDS)


def _is_acquired(denial: Denial, clause: Clause) -> bool:
    return "have" in denial.verbs and bool(clause.keys & WORDS["acquiring"])


def _only_describes(terms: list[Term], clause: Clause, denying: Clause) -> bool:
    """As "coffee" does in "coffee table"."""
    last = max(terms, key=lambda term: term.end)
    return last.word.form.isascii() and any(
        term.start == last.end + 1 and term.key in WORDS["compound_heads"] - denying.keys for term in clause.terms
    )
