"""Applying a ledger again, after the database was restored from an older backup."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from memoryadmin.models import Action, CatalogEntry, Conversation, LedgerEntry, Outcome, Request
from memoryadmin.rules.mentions import Sought
from memoryadmin.services import (
    approval,
    audit,
    decisions,
    erase,
    erasure_plan,
    forget,
    holdings,
    ledger,
    requests,
    sync,
)
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach, write_lock
from memoryadmin.services.erasers import ERASERS
from memoryadmin.services.known_ids import KnownIds
from memoryadmin.services.loose_ends import Category, Decision, LooseEnd
from memoryadmin.services.protections import Protected
from memoryadmin.services.revise import Ref
from memoryadmin.store import conversations


@dataclass
class Replayed:
    entries: int
    erased: list[Request] = field(default_factory=list)
    facts: int = 0
    conversations: int = 0
    # By person: memories and conversations older than their erasure but updated since, which are left for a decision.
    flagged: dict[str, list[str]] = field(default_factory=dict)
    on_hold: list[str] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return not (self.flagged or self.on_hold or any(one.outcome == Outcome.INCOMPLETE for one in self.erased))


def replay(actor: Actor, text: str, progress: erase.Progress = lambda erased: None) -> Replayed:
    """Erases what is older than each erasure. What a returning customer said afterwards stays."""
    actor.require(Permission.ERASE)
    erasure_plan.prepare(actor, [])
    entries = ledger.read(text)
    with write_lock():
        LedgerEntry.objects.bulk_create(entries, ignore_conflicts=True, batch_size=1000)
        audit.record(actor, Action.LEDGER_REPLAYED, counts={"entries": len(entries)})
    # The ledger has only hashes. The catalog supplies ids to hash; what is theirs is then read live.
    sync.sync()
    ids = {audit.person_hash(person): person for person in _known_ids()}
    result = Replayed(len(entries))
    latest: dict[str, LedgerEntry] = {}
    decided: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    facts: dict[str, dict[str, datetime]] = defaultdict(dict)
    for entry in LedgerEntry.objects.order_by("at"):
        for person in (ids[one] for one in entry.people if one in ids):
            facts[person] |= dict.fromkeys(entry.facts, entry.at)
            if not entry.facts:
                latest[person] = entry
                decided[person] |= _decisions(entry)
    _erase_again(actor, result, latest, decided, progress)
    _erase_conversations_again(actor, result, entries)
    _forget_again(actor, result, {person: tokens for person, tokens in facts.items() if tokens})
    sync.sync(thorough=False)
    return result


def _erase_again(
    actor: Actor,
    result: Replayed,
    latest: dict[str, LedgerEntry],
    decided: dict[str, dict[str, dict[str, str]]],
    progress: erase.Progress,
) -> None:
    groups: dict[LedgerEntry, list[str]] = defaultdict(list)
    for person, entry in latest.items():
        groups[entry].append(person)
    unfinished, privacy = approval.unfinished(list(latest)), attach().config.privacy
    drafts = []
    for entry, ids in groups.items():
        request = unfinished.get(ids[0]) if len(ids) == 1 else None
        # One opened after the erasure is a new request, which a replay does not answer.
        if request is None or not (request.cutoff or request.opened_at <= entry.at):
            request = requests.draft(actor, sorted(ids), requests.Details(), privacy)
        request.cutoff, request.decisions = entry.at, decided[ids[0]] | request.decisions
        drafts.append(request)
    wanted = []
    for request, plan in zip(drafts, erasure_plan.preview(actor, drafts, with_loose_ends=False), strict=True):
        if plan.held.updated_since:
            result.flagged[plan.person] = plan.held.updated_since
        if plan.on_hold and plan.found:
            result.on_hold.append(plan.person)
        elif plan.found or request.state == Request.State.APPROVED:
            request.state, request.approved_by, request.approved_at = Request.State.APPROVED, actor.name, timezone.now()
            wanted.append(request)
    with write_lock():
        for request in wanted:
            request.save()
    erase.execute(actor, [request.pk for request in wanted], progress)
    result.erased = list(Request.objects.filter(id__any=[request.pk for request in wanted]))


def _erase_conversations_again(actor: Actor, result: Replayed, entries: list[LedgerEntry]) -> None:
    """An unassigned conversation may be all that the backup has of somebody, so it is looked for by itself."""
    erased = {token: entry.at for entry in entries for token in entry.decisions.get(Decision.ERASE, ())}
    attachment = attach()
    for batch in holdings.all_conversations(attachment) if erased else ():
        ends = (LooseEnd(Category.UNASSIGNED_CONVERSATIONS, *item) for item in batch.items() if not item[1].candidates)
        matched = {end.subject: end for end in ends if end.token in erased}
        assert attachment.checkpoints
        for thread in conversations.describe(attachment.checkpoints, list(map(str, matched))):
            at = erased[matched[thread.id].token]
            if (thread.last_active or at) <= at:
                nobody = holdings.Holdings(("",), set())
                decisions.carry_out(actor, nobody, Sought({}, {}), matched[thread.id], Decision.ERASE, lambda: None)
                result.conversations += 1
            elif (thread.started or at) <= at:
                result.flagged.setdefault(_("unassigned"), []).append(thread.id)


def _forget_again(actor: Actor, result: Replayed, facts: dict[str, dict[str, datetime]]) -> None:
    attachment = attach()
    spellings = KnownIds(attachment) if facts else None
    for held in holdings.survey(attachment, [(person,) for person in facts], spellings) if spellings else ():
        refs = list(_forgotten(attachment, result, held, facts[held.person]))
        try:
            if refs:
                forget.forget(actor, refs)
                result.facts += len(refs)
        except Protected:
            result.on_hold.append(held.person)


def _forgotten(
    attachment: Attachment, result: Replayed, held: holdings.Holdings, tokens: dict[str, datetime]
) -> Iterable[Ref]:
    for row in attachment.read(held.memories):
        whole = Ref(row.address, (), row.memory.fingerprint)
        for ref in dict.fromkeys([whole, *(Ref(row.address, one.path, one.fingerprint) for one in row.reading.facts)]):
            # Written since, the customer may have said it again.
            at = tokens.get(forget.token(ref))
            if at and (row.memory.updated_at or at) <= at:
                yield ref
            elif at and (row.memory.created_at or at) <= at:
                result.flagged.setdefault(held.person, []).append(" / ".join(row.address))


def _known_ids() -> set[str]:
    ids = {person for one in ERASERS for person in one.model.objects.values_list("person", flat=True).distinct()}
    for model in (CatalogEntry, Conversation):
        ids.update(*model.objects.exclude(candidates=[]).values_list("candidates", flat=True))
    return ids - {""}


def _decisions(entry: LedgerEntry) -> dict[str, dict[str, str]]:
    reason = gettext_noop("Kept by the decision made at the original erasure.")
    return {token: {"decision": kind, "reason": reason} for kind, tokens in entry.decisions.items() for token in tokens}
