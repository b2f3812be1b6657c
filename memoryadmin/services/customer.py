"""The customer's own page, and the links that open it. Everything here is limited to the link's one person."""

import base64
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from memoryadmin.errors import InvalidInput, NotFound, SetupError
from memoryadmin.models import Action, CustomerLink, Protection, Request, Role
from memoryadmin.rules import ownership
from memoryadmin.rules.config import Kind
from memoryadmin.services import (
    approval,
    audit,
    export,
    forget,
    keys,
    limits,
    owned,
    paging,
    reach,
    requests,
    revise,
    snapshots,
)
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import attach, write_lock
from memoryadmin.services.protections import Protected
from memoryadmin.services.revise import Conflict, Ref

# Its role is never reachable except through the functions below.
CUSTOMER = Actor("the customer", (Role.COMPLIANCE,))


@dataclass(frozen=True)
class Issued:
    token: str
    expires_at: datetime
    # Where the customer pages are served, if that is configured.
    base_url: str


@dataclass(frozen=True)
class Item:
    ref: Ref
    text: str


@dataclass(frozen=True)
class View:
    sections: dict[Kind, paging.Page[Item]]
    restricted: bool
    request: Request | None
    expires_at: datetime
    operator: str


def enabled() -> bool:
    return attach().config.privacy.customer_page


@transaction.atomic
def issue(actor: Actor, person: str) -> Issued:
    """Only a hash of the token is kept, so a link can be shown once."""
    actor.require(Permission.EDIT, honours_limit=True)
    ownership.check_id(person)
    attachment = attach()
    attachment.require_confirmed()
    privacy = attachment.config.privacy
    if not privacy.customer_page:
        raise SetupError(_("The customer's page is off. An admin turns it on with [privacy] customer_page."))
    reach.require_all(attachment, person)
    token, expires_at = _new_token(actor.limit), timezone.now() + timedelta(minutes=privacy.link_minutes)
    CustomerLink.objects.create(person=person, token_hash=keys.hash_of_secret(token), expires_at=expires_at)
    audit.record(actor, Action.LINK_ISSUED, person=person)
    return Issued(token, expires_at, (privacy.customer_url or "").rstrip("/"))


@transaction.atomic
def revoke(actor: Actor, person: str) -> int:
    actor.require(Permission.EDIT, honours_limit=True)
    if actor.limit:
        reach.require_all(attach(), person)
    revoked, _by_model = links_of(person).delete()
    audit.record(actor, Action.LINK_REVOKED, person=person, counts={"links": revoked})
    return revoked


def links_of(person: str) -> QuerySet[CustomerLink]:
    return CustomerLink.objects.filter(person=person, expires_at__gt=timezone.now())


def drop_expired_links() -> None:
    CustomerLink.objects.filter(expires_at__lt=timezone.now()).delete()


def view(token: str, *, cursors: Mapping[str, str]) -> View:
    link = _link(token)
    with _as_customer(token):
        return _view(link, cursors)


def _view(link: CustomerLink, cursors: Mapping[str, str]) -> View:
    attachment = attach()
    pages, _ambiguous = owned.pages_of(attachment, link.person, cursors, paging.PAGE_SIZE)
    spellings = owned.spellings_for(attachment, link.person)
    rows = attachment.read([address for page in pages.values() for address in page.items], spellings)
    mask = export.others_masked([row.memory.value for row in rows], {link.person})
    items = [
        (row.kind, Item(revise.ref_to(row, fact), mask(snapshots.describe(row, fact))))
        for row in rows
        if row.owner.person == link.person
        for fact in row.reading.facts
    ]
    sections = {kind: page.of([item for of_kind, item in items if of_kind is kind]) for kind, page in pages.items()}
    audit.record(CUSTOMER, Action.VIEWED, person=link.person)
    restricted = Protection.objects.filter(person=link.person, kind=Protection.Kind.RESTRICTION).exists()
    request = approval.unfinished([link.person]).get(link.person)
    return View(sections, restricted, request, link.expires_at, attachment.config.privacy.operator_name or "")


def forget_fact(token: str, ref: Ref) -> None:
    person = _link(token).person
    try:
        with _as_customer(token) as actor:
            forget.forget(actor, [ref], only_of=person)
    except Conflict:
        raise NotFound(_("This has changed or is already gone. Go back and look again.")) from None
    except Protected:
        # That there is a hold may itself be confidential.
        raise InvalidInput(_("This cannot be removed here. Ask for erasure instead, and we will answer you.")) from None


def download(token: str) -> export.Export:
    person = _link(token).person
    with _as_customer(token) as actor:
        return export.export(actor, [person], now=timezone.now(), with_held_copies=False)


def ask_for_erasure(token: str) -> None:
    person = _link(token).person
    with _as_customer(token) as actor, write_lock():
        if person not in approval.unfinished([person]):
            details = requests.Details(reference=gettext_noop("From the customer's page"))
            requests.open_request(actor, [person], details, resolve=False)


def _new_token(limit: limits.Limit) -> str:
    """It carries its issuer's limit. The stored hash covers that too, so it cannot be changed or cut off."""
    carried = (base64.urlsafe_b64encode(one.encode()).decode().rstrip("=") for one in limit.namespaces)
    return ".".join([secrets.token_urlsafe(32), *carried])


@contextmanager
def _as_customer(token: str) -> Iterator[Actor]:
    """For a token that `_link` has recognised."""
    limit = limits.Limit.of(base64.urlsafe_b64decode(one + "==").decode() for one in token.split(".")[1:])
    with limits.applied(limit):
        yield replace(CUSTOMER, limit=limit)


def _link(token: str) -> CustomerLink:
    link = CustomerLink.objects.filter(token_hash=keys.hash_of_secret(token), expires_at__gt=timezone.now()).first()
    if link is None or not enabled():
        raise NotFound(_("This link has expired or was withdrawn. Ask for a new one."))
    return link
