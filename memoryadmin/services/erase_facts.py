"""Executing an erasure request that names only certain facts."""

from contextlib import suppress
from functools import partial

from django.utils.translation import gettext_noop

from memoryadmin.errors import MemoryAdminError
from memoryadmin.models import Request, Revision, VaultItem
from memoryadmin.services import audit, catalog, erasure_plan, forget, protections, quarantine, receipts, requests
from memoryadmin.services.access import Actor
from memoryadmin.services.attachment import attach, write_lock
from memoryadmin.services.protections import Protected
from memoryadmin.services.revise import Ref

# The officer's word that the facts which changed since the request are gone, not reworded.
CHANGED_ARE_GONE = {"changed_facts": {"decision": "erase", "reason": ""}}


def execute(actor: Actor, request: Request) -> None:
    """A fact that changed since the request may only have been reworded, so it is reported, not guessed at."""
    try:
        protections.refuse_changes(request.people, attach().rules, removing=True)
    except Protected:
        requests.withdraw_approval([request])
        return
    refs = requests.refs(request)
    present = [ref for ref in refs if forget.is_present(ref)]
    with suppress(MemoryAdminError):  # they stay, and the recount says so
        if present:
            forget.forget(
                actor, present, then=partial(requests.count_deleted, request.pk, "chosen_facts", len(present))
            )
        for item in quarantine.holding(refs):
            quarantine.purge(actor, item.pk)
        # One that was deleted or edited meanwhile lives on in the history.
        for address in {ref.address for ref in refs if ref not in present}:
            forget.forget_history(actor, address)
    note = gettext_noop("The person's other memories, and their conversations, which may hold the same words.")
    not_reached = [note, *erasure_plan.not_reached(actor)]
    audit.seal(wait=True)
    with write_lock():
        for current in requests.approved([request.pk]):
            left = sum(_may_remain(ref, current.decisions == CHANGED_ARE_GONE) for ref in requests.refs(current))
            findings = receipts.Findings(
                current, {"chosen_facts": 0} | current.deleted, {"chosen_facts": left} if left else {}
            )
            receipts.issue(actor, [findings], not_reached)


def _may_remain(ref: Ref, changed_are_gone: bool) -> bool:
    if (
        forget.is_present(ref)
        or quarantine.holding([ref])
        or any(catalog.at(model.objects.all(), [ref.address]).exists() for model in (VaultItem, Revision))
    ):
        return True
    return not changed_are_gone and attach().read_one(ref.address) is not None
