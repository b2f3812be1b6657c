"""The text analysis that duplicates and contradictions share: a statement as clauses of language-neutral terms."""

from memoryadmin.rules.detectors.terms.lexicon import FIRST_NAMES, PARENT_OF, REGIONS, keys_by_stem
from memoryadmin.rules.detectors.terms.reading import NO_KEYS, Clause, Reading, read, read_all
from memoryadmin.rules.detectors.terms.scanning import MONTHS, Term, keys_of, scan
from memoryadmin.rules.detectors.terms.spelling import is_prefixed, is_typo, roots, same_name, same_root

__all__ = [
    "FIRST_NAMES",
    "MONTHS",
    "NO_KEYS",
    "PARENT_OF",
    "REGIONS",
    "Clause",
    "Reading",
    "Term",
    "is_prefixed",
    "is_typo",
    "keys_by_stem",
    "keys_of",
    "read",
    "read_all",
    "roots",
    "same_name",
    "same_root",
    "scan",
]
