"""How much of a person a limit reaches. What has no namespace is open only for somebody whom it reaches entirely."""

from collections.abc import Collection, Iterable
from enum import Enum, auto

from django.utils.translation import gettext as _

from memoryadmin.errors import NotAllowed, NotFound
from memoryadmin.services import limits, owned
from memoryadmin.services.attachment import Attachment
from memoryadmin.services.holdings import Holdings


class Reach(Enum):
    NOTHING = auto()
    PART = auto()
    ALL = auto()


def of(attachment: Attachment, ids: Collection[str], held: Holdings | None = None, *, begun: bool = False) -> Reach:
    """`ids` are of one person, and each must be known inside. `begun` vouches for that, once they are being erased."""
    if not (limit := limits.current()):
        return Reach.ALL
    rules, label = attachment.rules, attachment.rules.label
    if held:
        owners = held.memories | held.ambiguous_memories
    else:
        headers = owned.candidates(attachment, ids)
        spellings = attachment.catalogued_spellings
        owners = {one.address: rules.of_memory(*one.address, one.fields, spellings) for one in headers}
    # An id with dots shares its label with its twins. Only its own spelling places it inside.
    known = limits.people_inside(ids) | {owner.person for at, owner in owners.items() if limit.covers(at.prefix)}
    if not (ids and (begun or known.issuperset(ids))):
        return Reach.NOTHING
    labels = set(map(label, ids))
    live = {label(one) for at, owner in owners.items() if not limit.covers(at.prefix) for one in owner.candidates}
    return Reach.PART if live & labels or limits.people_outside({*ids, *labels}) else Reach.ALL


def require_all(attachment: Attachment, person: str) -> None:
    demand(of(attachment, [person]), person)


def demand(found: Reach, person: str) -> None:
    if found is Reach.NOTHING:
        raise NotFound(_("Nothing is stored under this id."))
    if found is Reach.PART:
        message = _("%(person)s also has data outside your namespaces, so only an account with no limit can do this.")
        raise NotAllowed(message % {"person": person})


def narrow(held: Holdings, found: Reach) -> None:
    """Drops what the limit does not reach."""
    if limit := limits.current():
        held.memories = {at: owner for at, owner in held.memories.items() if limit.covers(at.prefix)}
        held.ambiguous_memories = {at: one for at, one in held.ambiguous_memories.items() if limit.covers(at.prefix)}
        theirs = held.conversations if found is Reach.ALL else {}
        held.conversations, held.ambiguous_conversations = theirs, {}


def conversations_among(thread_ids: Iterable[str]) -> set[str]:
    """As of the last sync."""
    ids = set(thread_ids)
    if not (ids and limits.current()):
        return ids
    return set(limits.conversations().filter(thread_id__any=ids).values_list("thread_id", flat=True))
