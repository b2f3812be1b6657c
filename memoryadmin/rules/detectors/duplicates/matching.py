"""Which words of one statement the other has, if only in another form, spelling or synonym."""

from itertools import pairwise

from memoryadmin.rules.detectors.duplicates.gist import Gist, is_name
from memoryadmin.rules.detectors.duplicates.vocabulary import IMPLIED
from memoryadmin.rules.detectors.terms import Term, is_prefixed, is_typo, same_name, same_root

# A typo or two and a word of wording may be left when synonyms are matched.
MAX_STRANGERS = 2


def too_far(one: Gist, other: Gist) -> bool:
    """A quick test that spares most pairs the search for typos."""
    own = one.words - other.words
    return len(own) > MAX_STRANGERS and (
        sum(key not in IMPLIED and one.senses[key].isdisjoint(other.all_senses) for key in own) > MAX_STRANGERS
    )


def unmatched(one: Gist, other: Gist) -> tuple[list[Term], list[Term]]:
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
        alike = (term for term in others if term.word.form[0] == whole[0])
        twin = next((term for term in alike if term.word.form == whole or is_typo(term.word.form, whole)), None)
        if twin and first in own:
            others.remove(twin)
            own.remove(first)
            own.remove(second)


def _lacking(one: Gist, other: Gist) -> list[Term]:
    own = {term.key: term for term in one.reading.terms if term.key not in other.keys}
    if not own:
        return []
    # A near synonym stands in for a word that is missing. It is no repeat of one that both have.
    spare = frozenset[str]().union(*(found for key, found in other.senses.items() if key not in one.keys))
    return [term for key, term in own.items() if one.senses[key].isdisjoint(spare)]


def _misspelt(one: Term, other: Term) -> bool:
    if "word" not in (one.kind, other.kind):
        return False
    if one.word.form.isascii() != other.word.form.isascii():
        plausible = one.word.capital or other.word.capital or min(len(one.word.stem), len(other.word.stem)) > 4
        return plausible and one.kind == other.kind and same_name(one.word.stem, other.word.stem)
    if one.word.form[0] not in other.word.form[:2]:
        # No typo is looked for in the first letter, unless it changed places with the second.
        return not (one.word.form.isascii() or is_name(one)) and is_prefixed(one.word.stem, other.word.stem)
    if one.kind == other.kind and one.word.capital and other.word.capital and one.start and other.start:
        # Ivanov and Ivanova, Marina and Karina: only swapped letters make a typo in a name.
        return sorted(one.word.form) == sorted(other.word.form) and is_typo(one.word.form, other.word.form)
    stems = one.word.stem, other.word.stem
    inflected_typo = min(map(len, stems)) >= 6 and is_typo(*stems)
    return inflected_typo or is_typo(one.word.form, other.word.form) or same_root(*stems) or is_prefixed(*stems)
