"""Taking what the detectors found out of a memory, before it is stored."""

from collections import defaultdict
from collections.abc import Iterable

from memoryadmin.rules import masking, removal, texts
from memoryadmin.rules.detectors.hits import Hit, Row
from memoryadmin.rules.detectors.signals import Span
from memoryadmin.rules.masking import PLACEHOLDER, Masker
from memoryadmin.rules.review import Rule
from memoryadmin.rules.texts import Text
from memoryadmin.rules.values import Json

# The other rules find what is old or untidy, which is no reason to lose it unseen.
HARMFUL = frozenset({Rule.SECRET, Rule.INSTRUCTION, Rule.FOREIGN_PERSON})


def harmful(hits: Iterable[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.rule in HARMFUL]


def without(row: Row, hits: Iterable[Hit]) -> Json:
    """The facts beside them stay, unless they repeat a secret. MISSING when nothing is left."""
    secrets = Masker.of(row.address.key, row.value).distinct
    repeating = {path for path, held in row.numbered.items() if any(secrets.spans(text.text) for _number, text in held)}
    return removal.without(row.value, row.reading, {hit.place.path for hit in hits} | repeating)


def redacted(row: Row, hits: Iterable[Hit]) -> Json:
    """A secret goes wherever it recurs in the value. The key stays as it is."""
    spans: dict[Text, list[Span]] = defaultdict(list)
    for hit in hits:
        held = dict(row.numbered[hit.place.path])
        for number, start, end in hit.place.spots:
            if number != texts.KEY:
                spans[held[number]].append((start, end))
    covered = {text: masking.overwrite(text.text, found, lambda words: PLACEHOLDER) for text, found in spans.items()}
    masker = Masker.of(row.address.key, row.value)
    value = texts.replaced(row.value, covered)
    return masker.redacted_value(row.address.key, value) if masker else value
