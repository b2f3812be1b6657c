"""Whether two statements are one fact."""

from collections.abc import Iterator, Set
from itertools import pairwise

from memoryadmin.rules.detectors import contradictions
from memoryadmin.rules.detectors.duplicates.gist import Gist
from memoryadmin.rules.detectors.signals import Statement
from memoryadmin.rules.detectors.terms import FIRST_NAMES, Term, is_typo, read, same_name, same_root

# With this many words in common, one more on one side is wording rather than news.
MIN_SHARED_WORDS = 3

# Light verbs that can stand for one another.
_ALIKE = (
    {"like", "prefer", "favourite"},
    {"prefer", "want", "ask", "need", "receive"},
    {"prefer", "take", "drink", "eat", "use", "wear"},
    {"prefer", "take", "buy"},
    {"have", "owns", "use", "wear"},
    {"have", "owns", "drive"},
    {"have", "receive"},
)
# Actions that go without saying beside these words, or beside no verb at all: "works as a nurse", "is a nurse".
_IMPLIED = {
    "live": {"city", "address"},
    "work": {"company"},
    "speak": {"language"},
    "send": {"receive", "prefer"},
    **{action: set[str]() for action in ("visit", "read", "watch", "listen")},
    "when": set[str](),
}
# Either may be left out, but "favourite colour is orange" is not "favourite food is orange".
_TELLING = frozenset(
    {"colour", "food", "city", "name", "brand", "address", "number", "date", "time", "language", "music"}
)
_WISHES = frozenset({"want", "ask", "need"})


def _comparable(one: Statement, other: Statement) -> bool:
    """Equal values of different fields are different facts."""
    if not (one.field and other.field) or one.field == other.field:
        return True
    names = [{term.key for term in read(Statement("", statement.field)).terms} for statement in (one, other)]
    return bool(names[0]) and names[0] == names[1]


def is_reworded(one: Gist, other: Gist) -> bool:
    if len(one.words ^ other.words) > 6 or not (one.words or one.verbs) or not (other.words or other.verbs):
        return False
    if not _comparable(one.statement, other.statement):
        return False
    if not (one.words and other.words) and one.verbs != other.verbs:
        return False
    left, right = _unmatched(one, other)
    if not (_adds_nothing(one, left, right) and _adds_nothing(other, right, left)):
        return False
    if any(term.key in _TELLING for term in left) and any(term.key in _TELLING for term in right):
        return False
    verbs = [{term.key for term in terms if term.kind == "verb"} for terms in (left, right)]
    return _verbs_agree(verbs[0], verbs[1], one.verbs & other.verbs, denied=bool(one.denied)) and _same_roles(
        one, other
    )


def _adds_nothing(gist: Gist, own: list[Term], others: list[Term]) -> bool:
    """Whether the terms that only this wording has leave the fact as it is."""
    added = [term for term in own if term.key in gist.words]
    if len(added) != 1:
        return not added
    term = added[0]
    if term.key in _IMPLIED and {other.key for other in others} - _WISHES <= _IMPLIED[term.key]:
        return True
    if _is_subject(term, gist):
        return len(gist.words) + len(gist.verbs) > 1 and all(other.kind in ("verb", "soft") for other in others)
    if any(other.kind != "soft" for other in others):
        return False
    # One plain word more in a long sentence, but not under a denial, where it would narrow what is denied.
    plain = term.kind in ("word", "action") and not term.word.capital and term.role not in ("over", "without")
    infinitive = term.word.form.endswith(("ать", "ять", "ить")) and bool(gist.verbs & _WISHES)
    return plain and not gist.denied and len(gist.words) + infinitive > MIN_SHARED_WORDS


def _is_subject(term: Term, gist: Gist) -> bool:
    """Whether it may stand for the person: "Student", an unlisted name before a verb, or a first name mid-sentence."""
    terms = gist.reading.terms
    if len(terms) == 1 or term.role or gist.reading.name or "name" in gist.optional:
        return False
    if term is not terms[0]:
        nominative = not term.word.form.isascii() and not term.word.form.endswith(("у", "ю", "е", "и", "ы", "ой"))
        alone = all(other.kind != "relative" for other in terms)
        return term.word.capital and term.word.stem in FIRST_NAMES and nominative and alone
    before_verb = terms[1].kind in ("verb", "action") or gist.reading.clauses[0].label == 1
    object_like = term.word.form.endswith(("у", "ю", "ы", "и", "s", "ing", "ly"))
    return term.key == "student" or (term.kind == "word" and term.word.capital and before_verb and not object_like)


def _unmatched(one: Gist, other: Gist) -> tuple[list[Term], list[Term]]:
    """The terms of each that the other has in no spelling."""
    left, right = _lacking(one, other), _lacking(other, one)
    if len(left) + len(right) <= 12:
        for term in left[:]:
            if twin := next((candidate for candidate in right if _misspelt(term, candidate)), None):
                left.remove(term)
                right.remove(twin)
        _drop_split_words(left, right)
        _drop_split_words(right, left)
    return left, right


def _drop_split_words(own: list[Term], others: list[Term]) -> None:
    """Matches "wheel chair" with "wheelchair"."""
    for first, second in pairwise(own[:]):
        whole = first.word.form + second.word.form
        twin = next((term for term in others if term.word.form == whole or is_typo(term.word.form, whole)), None)
        if twin and first in own:
            others.remove(twin)
            own.remove(first)
            own.remove(second)


def _lacking(one: Gist, other: Gist) -> list[Term]:
    known = other.words | other.verbs | other.optional | other.reading.name
    return list({term.key: term for term in one.reading.terms if term.key not in known}.values())


def _misspelt(one: Term, other: Term) -> bool:
    if "word" not in (one.kind, other.kind):
        return False
    if one.word.form.isascii() != other.word.form.isascii():
        return one.kind == other.kind and same_name(one.word.stem, other.word.stem)
    if one.kind == other.kind and one.word.capital and other.word.capital and one.start and other.start:
        # Ivanov and Ivanova, Marina and Karina: only swapped letters make a typo in a name.
        return sorted(one.word.form) == sorted(other.word.form) and is_typo(one.word.form, other.word.form)
    stems = one.word.stem, other.word.stem
    inflected_typo = min(map(len, stems)) >= 6 and is_typo(*stems)
    return inflected_typo or is_typo(one.word.form, other.word.form) or same_root(*stems)


def _verbs_agree(left: Set[str], right: Set[str], shared: frozenset[str], *, denied: bool) -> bool:
    if left and right:
        return any(left & group and right & group for group in _ALIKE)
    # Wanting a thing is not having it, but "wants no onions" is "no onions".
    return "want" not in left | right or bool(shared & (_WISHES | {"prefer"})) or denied


def _same_roles(one: Gist, other: Gist) -> bool:
    """Whether the same words are about the same person, and play the same parts."""
    names = one.reading.name, other.reading.name
    if all(names) and not (names[0] <= names[1] or names[1] <= names[0]):
        return False
    # "Mark owes her" is not "owes Mark".
    if any(key.isascii() and key in FIRST_NAMES for key in (names[0] & other.words) | (names[1] & one.words)):
        return "name" in one.optional | other.optional
    shared = one.words & other.words
    denied = one.denied & shared, other.denied & shared
    if not (denied[0] <= denied[1] or denied[1] <= denied[0]):
        return False
    roles = {term.key: term.role for term in one.reading.terms}
    for term in other.reading.terms:
        if term.key in shared and {term.role, roles[term.key]} == {"from", "to"} and len(shared) > 1:
            return False
    rejected = [{t.key for t in gist.reading.terms if t.role == "over"} & shared for gist in (one, other)]
    if all(rejected):
        return rejected[0] == rejected[1]
    return not any(_swaps(one, other, shared))


def _swaps(one: Gist, other: Gist, shared: frozenset[str]) -> Iterator[bool]:
    """Two words that changed places while all else stood still: "tea at home, coffee at work" and its reverse."""
    rows = [[term for term in gist.reading.terms if term.key in shared] for gist in (one, other)]
    moved = [(index, a, b) for index, (a, b) in enumerate(zip(*rows, strict=False)) if a.key != b.key]
    if len(moved) == 2 and len(rows[0]) == len(rows[1]):
        (first, a, b), (second, c, d) = moved
        yield a.role == b.role != c.role == d.role and a.kind == c.kind
        yield second - first > 1 and len(rows[0]) > 3 and a.kind == c.kind and a.role == b.role and c.role == d.role
        yield "prefer" in one.verbs & other.verbs and a.word.form != d.word.form and b.word.form != c.word.form


def may_agree(one: Gist, other: Gist) -> bool:
    """The objections to a pair that embeddings call close. They are blind to just these differences."""
    if one.frame != other.frame or not _same_roles(one, other) or not _comparable(one.statement, other.statement):
        return False
    if contradictions.find([one.statement, other.statement]):
        return False
    left, right = _unmatched(one, other)
    if any(term.kind in ("place", "condition") or (term.word.capital and term.start) for term in left + right):
        return False
    openings = [
        gist.reading.name or any(_is_subject(t, gist) for t in own) for gist, own in ((one, left), (other, right))
    ]
    if all(openings) and not (one.reading.name and other.reading.name):
        return False
    verbs = one.verbs - other.verbs, other.verbs - one.verbs
    if one.words == other.words and not _verbs_agree(*verbs, one.verbs & other.verbs, denied=bool(one.denied)):
        return False
    left, right = [term for term in left if term.key in one.words], [term for term in right if term.key in other.words]
    fewer, more = sorted((left, right), key=len)
    if not fewer:
        # A word on one side only is wording, unless it is a noun or narrows a denial.
        return not more or (len(more) <= 2 and not one.denied and all(term.kind != "noun" for term in more))
    # One value against another in the same sentence.
    same_sentence = len(more) == 1 or bool(one.words & other.words or one.verbs & other.verbs)
    return not (len(fewer) == 1 and same_sentence) and len(more) - len(fewer) <= 2
