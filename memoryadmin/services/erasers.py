"""One eraser for each table of ours that holds personal data. A test fails when a new table has none."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from memoryadmin.models import CatalogEntry, Confirmation, Conversation, Person, Revision
from memoryadmin.services import catalog
from memoryadmin.services.holdings import Holdings


@dataclass(frozen=True)
class Eraser:
    category: str
    model: Any
    # The columns that say which memory or conversation a row is about.
    about: tuple[str, ...] = ()

    def find(self, holdings: Collection[Holdings]) -> dict[str, set[int]]:
        """Each person's rows: those that name them, and those about what is theirs now, whoever they name."""
        by_alias = {alias: held for held in holdings for alias in held.aliases}
        rows = self.model.objects
        found: dict[str, set[int]] = defaultdict(set)
        for row_id, alias in rows.filter(person__any=by_alias).values_list("id", "person"):
            found[by_alias[alias].person].add(row_id)
        if not self.about:
            return found
        owned = {subject: held for held in holdings for subject in self._subjects(held.memories, held.conversations)}
        for row_id, named, *subject in self._about(owned).values_list("id", "person", *self.about):
            # An earlier owner of the same address keeps their own history.
            if not named or self.category == "catalog":
                found[owned[tuple(subject)].person].add(row_id)
        ambiguous = rows.exclude(candidates=[]).filter(candidates__overlap=list(by_alias))
        for row_id, candidates, *subject in ambiguous.values_list("id", "candidates", *self.about):
            for held in (by_alias[alias] for alias in candidates if alias in by_alias):
                if tuple(subject) not in self._subjects(held.ambiguous_memories, held.ambiguous_conversations):
                    found[held.person].add(row_id)
        return found

    def delete(self, row_ids: Iterable[int]) -> None:
        self.model.objects.filter(id__any=row_ids).delete()

    def _subjects(self, memories: Collection[Any], conversations: Collection[Any]) -> Collection[Any]:
        return {(thread.id,) for thread in conversations} if self.model is Conversation else memories

    def _about(self, subjects: Collection[Any]) -> Any:
        if self.model is Conversation:
            return Conversation.objects.filter(thread_id__any=[thread_id for (thread_id,) in subjects])
        return catalog.at(self.model.objects.all(), subjects)


ERASERS = (
    Eraser("revisions", Revision, ("prefix", "key")),
    Eraser("confirmations", Confirmation, ("prefix", "key")),
    Eraser("catalog", CatalogEntry, ("prefix", "key")),
    Eraser("catalog", Conversation, ("thread_id",)),
    Eraser("catalog", Person),
)
