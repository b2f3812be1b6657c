"""Telling whether what a memory holds is the id or contact of somebody else in the store."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from memoryadmin.backend import arrays
from memoryadmin.models import Person
from memoryadmin.rules.detectors.strangers import CONTACT, ID, Suspect
from memoryadmin.rules.ownership import Ownership
from memoryadmin.services import keys, people
from memoryadmin.store import database

WITH_IDS = """
    SELECT p.person FROM unnest(%s::text[]) wanted,
    LATERAL (SELECT person FROM memoryadmin_person WHERE person = wanted OFFSET 0) p
"""


class KnownPeople:
    """Two queries answer for all the suspects of a batch."""

    def __init__(self, rules: Ownership, suspects: Iterable[Suspect]) -> None:
        self._label = rules.label
        self._whose: dict[tuple[str, str], set[str]] = defaultdict(set)
        spellings: dict[str, set[str]] = {ID: set(), CONTACT: set()}
        for suspect in suspects:
            spellings[suspect.kind].add(suspect.spelling)
        ids = spellings[ID] | set(map(rules.label, spellings[ID]))
        for (person,) in database.rows(WITH_IDS, [arrays.texts(ids)]) if ids else ():
            self._whose[ID, rules.label(person)].add(rules.label(person))
        for person, key in people.with_contacts(spellings[CONTACT]):
            self._whose[CONTACT, key].add(rules.label(person))

    def foreign_to(self, person: str) -> Callable[[Suspect], bool] | None:
        """A contact that two people share, such as a family's phone, is foreign to neither."""

        def is_foreign(suspect: Suspect) -> bool:
            spelling = self._label(suspect.spelling) if suspect.kind == ID else suspect.spelling
            whose = self._whose.get((suspect.kind, spelling))
            return bool(whose and self._label(person) not in whose)

        return is_foreign if person and self._whose else None


def hashes_of_suspects(rules: Ownership, suspects: Iterable[Suspect]) -> dict[tuple[str, str], int]:
    """By kind and spelling."""
    return {
        (one.kind, one.spelling): _hash(rules.label(one.spelling) if one.kind == ID else one.spelling)
        for one in suspects
    }


def hashes_of_person(rules: Ownership, person: Person) -> list[int]:
    return [_hash(spelling) for spelling in (rules.label(person.person), *person.contact_keys)]


def _hash(spelling: str) -> int:
    return int(keys.token(spelling)[:15], 16)
