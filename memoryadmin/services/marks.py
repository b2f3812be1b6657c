"""Confirmations, pins, questions for the customer, and the expiry of single facts. The agent's row is not told."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotFound
from memoryadmin.models import Action, Confirmation, Finding, Mark, Revision
from memoryadmin.rules import masking
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Rule
from memoryadmin.services import audit, catalog, findings, limits, protections
from memoryadmin.services.access import POLICY, Actor, Permission
from memoryadmin.services.attachment import Examined, attach
from memoryadmin.services.revise import Change
from memoryadmin.store import database

Kind = Mark.Kind
# What somebody's word that a fact is true, or must stay, settles.
SETTLED = (Rule.STALE, Rule.LOW_CONFIDENCE)

# By address and fingerprint, then by kind.
Marks = dict[tuple[Address, str], dict[str, Mark]]


def at(addresses: Iterable[Address]) -> Marks:
    found: Marks = defaultdict(dict)
    for mark in catalog.at(Mark.objects.order_by("id"), addresses):
        found[Address(mark.prefix, mark.key), mark.fingerprint][mark.kind] = mark
    return found


def confirming(old: Examined, fact: Fact | None) -> Change:
    one = _one(fact)

    def then(revision: Revision) -> None:
        confirm(revision, one.fingerprint)
        _on(old.address, one, Kind.ASK).delete()
        _reopen(old.address, one.fingerprint)
        findings.on(old.address, one).filter(rule__in=SETTLED).delete()

    return Change(Action.CONFIRMED, old.address, old, {}, one, then=then)


def pinning(old: Examined, fact: Fact | None, *, clear_expiry: bool) -> Change:
    one = _one(fact)

    def then(revision: Revision) -> None:
        _put(revision, one, Kind.PIN)
        _on(old.address, one, Kind.EXPIRY).filter(account=POLICY.name).delete()
        findings.on(old.address, one).filter(rule__in=(*SETTLED, Rule.TRANSIENT)).delete()

    cleared = {"expires_at": None, "ttl_minutes": None} if clear_expiry and old.memory.expires_at else {}
    return Change(Action.PINNED, old.address, old, cleared, one, then=then)


def asking(old: Examined, fact: Fact | None, *, note: str, finding_id: int | None) -> Change:
    """The findings that the customer's answer would settle wait for it outside the queue."""
    one = _one(fact)

    def then(revision: Revision) -> None:
        _put(revision, one, Kind.ASK, note=masking.masked(note))
        waiting = findings.on(old.address, one).filter(rule__in=SETTLED) | Finding.objects.filter(pk=finding_id or 0)
        waiting.filter(state=Finding.State.OPEN).update(state=Finding.State.ASKED)

    return Change(Action.ASKED, old.address, old, {}, one, then=then)


def expiring(old: Examined, fact: Fact, until: datetime) -> Change:
    def then(revision: Revision) -> None:
        _put(revision, fact, Kind.EXPIRY, until=until)
        findings.on(old.address, fact).filter(rule=Rule.TRANSIENT).delete()

    return Change(Action.FACT_EXPIRY_SET, old.address, old, {}, fact, then=then)


def remove(actor: Actor, mark_id: int) -> Mark:
    actor.require(Permission.EDIT, honours_limit=True)

    def attempt() -> Mark:
        attachment = attach()
        with attachment.writing():
            if not (mark := limits.inside(Mark.objects.filter(pk=mark_id)).first()):
                raise NotFound(_("It has already been removed."))
            protections.refuse_changes([mark.person, *mark.candidates], attachment.rules, removing=True)
            drop([mark])
            audit.record(actor, Action.UNMARKED, person=mark.person)
            catalog.refresh(attachment, [Address(mark.prefix, mark.key)])
        return mark

    return database.retrying(attempt)


def drop(marks: Iterable[Mark]) -> None:
    for mark in marks:
        if mark.kind == Kind.ASK:
            _reopen(Address(mark.prefix, mark.key), mark.fingerprint)
        Mark.objects.filter(pk=mark.pk).delete()


def confirm(revision: Revision, fingerprint: str, *, as_of: datetime | None = None) -> None:
    Confirmation.objects.create(**_about(revision) | {"at": as_of or revision.at}, fingerprint=fingerprint)


def carry(revision: Revision, source: tuple[Address, Fact], target: Fact, *, pin_only: bool = False) -> None:
    """A fact that staff reworded keeps its pin and its expiry. Undoing the change drops the copies."""
    for mark in _on(*source, Kind.PIN, *([] if pin_only else [Kind.EXPIRY])):
        _put(revision, target, mark.kind, until=mark.until)


def carry_confirmation(revision: Revision, source: tuple[Address, Fact], target: Fact) -> None:
    given = Confirmation.objects.filter(**source[0]._asdict(), fingerprint=source[1].fingerprint)
    if latest := given.order_by("at").last():
        confirm(revision, target.fingerprint, as_of=latest.at)


def ends(examined: Examined, fact: Fact) -> datetime | None:
    """When it expires, with its row or by itself."""
    own = _on(examined.address, fact, Kind.EXPIRY).values_list("until", flat=True)
    return min(filter(None, (examined.memory.expires_at, *own)), default=None)


def _one(fact: Fact | None) -> Fact:
    if fact is None:
        raise InvalidInput(_("This memory holds several facts. Choose one of them."))
    return fact


def _on(address: Address, fact: Fact, *kinds: str) -> Any:
    return Mark.objects.filter(**address._asdict(), fingerprint=fact.fingerprint, kind__in=kinds)


def _put(revision: Revision, fact: Fact, kind: str, **columns: Any) -> None:
    _on(Address(revision.prefix, revision.key), fact, kind).delete()
    place = {"path": list(fact.path), "fingerprint": fact.fingerprint}
    Mark.objects.create(**_about(revision), **place, **columns, kind=kind, account=revision.account)


def _about(revision: Revision) -> dict[str, Any]:
    return {name: getattr(revision, name) for name in ("person", "candidates", "prefix", "key", "at", "entry")}


def _reopen(address: Address, fingerprint: str) -> None:
    asked = Finding.objects.filter(state=Finding.State.ASKED)
    own = asked.filter(prefix=address.prefix, key=address.key, fingerprint=fingerprint)
    other = asked.filter(other_prefix=address.prefix, other_key=address.key, other_fingerprint=fingerprint)
    (own | other).update(state=Finding.State.OPEN)
