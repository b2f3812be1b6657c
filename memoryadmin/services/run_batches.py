"""Which of a run's items share a transaction, and what becomes of those that it refuses."""

from collections.abc import Callable, Sequence

from memoryadmin.errors import InvalidInput, NotFound
from memoryadmin.models import Run, RunItem
from memoryadmin.rules.patterns import Address
from memoryadmin.services.protections import Protected
from memoryadmin.services.revise import Conflict

State, Outcome = Run.State, RunItem.Outcome
ITEMS_AT_ONCE = 25
CANDIDATES = 200


def apart(items: Sequence[RunItem], addresses: Callable[[RunItem], set[Address]]) -> list[RunItem]:
    """A transaction changes a row once. Items of one row keep their order."""
    batch: list[RunItem] = []
    taken: set[Address] = set()
    for item in items:
        if taken.isdisjoint(addresses(item)) and len(batch) < ITEMS_AT_ONCE:
            batch.append(item)
        taken |= addresses(item)
    return batch


def one_by_one_on_failure(run: Run, items: Sequence[RunItem], attempt: Callable[[Sequence[RunItem]], None]) -> None:
    try:
        attempt(items)
    except (Conflict, NotFound, InvalidInput) as refusal:
        if len(items) > 1:
            for item in items:
                one_by_one_on_failure(run, [item], attempt)
            return
        outcome = Outcome.REFUSED if isinstance(refusal, InvalidInput) else Outcome.CHANGED
        outcome = Outcome.HELD if isinstance(refusal, Protected) else outcome
        unchanged = RunItem.objects.filter(pk=items[0].pk, outcome=items[0].outcome)
        unchanged.update(outcome=Outcome.OVERTAKEN if run.state == State.UNDOING else outcome)
