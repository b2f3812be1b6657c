"""The text analysis that duplicates and contradictions share: a statement as clauses of language-neutral terms."""

from memoryadmin.rules.detectors.terms.reading import Clause, Reading, read
from memoryadmin.rules.detectors.terms.scanning import Term, keys_of
from memoryadmin.rules.detectors.terms.spelling import is_typo, same_name, same_root

__all__ = ["Clause", "Reading", "Term", "is_typo", "keys_of", "read", "same_name", "same_root"]
