"""Noticing when the agent undoes what staff did."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rapidfuzz import fuzz, process

from memoryadmin.errors import NotFound
from memoryadmin.models import Action, Person, Quarantined, Revision
from memoryadmin.models.base import among
from memoryadmin.rules.detectors import duplicates
from memoryadmin.rules.detectors.signals import Statement
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.services import audit, catalog, limits, paging, people, snapshots
from memoryadmin.services.access import POLICY, Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, write_lock

Alert = Revision.Alert
CORRECTIONS = (Action.EDITED, Action.ADDED, Action.DELETED, Action.REPLACED, Action.ROLLED_BACK, Action.UNDONE)

MAX_COMPARED = 200
READ_CLOSELY = 5

# A person's id, or for a memory that is nobody's its address.
Scope = str | Address


class Watch:
    """What staff have put in and taken out for the people of one batch of writes."""

    def __init__(self, attachment: Attachment, written: Iterable[Examined | None]) -> None:
        scopes = {one.owner.person or one.address for one in written if one}
        whose = [scope for scope in scopes if isinstance(scope, str)]
        where = [scope for scope in scopes if isinstance(scope, Address)]
        self._put_in: dict[Address, dict[str, tuple[datetime, Fact]]] = defaultdict(dict)
        self._taken_out: dict[Scope, dict[str, tuple[datetime, Fact]]] = defaultdict(dict)
        self._quarantined: dict[Scope, list[tuple[datetime, Fact]]] = defaultdict(list)
        made = Revision.objects.filter(action__in=CORRECTIONS, undone=False).exclude(account=POLICY.name)
        for revision in (among(made, person=whose) | catalog.at(made, where)).defer("vectors").order_by("at"):
            self._learn(attachment, revision)
        kept = Quarantined.objects.defer("vectors")
        for item in among(kept, person=whose) | catalog.at(kept, where):
            examined = snapshots.examine(attachment, Address(item.prefix, item.key), item.row)
            self._quarantined[item.person or examined.address] += [(item.at, fact) for fact in examined.unmasked.facts]

    def alert(self, at: datetime, before: Examined | None, after: Examined | None) -> str:
        subject = after or before
        assert subject
        scope, new = subject.owner.person or subject.address, snapshots.only_in(after, before)
        if _repeats([fact for since, fact in self._quarantined[scope] if since < at], new):
            return Alert.QUARANTINED_AGAIN
        put_in = {words: fact for words, (since, fact) in self._put_in[subject.address].items() if since < at}
        lost = [fact for fact in snapshots.only_in(before, after) if fact.words in put_in]
        # Adding to what staff wrote, or saying it again, undoes nothing.
        if any(not (_repeats([fact], new) or any(_extends(one, fact) for one in new)) for fact in lost):
            return Alert.OVERWROTE
        taken_out = [fact for since, fact in self._taken_out[scope].values() if since < at]
        exactly = {fact.words for fact in taken_out} & {fact.words for fact in new}
        back = exactly or (_repeats(taken_out, new) and not _repeats(list(put_in.values()), new))
        return Alert.OVERWROTE if back else ""

    def _learn(self, attachment: Attachment, revision: Revision) -> None:
        address = Address(revision.prefix, revision.key)
        before, after = (
            snapshots.examine(attachment, address, kept) if kept else None for kept in (revision.before, revision.after)
        )
        taken_out = self._taken_out[revision.person or address]
        for fact in snapshots.only_in(before, after):
            taken_out[fact.words] = revision.at, fact
        for fact in snapshots.only_in(after, before):
            self._put_in[address][fact.words] = revision.at, fact
            taken_out.pop(fact.words, None)


def open_alerts() -> QuerySet[Revision]:
    return limits.revisions().filter(alert__gt="", alert_seen=False, undone=False).defer("before", "after", "vectors")


def page(actor: Actor, *, cursor: str = "") -> paging.Page[tuple[Revision, Person | None]]:
    actor.require(Permission.READ, honours_limit=True)
    found = paging.newest_first(open_alerts(), "at", cursor=cursor)
    named = people.named(revision.person for revision in found.items)
    return found.of([(revision, named.get(revision.person)) for revision in found.items])


def accept(actor: Actor, revision_id: int) -> None:
    """The agent was right, or it does not matter."""
    actor.require(Permission.EDIT, honours_limit=True)
    with write_lock():
        if not (revision := open_alerts().filter(pk=revision_id).first()):
            raise NotFound(_("Somebody has already dealt with this alert."))
        Revision.objects.filter(pk=revision_id).update(alert_seen=True)
        audit.record(actor, Action.ALERT_ACCEPTED, person=revision.person)


def _extends(new: Fact, old: Fact) -> bool:
    return (
        new.field == old.field
        and bool(old.text)
        and new.text.casefold().startswith(old.text.casefold().rstrip(".") + ".")
    )


def _repeats(old: list[Fact], new: list[Fact]) -> bool:
    """In the same or nearly the same words. Only the few that look most alike are read closely."""
    said = [fact.words for fact in old]
    for fact in new[:MAX_COMPARED] if old else ():
        alike = process.extract(fact.words, said, scorer=fuzz.token_set_ratio, processor=str.lower, limit=READ_CLOSELY)
        if any(duplicates.find([_statement(old[index]), _statement(fact)]) for _words, _score, index in alike):
            return True
    return not set(filter(None, said)).isdisjoint(fact.words for fact in new)


def _statement(fact: Fact) -> Statement:
    return Statement(fact.text or fact.details_line, fact.label if fact.field else "")
