"""Noticing when the agent undoes what staff did."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from memoryadmin.errors import NotFound
from memoryadmin.models import Action, Person, Quarantined, Revision
from memoryadmin.rules.detectors import duplicates
from memoryadmin.rules.detectors.signals import Statement
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.services import audit, catalog, paging, people, snapshots
from memoryadmin.services.access import POLICY, Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, write_lock

Alert = Revision.Alert
CORRECTIONS = (Action.EDITED, Action.ADDED, Action.DELETED, Action.REPLACED, Action.ROLLED_BACK, Action.UNDONE)

# A person's id, or for a memory that is nobody's its address.
Scope = str | Address


class Watch:
    """What staff have put in and taken out for the people of one batch of writes."""

    def __init__(self, attachment: Attachment, written: Iterable[Examined | None]) -> None:
        scopes = {one.owner.person or one.address for one in written if one}
        whose = Q(person__any=[scope for scope in scopes if isinstance(scope, str)])
        where = [scope for scope in scopes if isinstance(scope, Address)]
        self._put_in: dict[Address, dict[str, datetime]] = defaultdict(dict)
        self._taken_out: dict[Scope, dict[str, tuple[datetime, Fact]]] = defaultdict(dict)
        self._quarantined: dict[Scope, list[tuple[datetime, Fact]]] = defaultdict(list)
        made = Revision.objects.filter(action__in=CORRECTIONS, undone=False).exclude(account=POLICY.name)
        for revision in (made.filter(whose) | catalog.at(made, where)).defer("vectors").order_by("at"):
            self._learn(attachment, revision)
        kept = Quarantined.objects.defer("vectors")
        for item in kept.filter(whose) | catalog.at(kept, where):
            examined = snapshots.examine(attachment, Address(item.prefix, item.key), item.row)
            self._quarantined[item.person or examined.address] += [(item.at, fact) for fact in examined.unmasked.facts]

    def alert(self, at: datetime, before: Examined | None, after: Examined | None) -> str:
        subject = after or before
        assert subject
        scope, new = subject.owner.person or subject.address, snapshots.only_in(after, before)
        if _repeats([fact for since, fact in self._quarantined[scope] if since < at], new):
            return Alert.QUARANTINED_AGAIN
        put_in = self._put_in[subject.address]
        lost = any(put_in.get(fact.words, at) < at for fact in snapshots.only_in(before, after))
        back = _repeats([fact for since, fact in self._taken_out[scope].values() if since < at], new)
        return Alert.OVERWROTE if lost or back else ""

    def _learn(self, attachment: Attachment, revision: Revision) -> None:
        address = Address(revision.prefix, revision.key)
        before, after = (
            snapshots.examine(attachment, address, kept) if kept else None for kept in (revision.before, revision.after)
        )
        taken_out = self._taken_out[revision.person or address]
        for fact in snapshots.only_in(before, after):
            taken_out[fact.words] = revision.at, fact
        for fact in snapshots.only_in(after, before):
            self._put_in[address][fact.words] = revision.at
            taken_out.pop(fact.words, None)


def open_alerts() -> QuerySet[Revision]:
    return Revision.objects.filter(alert__gt="", alert_seen=False, undone=False).defer("before", "after", "vectors")


def page(actor: Actor, *, cursor: str = "") -> paging.Page[tuple[Revision, Person | None]]:
    actor.require(Permission.READ)
    found = paging.newest_first(open_alerts(), "at", cursor=cursor)
    named = people.named(revision.person for revision in found.items)
    return found.of([(revision, named.get(revision.person)) for revision in found.items])


def accept(actor: Actor, revision_id: int) -> None:
    """The agent was right, or it does not matter."""
    actor.require(Permission.EDIT)
    with write_lock():
        if not (revision := open_alerts().filter(pk=revision_id).first()):
            raise NotFound(_("Somebody has already dealt with this alert."))
        Revision.objects.filter(pk=revision_id).update(alert_seen=True)
        audit.record(actor, Action.ALERT_ACCEPTED, person=revision.person)


def _repeats(old: list[Fact], new: list[Fact]) -> bool:
    """In the same or nearly the same words."""
    if not (old and new):
        return False
    if {fact.words for fact in old} & {fact.words for fact in new} - {""}:
        return True
    statements = [Statement(fact.text or fact.details_line, fact.label if fact.field else "") for fact in (*old, *new)]
    return any(pair.older < len(old) <= pair.newer for pair in duplicates.find(statements))
