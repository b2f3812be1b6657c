"""The same fact, saved again in the same or nearly the same words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain, pairwise

from memoryadmin.i18n import gettext as _
from memoryadmin.rules.detectors.signals import Pair, Statement
from memoryadmin.rules.detectors.terms import FIRST_NAMES, Reading, Term, is_typo, read, same_root

# A statement is compared with the first few that share one of its rarest words, which keeps the time linear.
RARE_WORDS = 3
BUCKET_SIZE = 8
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
    "visit": set[str](),
    "when": set[str](),
}
# Either may be left out, but "favourite colour is orange" is not "favourite food is orange".
_TELLING = frozenset(
    {"colour", "food", "city", "name", "brand", "address", "number", "date", "time", "language", "music"}
)
_WISHES = frozenset({"want", "ask", "need"})


@dataclass(slots=True)
class _Gist:
    """What must stay the same for two statements to be one fact."""

    reading: Reading
    words: frozenset[str]
    verbs: frozenset[str]
    # Words that one wording may have and another lack, such as `colour` in "favourite colour is red".
    optional: frozenset[str]
    # Numbers, relatives, tense and whether anything is denied: no difference in these is a small one.
    frame: tuple[frozenset[str], bool]
    denied: frozenset[str]


def find(statements: Sequence[Statement], similar: Iterable[tuple[int, int]] = ()) -> list[Pair]:
    """Each later copy against the oldest. `similar` are the pairs whose embeddings are very close."""
    gists = [_gist(read(statement)) for statement in statements]
    close = defaultdict(list)
    for one, other in similar:
        if one != other:
            close[max(one, other)].append(min(one, other))
    usage = Counter(chain.from_iterable(gist.words for gist in gists))
    first_with_text: dict[tuple[str, str], int] = {}
    buckets: dict[object, list[int]] = defaultdict(list)
    originals: dict[int, tuple[int, str]] = {}

    for index, (statement, gist) in enumerate(zip(statements, gists, strict=True)):
        text = " ".join(statement.text.casefold().split()).rstrip(".!")
        if not text:
            continue
        blocks = _blocks(gist, usage)
        twin = first_with_text.setdefault((statement.field.casefold(), text), index)
        if twin != index:
            originals[index] = originals.get(twin, (twin, "same_text"))
            continue
        for older in sorted({older for block in blocks for older in buckets.get(block, ())}):
            if _comparable(statements[older], statement) and _reworded(gists[older], gist):
                originals[index] = (older, "reworded")
                break
        else:
            for older in sorted(close.get(index, ())):
                original = originals.get(older, (older, ""))[0]
                if all(
                    _comparable(statements[one], statement) and _may_agree(gists[one], gist)
                    for one in (older, original)
                ):
                    originals[index] = (original, "close_meaning")
                    break
            else:
                for block in blocks:
                    if len(buckets[block]) < BUCKET_SIZE:
                        buckets[block].append(index)
    return [
        Pair(older, newer, reason, (0, len(statements[older].text)), (0, len(statements[newer].text)))
        for newer, (older, reason) in originals.items()
    ]


def explain(reason: str) -> str:
    return {
        "same_text": _("The same text is saved twice."),
        "reworded": _("Both entries say the same thing in slightly different words."),
        "close_meaning": _("The agent's own search finds these two entries almost identical in meaning."),
    }[reason]


def _gist(reading: Reading) -> _Gist:
    words, verbs, optional, fixed, denied = set(), set(), set(), set(), set()
    for clause in reading.clauses:
        denies = clause.denies
        for term in clause.terms:
            if denies != (term.role == "without"):
                denied.add(term.key)
            if term.kind == "verb":
                verbs.add(term.key)
            elif term.kind == "soft" or term.key == "1":
                optional.add(term.key)
            else:
                words.add(term.key)
                if term.kind in ("number", "code", "relative"):
                    fixed.add(term.key)
        if clause.marks:
            fixed.update(clause.marks.keys() & {"past", "unsure"})
    frame = (frozenset(fixed), bool(denied))
    return _Gist(reading, frozenset(words), frozenset(verbs), frozenset(optional), frame, frozenset(denied))


def _blocks(gist: _Gist, usage: Counter[str]) -> list[object]:
    shared = sorted([(usage[word], word) for word in gist.words if usage[word] > 1])
    blocks: list[object] = [(gist.frame, word) for _count, word in shared[:RARE_WORDS]]
    if len(shared) == len(gist.words):
        blocks.append((gist.frame, gist.words))
    if len(gist.words) <= 2:
        # The only word that counts may be the misspelt one.
        blocks += [(gist.frame, term.word.form[:2]) for term in gist.reading.terms if term.key in gist.words]
    return blocks


def _comparable(one: Statement, other: Statement) -> bool:
    """Equal values of different fields are different facts."""
    if not (one.field and other.field) or one.field == other.field:
        return True
    names = [{term.key for term in read(Statement("", statement.field)).terms} for statement in (one, other)]
    return bool(names[0]) and names[0] == names[1]


def _reworded(one: _Gist, other: _Gist) -> bool:
    if len(one.words ^ other.words) > 6 or not (one.words or one.verbs) or not (other.words or other.verbs):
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


def _adds_nothing(gist: _Gist, own: list[Term], others: list[Term]) -> bool:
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
    return plain and not gist.denied and len(gist.words) > MIN_SHARED_WORDS


def _is_subject(term: Term, gist: _Gist) -> bool:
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


def _unmatched(one: _Gist, other: _Gist) -> tuple[list[Term], list[Term]]:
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
        twin = next((term for term in others if term.word.form == whole), None)
        if twin and first in own:
            others.remove(twin)
            own.remove(first)
            own.remove(second)


def _lacking(one: _Gist, other: _Gist) -> list[Term]:
    known = other.words | other.verbs | other.optional | other.reading.name
    return list({term.key: term for term in one.reading.terms if term.key not in known}.values())


def _misspelt(one: Term, other: Term) -> bool:
    if "word" not in (one.kind, other.kind):
        return False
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


def _same_roles(one: _Gist, other: _Gist) -> bool:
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


def _swaps(one: _Gist, other: _Gist, shared: frozenset[str]) -> Iterator[bool]:
    """Two words that changed places while all else stood still: "tea at home, coffee at work" and its reverse."""
    rows = [[term for term in gist.reading.terms if term.key in shared] for gist in (one, other)]
    moved = [(index, a, b) for index, (a, b) in enumerate(zip(*rows, strict=False)) if a.key != b.key]
    if len(moved) == 2 and len(rows[0]) == len(rows[1]):
        (first, a, b), (second, c, d) = moved
        yield a.role == b.role != c.role == d.role and a.kind == c.kind
        yield second - first > 1 and len(rows[0]) > 3 and a.kind == c.kind and a.role == b.role and c.role == d.role
        yield "prefer" in one.verbs & other.verbs and a.word.form != d.word.form and b.word.form != c.word.form


def _may_agree(one: _Gist, other: _Gist) -> bool:
    """The objections to a pair that embeddings call close. They are blind to just these differences."""
    if one.frame != other.frame or not _same_roles(one, other):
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
    return not (len(left) == len(right) == 1) and abs(len(left) - len(right)) <= 2
