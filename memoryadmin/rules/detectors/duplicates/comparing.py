"""Whether two statements are one fact."""

import re

from memoryadmin.rules.detectors import contradictions
from memoryadmin.rules.detectors.contradictions.vocabulary import TRADES
from memoryadmin.rules.detectors.duplicates.gist import Gist, is_name
from memoryadmin.rules.detectors.duplicates.matching import too_far, unmatched
from memoryadmin.rules.detectors.duplicates.roles import same_roles
from memoryadmin.rules.detectors.duplicates.vocabulary import (
    GETTING,
    GIVING,
    IMPLIED,
    SUPPORTING,
    TELLING,
)
from memoryadmin.rules.detectors.signals import Statement
from memoryadmin.rules.detectors.terms import FIRST_NAMES, Term, read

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
    {"use", "drive"},
    {"have", "receive", "take"},
)
# Actions that go without saying beside no verb at all: "works as a nurse", "is a nurse".
_PLAIN_ACTIONS = frozenset({"live", "work", "speak", "send", "read", "watch", "listen", "play"})
_CONSUMING = frozenset({"read", "watch", "listen"})
_DISTINCT_ACTIONS = _PLAIN_ACTIONS - {"send"} | {"visit", "study", "make", "write"}
# Either may be left out, but "favourite colour is orange" is not "favourite food is orange".
_TOPICS = frozenset(
    {"colour", "food", "city", "name", "brand", "address", "number", "date", "time", "language", "music"}
)
_WISHES = frozenset({"want", "ask", "need"})
# Light verbs that say no more than "is" does.
_NEUTRAL = frozenset({"have", "use", "take", "receive"})
_EXCHANGED = frozenset({"money", "family", "lesson", "course", "gift", "parcel", "help"})
_PERIODS = frozenset({"daily", "weekly", "monthly", "annual"})
_DOING = frozenset({"make", "give", "leave"})
_VERB_ENDING = re.compile(r"...(?:ed|[аеяу]ет|[иую]т|[аяи]ть|[аияе]л[аи]?|[аеи]н[аоы]?|ся|сь)$")


def _comparable(one: Statement, other: Statement) -> bool:
    """Equal values of different fields are different facts."""
    if not (one.field and other.field) or one.field == other.field:
        return True
    names = [{term.key for term in read(Statement("", statement.field)).terms} for statement in (one, other)]
    return bool(names[0]) and names[0] == names[1]


def is_reworded(one: Gist, other: Gist) -> bool:
    if len(one.words ^ other.words) > 7 or too_far(one, other) or too_far(other, one):
        return False
    if not (one.reading.terms and other.reading.terms and _comparable(one.statement, other.statement)):
        return False
    left, right = unmatched(one, other)
    if not (_adds_nothing(one, left, other, right) and _adds_nothing(other, right, one, left)):
        return False
    own = {term.key for term in left}, {term.key for term in right}
    # With no weighty word in common, the light ones are all that is said.
    if one.words <= own[0] and other.words <= own[1]:
        bare = not (one.words or other.words) and all(term.kind == "verb" for term in left + right)
        if not bare or not (one.optional or one.verbs == other.verbs):
            return False
    if _acts_differ(left, right) or (own[0] & _TOPICS and own[1] & _TOPICS):
        return False
    return _predicates_agree(one, own[0], other, own[1]) and same_roles(one, other)


def _acts_differ(left: list[Term], right: list[Term]) -> bool:
    """Playing tennis and watching it each go without saying, but neither is the other."""
    one, other = ({term.key for term in terms if term.kind == "action"} for terms in (left, right))
    return bool(one & _DISTINCT_ACTIONS and other & _DISTINCT_ACTIONS)


def _news(gist: Gist, own: list[Term], other: Gist) -> list[Term]:
    """The terms that only this wording has, less those that go without saying."""
    return [term for term in own if term.key in gist.words and other.keys.isdisjoint(IMPLIED.get(term.key, ()))]


def _adds_nothing(gist: Gist, own: list[Term], other: Gist, others: list[Term]) -> bool:
    """Whether the terms that only this wording has leave the fact as it is."""
    added = _news(gist, own, other)
    if len(added) != 1:
        return not added
    term = added[0]
    if _news(other, others, gist):
        return False
    if _is_predicate(term, gist) and any(each.key in _DISTINCT_ACTIONS - {"work"} for each in others):
        return False
    if _is_subject(term, gist):
        return len(gist.words) + len(gist.verbs) > 1
    verbs = {each.key for each in others if each.kind == "verb"}
    if term.key in _PLAIN_ACTIONS and not (verbs - _WISHES if term.key == "send" else verbs):
        # Listening to a podcast goes without saying, but not beside hosting one.
        return term.key not in _CONSUMING or all(each.key not in SUPPORTING - {"practise"} for each in others)
    if term.key in TELLING or term.key == "near" or term.role in ("over", "without") or not verbs <= _NEUTRAL:
        return False
    shared = len(gist.words) - sum(each.key in gist.words for each in own)
    if _is_predicate(term, gist) and shared >= MIN_SHARED_WORDS - 1:
        # The only verb of its sentence, which the other wording does without: "the router sits in the basement".
        return shared >= MIN_SHARED_WORDS or not any(each.kind == "action" for each in other.reading.terms)
    # One plain word more in a long sentence, but not under a denial, where it would narrow what is denied.
    plain = (
        term.kind in ("word", "action") and not term.word.capital and _TOPICS.isdisjoint(each.key for each in others)
    )
    return plain and not gist.denied and shared >= MIN_SHARED_WORDS


def _is_predicate(term: Term, gist: Gist) -> bool:
    if term.kind != "word" or is_name(term):
        return term.kind == "action"
    opening = term is gist.reading.terms[0] and not gist.reading.clauses[0].label
    return bool(_VERB_ENDING.search(term.word.form)) or (opening and term.word.form.endswith(("s", "ing")))


def _predicates_agree(one: Gist, left: set[str], other: Gist, right: set[str]) -> bool:
    reversed_ = (left & GIVING and right & GETTING) or (left & GETTING and right & GIVING)
    if reversed_ and any(
        is_name(term) or term.kind == "relative" or term.key in _EXCHANGED for term in one.reading.terms
    ):
        return False
    if (_is_trade(one) and _meets(other)) or (_is_trade(other) and _meets(one)):
        return False
    if _inquires(one) != _inquires(other) and not (one.verbs and other.verbs):
        return False
    verbs = (one.verbs - other.verbs) & (left | {"want"}), (other.verbs - one.verbs) & (right | {"want"})
    if "should" in one.marks | other.marks and (verbs[0] | verbs[1]) & _WISHES:
        return True
    if all(verbs):
        return any(verbs[0] & group and verbs[1] & group for group in _ALIKE)
    extra, bare, supports = (verbs[0], other, right) if verbs[0] else (verbs[1], one, left)
    # To like a thing is not to make it, or to be able to do it.
    if "like" in extra and ("can" in bare.marks or supports & _DOING) and not bare.verbs:
        return False
    # Wanting a thing is not having it, but "wants no onions" is "no onions".
    wished = bare.verbs & (_WISHES | {"prefer"}) or bare.denied or "should" in bare.marks or "try" in supports
    return "want" not in extra or bool(wished)


def _is_trade(gist: Gist) -> bool:
    said = {term.key for term in gist.reading.terms if term.key in gist.words and term.role in ("", "as")}
    return not _meets(gist) and not said.isdisjoint(TRADES) and said - TRADES <= {"work", "job"}


def _meets(gist: Gist) -> bool:
    """Whether a trade in it would be someone else's: "sees a therapist", "needs a translator"."""
    return bool(gist.verbs or gist.optional & {"see", "visit"}) and "job" not in gist.words


def _inquires(gist: Gist) -> bool:
    """To ask about a thing is not to have it."""
    return "ask" in gist.verbs and any(term.role == "about" for term in gist.reading.terms)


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


def may_agree(one: Gist, other: Gist) -> bool:
    """The objections to a pair that embeddings call close. They are blind to just these differences."""
    if one.frame != other.frame or not same_roles(one, other) or not _comparable(one.statement, other.statement):
        return False
    if contradictions.find([one.statement, other.statement]):
        return False
    left, right = unmatched(one, other)
    if any(term.kind in ("place", "condition") or (term.word.capital and term.start) for term in left + right):
        return False
    openings = [
        gist.reading.name or any(_is_subject(t, gist) for t in own) for gist, own in ((one, left), (other, right))
    ]
    if all(openings) and not (one.reading.name and other.reading.name):
        return False
    own = {term.key for term in left}, {term.key for term in right}
    if _acts_differ(left, right) or (own[0] & _PERIODS and own[1] & _PERIODS):
        return False
    left, right = _news(one, left, other), _news(other, right, one)
    if not (left and right) and not _predicates_agree(one, own[0], other, own[1]):
        return False
    fewer, more = sorted((left, right), key=len)
    if not fewer:
        # A word on one side only is wording, unless it is a noun or narrows a denial.
        news = any(term.kind == "noun" or term.key in TELLING for term in more)
        # Nor is it if it takes the place of a topic or an action: "Korean food" and "Korean dramas".
        news = news or not (_TOPICS | _DISTINCT_ACTIONS).isdisjoint(own[1] if left else own[0])
        return not more or (len(more) <= 2 and not one.denied and not news)
    if len(more) == 1 and _is_predicate(left[0], one) and _is_predicate(right[0], other):
        # Two verbs around the same words are taken for synonyms, unless the vocabulary knows better.
        unlisted = "word" in (left[0].kind, right[0].kind) and TELLING.isdisjoint(own[0] | own[1])
        return unlisted and len(one.words & other.words) > 1
    # One value against another in the same sentence.
    same_sentence = len(more) == 1 or bool(one.words & other.words or one.verbs & other.verbs)
    return not (len(fewer) == 1 and same_sentence) and len(more) - len(fewer) <= 2
