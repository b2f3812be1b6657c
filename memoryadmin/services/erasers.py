"""One eraser for each table of ours that holds personal data. A test fails when a new table has none."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any

from memoryadmin import models
from memoryadmin.models import guard
from memoryadmin.models.base import among
from memoryadmin.services import catalog
from memoryadmin.services.holdings import Holdings
from memoryadmin.store import database

ADDRESS = ("prefix", "key")
CATALOG = "catalog"
FINDINGS = "findings"
REQUEST_NOTES = "request_notes"
# These go whole, and are rebuilt from whatever a returning customer still has.
DERIVED = frozenset({CATALOG, FINDINGS})


@dataclass(frozen=True, eq=False)
class Eraser:
    category: str
    model: Any
    # The columns that say which memory or conversation a row is about.
    about: tuple[str, ...] = ()

    def find(self, holdings: Collection[Holdings]) -> dict[str, set[int]]:
        """Each person's rows: those that name them, and those about what is theirs now, whoever they name."""
        by_alias = {alias: held for held in holdings for alias in held.aliases}
        rows = self.model.objects.all()
        naming = among(rows, person=by_alias).values_list("id", "person", *self.about)
        found = [(by_alias[row[1]], row[0]) for row in naming]
        if self.category == REQUEST_NOTES:  # filed under the first of their request's ids
            for row_id, ids in rows.filter(request__people__overlap=list(by_alias)).values_list(
                "id", "request__people"
            ):
                found += [(by_alias[person], row_id) for person in ids if person in by_alias]
        if self.model is models.ThreadOwner:  # until a shared conversation is decided, it must stay shared
            shared = [thread.id for held in holdings for thread in held.ambiguous_conversations]
            spared = set(rows.filter(thread_id__any=shared).values_list("id", flat=True))
            found = [(held, row_id) for held, row_id in found if row_id not in spared]
        if self.about:
            owned = {item: held for held in holdings for item in self._subjects(held.memories, held.conversations)}
            # The catalog has one row for each, so those that were just found need no second look.
            for row in naming if self.category == CATALOG else ():
                if owned.get(row[2:]) is by_alias[row[1]]:
                    del owned[row[2:]]
            for row_id, named, *subject in self._about(owned).values_list("id", "person", *self.about):
                # An earlier owner of the same address keeps their own history, but not the guard's records.
                if not named or self.category in DERIVED or self.model in guard.ABOUT_FACTS:
                    found.append((owned[tuple(subject)], row_id))
            ambiguous = rows.filter(candidates__perhaps=list(by_alias))
            for row_id, candidates, *subject in ambiguous.values_list("id", "candidates", *self.about):
                for held in (by_alias[alias] for alias in candidates if alias in by_alias):
                    if tuple(subject) not in self._subjects(held.ambiguous_memories, held.ambiguous_conversations):
                        found.append((held, row_id))
        return self._up_to_cutoffs(found)

    def named_in(self, row_ids: list[int]) -> set[str]:
        rows = self.model.objects.filter(id__any=row_ids)
        return set(rows.values_list("person", flat=True).distinct()) if row_ids else set()

    def delete(self, row_ids: Iterable[int]) -> None:
        if row_ids := list(row_ids):
            self.model.objects.filter(id__any=row_ids).delete()

    def _up_to_cutoffs(self, found: list[tuple[Holdings, int]]) -> dict[str, set[int]]:
        """Rows made after a cut-off belong to a returning customer."""
        limited = [row_id for held, row_id in found if held.cutoff and self.category not in DERIVED]
        made = dict(self.model.objects.filter(id__any=limited).values_list("id", "at")) if limited else {}
        by_person: dict[str, set[int]] = defaultdict(set)
        for held, row_id in found:
            if row_id not in made or made[row_id] <= held.cutoff:
                by_person[held.person].add(row_id)
        return by_person

    def _subjects(self, memories: Collection[Any], conversations: Collection[Any]) -> Collection[Any]:
        return memories if self.about == ADDRESS else {(thread.id,) for thread in conversations}

    def _about(self, subjects: Collection[Any]) -> Any:
        if self.about == ADDRESS:
            return catalog.at(self.model.objects.all(), subjects)
        return among(self.model.objects.all(), thread_id=[thread_id for (thread_id,) in subjects])


def in_use() -> list[Eraser]:
    """Those whose table has any row. Most have none, and one query says so."""
    tests = ", ".join(f"EXISTS (SELECT FROM {eraser.model._meta.db_table})" for eraser in ERASERS)
    return list(compress(ERASERS, database.rows(f"SELECT {tests}")[0]))


OF_THE_LIST = Eraser(CATALOG, models.Person)
ERASERS = (
    Eraser("revisions", models.Revision, ADDRESS),
    Eraser("confirmations", models.Confirmation, ADDRESS),
    Eraser("confirmations", models.Mark, ADDRESS),
    Eraser("confirmations", guard.AgentConfirmation, ADDRESS),
    Eraser("origins", guard.Sighting, ADDRESS),
    Eraser("quarantine", models.Quarantined, ADDRESS),
    Eraser(FINDINGS, models.Finding, ADDRESS),
    Eraser("run_items", models.RunItem, ADDRESS),
    Eraser("conversation_owners", models.ThreadOwner),
    Eraser("set_aside", models.VaultItem),
    Eraser("consents", models.Consent),
    Eraser("consents", models.Protection),
    Eraser("links", models.CustomerLink),
    Eraser(REQUEST_NOTES, models.RequestNote),
    Eraser(REQUEST_NOTES, models.RequestFact),
    Eraser(CATALOG, models.CatalogEntry, ADDRESS),
    Eraser(CATALOG, models.Conversation, ("thread_id",)),
    OF_THE_LIST,
)
