"""Taking back what a run did, a batch at a time."""

from collections.abc import Sequence
from functools import partial

from memoryadmin.models import Revision, Run, RunItem
from memoryadmin.rules.patterns import Address
from memoryadmin.services import history, revise, run_batches, run_state
from memoryadmin.services.attachment import Attachment, write_lock
from memoryadmin.services.revise import Change, Saved

State, Outcome = Run.State, RunItem.Outcome


def step(run: Run) -> None:
    """From the last change to the first, so that a list gets its order back."""
    if not (done := list(run.items.filter(outcome=Outcome.DONE).order_by("-id")[: run_batches.CANDIDATES])):
        with write_lock():
            run_state.close(run, State.UNDONE)
        return
    made = Revision.objects.filter(id__any=[pk for item in done for pk in item.revisions]).values_list(
        "id", "prefix", "key", "undone"
    )
    addresses = {pk: Address(prefix, key) for pk, prefix, key, _undone in made}
    by_hand = {pk for pk, _prefix, _key, undone in made if undone}

    # As when several items share a revision.
    if taken_back := [item.pk for item in done if by_hand.issuperset(item.revisions)]:
        RunItem.objects.filter(id__any=taken_back, outcome=Outcome.DONE).update(outcome=Outcome.UNDONE)
        return

    def take_back(items: Sequence[RunItem]) -> None:
        def decide(attachment: Attachment) -> list[Change]:
            return [history.undoing(attachment, pk) for item in items for pk in item.revisions if pk not in by_hand]

        def finish(saved: Saved) -> None:
            RunItem.objects.filter(id__any=[item.pk for item in items]).update(outcome=Outcome.UNDONE)

        recheck = partial(run_state.require_untouched, run, items)
        revise.commit(run_state.approver(run), decide, reason="", recheck=recheck, finish=finish)

    batch = run_batches.apart(done, lambda item: {addresses[pk] for pk in item.revisions if pk in addresses})
    run_batches.one_by_one_on_failure(run, batch, take_back)
