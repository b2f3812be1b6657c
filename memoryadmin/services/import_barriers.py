"""What an import must not write: erased people, forgotten facts, and people under a hold or a restriction."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import combinations

from memoryadmin.models import LedgerEntry, Protection
from memoryadmin.rules.ownership import Ownership
from memoryadmin.rules.values import Path
from memoryadmin.services import audit, forget, keys, protections
from memoryadmin.services.attachment import Examined
from memoryadmin.services.loose_ends import Category, Decision
from memoryadmin.services.revise import Ref

# A label with more places that could be dots is tried with few dots, and with all.
MAX_PLACES = 10
FEW_DOTS = 3
MAX_PLACES_FOR_FEW = 30
ABOUT_MEMORIES = (Category.MENTIONS, Category.CONNECTIONS, Category.AMBIGUOUS_MEMORIES)


@dataclass(frozen=True)
class Barriers:
    rules: Ownership
    # By the person's hash: when they were last erased, and whether somebody has accepted that they came back.
    erased: dict[str, tuple[datetime, bool]]
    # By token: the loose ends that were erased or redacted with somebody.
    decided: dict[str, datetime]
    forgotten: set[str]
    on_hold: set[str]
    restricted: set[str]

    def is_erased(self, row: Examined) -> bool:
        """A file's dates alone prove nothing: a store that the erasure never reached goes on renewing them."""
        created_at, updated_at = row.memory.created_at, row.memory.updated_at
        for at, accepted in (self.erased[one] for one in self._hashes(row) if one in self.erased):
            if not (accepted and created_at and created_at > at):
                return True
        tokens = (keys.token(category, row.address) for category in ABOUT_MEMORIES if self.decided)
        return any(not updated_at or updated_at <= self.decided[one] for one in tokens if one in self.decided)

    def protection(self, *rows: Examined | None) -> Protection.Kind | None:
        labels = {self.rules.label(person) for row in rows if row for person in row.owner.candidates}
        if labels & self.on_hold:
            return Protection.Kind.HOLD
        return Protection.Kind.RESTRICTION if labels & self.restricted else None

    def forgotten_in(self, row: Examined, stored: Examined | None) -> set[Path]:
        """A fact that the store holds again was said again."""
        if not self.forgotten:
            return set()
        facts = row.unmasked.facts
        places = {((), row.memory.fingerprint), *((fact.path, fact.fingerprint) for fact in facts)}
        paths = {
            path
            for path, fingerprint in places
            if forget.token(Ref(row.address, path, fingerprint)) in self.forgotten
            and not (stored and fingerprint in stored.by_fingerprint)
        }
        # Forgetting took a list's other items with the same words too.
        said = {fact.text for fact in facts if fact.path in paths and fact.text and not fact.field}
        return paths | {fact.path for fact in facts if fact.text in said}

    def _hashes(self, row: Examined) -> Iterator[str]:
        people, dots = row.owner.candidates if self.erased else (), self.rules.config.people.dots
        labels = set(map(self.rules.label, people))
        yield from map(audit.person_hash, {*people, *labels})
        if dots:
            for label in labels.intersection(self.rules.person_labels(row.address.prefix)):
                yield from _hashes_with_dots(label, dots)


def load(rules: Ownership) -> Barriers:
    held, restricted = (
        protections.labels_under(kind, rules) for kind in (Protection.Kind.HOLD, Protection.Kind.RESTRICTION)
    )
    found = Barriers(rules, {}, {}, set(), held, restricted)
    for entry in LedgerEntry.objects.order_by("at"):
        found.forgotten.update(entry.facts)
        if not entry.facts:
            found.erased.update(dict.fromkeys(entry.people, (entry.at, entry.return_accepted)))
        for decision in (Decision.ERASE, Decision.REDACT):
            found.decided.update(dict.fromkeys(entry.decisions.get(decision, ()), entry.at))
    return found


@lru_cache(maxsize=256)
def _hashes_with_dots(label: str, dots: str) -> list[str]:
    """Of every id that could stand behind a label. The ledger has no ids, so they can only be tried."""
    first, *parts = label.split(dots)
    places = range(len(parts))
    most = len(parts) if len(parts) <= MAX_PLACES else FEW_DOTS if len(parts) <= MAX_PLACES_FOR_FEW else 1
    choices = (chosen for number in {*range(1, most + 1), len(parts)} for chosen in combinations(places, number))
    return [
        audit.person_hash(first + "".join(("." if place in chosen else dots) + parts[place] for place in places))
        for chosen in choices
    ]
