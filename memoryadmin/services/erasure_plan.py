"""What erasing a person would delete and leave, as of one look at the live tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from memoryadmin.models import Person, Protection, Request, RequestNote, VaultItem
from memoryadmin.rules import ownership
from memoryadmin.rules.ownership import Spellings, Status
from memoryadmin.services import captured, clues, holdings, keys, limits, loose_ends, people, protections, reach, totals
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach
from memoryadmin.services.clues import Clues
from memoryadmin.services.english import in_english
from memoryadmin.services.erasers import CATALOG, DERIVED, ERASERS, FINDINGS, OF_THE_LIST, REQUEST_NOTES, Eraser, in_use
from memoryadmin.services.holdings import Holdings, Leads
from memoryadmin.services.known_ids import KnownIds
from memoryadmin.services.loose_ends import LooseEnd
from memoryadmin.services.reach import Reach
from memoryadmin.store import tables, vectors

MAX_SUGGESTED_FOR = 20

CATEGORIES = {
    "memories": gettext_lazy("Memories"),
    "chosen_facts": gettext_lazy("Chosen facts"),
    "embeddings": gettext_lazy("Embeddings"),
    "conversations": gettext_lazy("Conversations"),
    "checkpoints": gettext_lazy("Checkpoints"),
    "blobs": gettext_lazy("Checkpoint blobs"),
    "writes": gettext_lazy("Checkpoint writes"),
    "revisions": gettext_lazy("Changes in our history"),
    "confirmations": gettext_lazy("Confirmations and marks"),
    "origins": gettext_lazy("Our records of where facts came from"),
    "quarantine": gettext_lazy("Facts in quarantine"),
    FINDINGS: gettext_lazy("Findings"),
    "run_items": gettext_lazy("Lines in bulk actions"),
    "conversation_owners": gettext_lazy("Our records of whose a conversation is"),
    "set_aside": gettext_lazy("Copies set aside"),
    "consents": gettext_lazy("Consent and restriction records"),
    "links": gettext_lazy("Customer links"),
    REQUEST_NOTES: gettext_lazy("Notes on their requests"),
    CATALOG: gettext_lazy("Rows in our catalog"),
    "mentions": gettext_lazy("Mentions in other memories"),
    "mentions_in_history": gettext_lazy("Mentions in the history of other memories"),
    "connections": gettext_lazy("Relations elsewhere that point at them by name"),
    "ambiguous_memories": gettext_lazy("Memories that may be somebody else's"),
    "ambiguous_conversations": gettext_lazy("Conversations shared with somebody else"),
    "unassigned_conversations": gettext_lazy("Unassigned conversations that concern them"),
    "redacted_memories": gettext_lazy("Memories redacted"),
    "redacted_conversations": gettext_lazy("Conversations redacted"),
    "limited_to": gettext_lazy("Namespaces that it was limited to"),
    "updated_since": gettext_lazy("Older than the erasure, but updated since"),
}

_NONE_OF_OURS = {eraser.category: 0 for eraser in ERASERS}

# Keyed hashes: by category, the version of each item.
Snapshot = dict[str, dict[str, str]]


@dataclass
class Plan:
    held: Holdings
    # Of the erasers that have any.
    ours: dict[Eraser, set[int]]
    embeddings: int
    _loose_ends: list[LooseEnd] = field(default_factory=list)
    on_hold: bool = False
    # The labels under which memories were found for an id that nothing stored spells with its dots.
    unconfirmed_labels: list[str] = field(default_factory=list)
    suggestions: list[Person] = field(default_factory=list)
    # Its request's, so that it holds in the worker too.
    limit: limits.Limit = limits.NONE
    reached: Reach = Reach.ALL

    @property
    def loose_ends(self) -> list[LooseEnd]:
        return self._loose_ends

    @loose_ends.setter
    def loose_ends(self, found: list[LooseEnd]) -> None:
        """Under a limit, only those in a namespace inside it can be seen and decided."""
        self._loose_ends = [
            end
            for end in found
            if not self.limit or (not isinstance(end.subject, str) and self.limit.covers(end.subject.prefix))
        ]

    @property
    def person(self) -> str:
        return self.held.person

    @property
    def counts(self) -> dict[str, int]:
        threads = self.held.conversations
        counts = {"memories": len(self.held.memories), "embeddings": self.embeddings, "conversations": len(threads)}
        counts |= {name: sum([getattr(one, name) for one in threads]) for name in clues.THREAD_COUNTS} | _NONE_OF_OURS
        for eraser, row_ids in self.ours.items():
            counts[eraser.category] += len(row_ids)
        return counts

    @property
    def undecided(self) -> dict[str, int]:
        return dict(Counter(end.category.value for end in self.loose_ends))

    @property
    def found(self) -> bool:
        """Whether anything is stored under the ids. A mention alone does not make an unknown id somebody's."""
        return any(self.own_counts.values()) or not self.held.is_empty

    @property
    def own_counts(self) -> dict[str, int]:
        """Without notes on the request itself, and without the catalog of somebody who has returned."""
        ignored = {REQUEST_NOTES, *DERIVED} if self.held.cutoff else {REQUEST_NOTES}
        return {category: count for category, count in self.counts.items() if category not in ignored}

    @property
    def namespaces(self) -> list[tuple[str, int]]:
        return Counter(address.prefix for address in self.held.memories).most_common()

    @property
    def snapshot(self) -> Snapshot:
        taken = {
            "memories": {keys.token(at)[:12]: str(self.held.dates[at][1]) for at in self.held.memories},
            "conversations": {keys.token(one.id)[:12]: str(one.checkpoints) for one in self.held.conversations},
        }
        for end in self.loose_ends:
            taken.setdefault(end.category, {})[end.token] = keys.token(end.version)[:12]
        return taken


@dataclass(frozen=True)
class Difference:
    category: str
    added: int
    changed: int
    removed: int


def differences(before: Mapping[str, Mapping[str, str]], after: Snapshot) -> list[Difference]:
    found = []
    for category in dict.fromkeys([*after, *before]):
        old, new = before.get(category, {}), after.get(category, {})
        changed = sum(old[token] != new[token] for token in old.keys() & new.keys())
        if old != new:
            found.append(Difference(category, len(new.keys() - old.keys()), changed, len(old.keys() - new.keys())))
    return found


def preview(
    actor: Actor, requests: Sequence[Request], *, with_loose_ends: bool = True, roughly: bool = False
) -> list[Plan]:
    """The requests need not be saved. `roughly` tells who has any data, but need not count it."""
    attachment = prepare(actor, [person for request in requests for person in request.people])
    # Only a live look says whether somebody has data outside a limit.
    roughly = roughly and not actor.limit
    spellings = KnownIds(attachment, [person for request in requests for person in request.people])
    listed = _listed_plans(attachment, requests) if roughly else {}
    others = [request for request in requests if request.person not in listed]
    planned = iter(plans(attachment, others, spellings) if others else ())
    found = [listed.get(request.person) or next(planned) for request in requests]
    for plan in (plan for plan in found if plan.held.memories):
        plan.unconfirmed_labels = sorted(map(attachment.rules.label, spellings.unconfirmed & set(plan.held.people)))
    for plan, request in zip(found, requests, strict=True):
        if actor.limit and plan.reached is Reach.PART and not request.only_facts:
            reach.demand(plan.reached, plan.person)
    if with_loose_ends:
        cases = [(plan.held, Clues.unsealed(request.clues)) for plan, request in zip(found, requests, strict=True)]
        # The contacts of somebody outside the limit must not lead to anything inside it.
        clues.gather(
            attachment, [case for case, plan in zip(cases, found, strict=True) if plan.reached is Reach.ALL], spellings
        )
        ends = loose_ends.find(attachment, cases, spellings)
        for plan in found:
            plan.loose_ends = ends[plan.person]
    for plan in [plan for plan in found if not plan.found][:MAX_SUGGESTED_FOR]:
        plan.suggestions = people.suggest(attachment, plan.person)
    return found


def _listed_plans(attachment: Attachment, requests: Sequence[Request]) -> dict[str, Plan]:
    """Whoever is in our list of people has something to erase, if only that."""
    if attachment.config.people.dots:
        return {}
    listed = people.named(request.person for request in requests)
    on_hold = protections.labels_under(Protection.Kind.HOLD, attachment.rules)
    return {
        request.person: Plan(
            Holdings(tuple(request.people), set(request.people)),
            {OF_THE_LIST: {listed[request.person].pk}},
            embeddings=0,
            on_hold=not on_hold.isdisjoint(request.people),
        )
        for request in requests
        if request.person in listed
    }


def leads_for(attachment: Attachment, requests: Sequence[Request], spellings: Spellings) -> Leads | None:
    """Found before the lock is taken. Whether a limit covers all of a person cannot be left to the catalog."""
    if any(request.namespaces for request in requests):
        return Leads.to(holdings.survey(attachment, [request.people for request in requests], spellings))
    return holdings.leads_from_catalog(attachment, [person for one in requests for person in one.people], spellings)


def plans(
    attachment: Attachment, requests: Sequence[Request], spellings: Spellings, leads: Leads | None = None
) -> list[Plan]:
    captured.drain()
    surveyed = holdings.survey(attachment, [request.people for request in requests], spellings, leads)
    holdings.claim_conversations(
        attachment, [(h, Clues.unsealed(r.clues).threads) for h, r in zip(surveyed, requests, strict=True)]
    )
    for held, request in zip(surveyed, requests, strict=True):
        if request.cutoff:
            held.keep_what_follows(request.cutoff)
    ours = {eraser: eraser.find(surveyed) for eraser in in_use()}
    embedded = vectors.counts(attachment.store, (address for held in surveyed for address in held.memories))
    on_hold = protections.labels_under(Protection.Kind.HOLD, attachment.rules)
    made = [
        Plan(
            held,
            {eraser: rows[held.person] for eraser, rows in ours.items() if rows[held.person]},
            sum(embedded[address] for address in held.memories),
            on_hold=not on_hold.isdisjoint(map(attachment.rules.label, held.people)),
        )
        for held in surveyed
    ]
    for plan, request in zip(made, requests, strict=True):
        if request.namespaces:
            _narrow(attachment, plan, request)
            plan.embeddings = sum(embedded[address] for address in plan.held.memories)
    return made


def require_reach(attachment: Attachment, requests: Sequence[Request]) -> None:
    """Under a limit a person is erased only if all of them is inside it, because the ledger knows no namespaces."""
    whole = [one for one in requests if not (one.only_facts or one.closed_at)] if limits.current() else []
    if whole:
        spellings = KnownIds(attachment, [person for request in whole for person in request.people])
        for request, held in zip(
            whole, holdings.survey(attachment, [one.people for one in whole], spellings), strict=True
        ):
            with limits.applied(limits.Limit.of(request.namespaces) or limits.current()):
                reach.demand(
                    reach.of(attachment, request.people, held, begun=bool(request.approved_at)), request.person
                )


def _narrow(attachment: Attachment, plan: Plan, request: Request) -> None:
    plan.limit = limits.Limit.of(request.namespaces)
    with limits.applied(plan.limit):
        begun = bool(request.approved_at) and not request.only_facts
        plan.reached = reach.of(attachment, request.people, plan.held, begun=begun)
        reach.narrow(plan.held, plan.reached)
        # Data that has appeared elsewhere since the approval stops it like a hold, before the ledger has an entry.
        overtaken = begun and plan.reached is Reach.PART and request.state == Request.State.APPROVED
        plan.on_hold = (plan.on_hold and plan.reached is not Reach.NOTHING) or (overtaken and not request.watch_until)
        ours = {eraser: _rows_reached(eraser, ids, plan) for eraser, ids in plan.ours.items()}
    plan.ours = {eraser: ids for eraser, ids in ours.items() if ids}


def _rows_reached(eraser: Eraser, ids: set[int], plan: Plan) -> set[int]:
    rows, entire = eraser.model.objects.filter(id__any=ids), plan.reached is Reach.ALL
    if eraser.model is RequestNote:
        rows = limits.begun_inside(rows, "request__namespaces")
    elif hasattr(eraser.model, "prefix"):
        # What we keep about a conversation has an empty namespace.
        rows = rows.filter(plan.limit.condition() | Q(prefix="") if entire else plan.limit.condition())
    elif not entire:
        return set()
    return set(rows.values_list("id", flat=True))


def prepare(actor: Actor, ids: Sequence[str]) -> Attachment:
    actor.require(Permission.ERASE, honours_limit=True)
    for person in ids:
        ownership.check_id(person)
    attachment = attach()
    attachment.require_confirmed()
    return attachment


@in_english()
def not_reached(actor: Actor) -> list[str]:
    """What an erasure leaves, for the person who has to answer for it."""
    attachment = prepare(actor, [])
    if actor.limit:
        return beyond_a_limit()
    notes = []
    if count := totals.number(totals.Facet.STATUS, Status.UNASSIGNED):
        note = ngettext(
            "%(count)d unassigned memory, searched only for their ids and contacts.",
            "%(count)d unassigned memories, searched only for their ids and contacts.",
            count,
        )
        notes.append(note % {"count": count})
    used = attachment.checkpoints and attachment.checkpoints.checkpoints.schema
    if used:
        count = totals.number(totals.Facet.CONVERSATIONS, Status.UNASSIGNED)
        note = _("Unassigned conversations (%(count)d at the last count) that do not name them, or are encrypted.")
        notes += [note % {"count": count}, _("Mentions in other people's conversations.")]
    if others := [schema for schema in tables.checkpoint_schemas() if schema != used]:
        note = _("Conversations in another schema (%(names)s); see [threads] schema.")
        notes.append(note % {"names": ", ".join(others)})
    if own := [source.table.title for source in (attachment.directory, attachment.conversation_owners) if source]:
        notes.append(_("Your application's own tables, such as %(names)s.") % {"names": ", ".join(own)})
    if VaultItem.objects.exists():
        notes.append(_("Mentions in other people's data that is held or restricted."))
    return [*notes, *_never_reached()]


@in_english()
def beyond_a_limit() -> list[str]:
    """In place of `not_reached`, which counts in the whole store."""
    return [
        _("Whatever lies outside the namespaces that this erasure is limited to."),
        _("Conversations that are not theirs alone, data that is set aside, and your application's own tables."),
        *_never_reached(),
    ]


def _never_reached() -> list[str]:
    return [
        _("Mentions by name alone, other than in relations."),
        _("Exports that were downloaded. We keep no copy of an export."),
        _("Backups, replicas' logs, and PostgreSQL's write-ahead log and dead rows, until they are overwritten."),
        _("Samples in PostgreSQL's statistics of the agents' tables, until those are next analysed."),
        _("Traces, and whatever the model provider keeps."),
    ]
