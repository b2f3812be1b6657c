"""Where a run stands, and the checks that keep two processes from taking the same step."""

from collections.abc import Sequence

from django.db.models import Count
from django.utils import timezone

from memoryadmin.models import Role, Run, RunItem
from memoryadmin.services import limits
from memoryadmin.services.access import Actor


class Overtaken(Exception):
    """Another process took these items, or the run was stopped."""


def tally(run: Run) -> dict[str, int]:
    return dict(run.items.values_list("outcome").annotate(number=Count("*")))


def close(run: Run, state: str) -> None:
    """The caller holds the write lock."""
    ended = {"state": state, "counts": tally(run), "finished_at": timezone.now(), "question": "", "error": ""}
    Run.objects.filter(pk=run.pk, state=run.state).update(**ended)


def require_current(run: Run) -> None:
    if not Run.objects.filter(pk=run.pk, state=run.state).exists():
        raise Overtaken


def require_untouched(run: Run, items: Sequence[RunItem]) -> None:
    require_current(run)
    if RunItem.objects.filter(id__any=[item.pk for item in items], outcome=items[0].outcome).count() != len(items):
        raise Overtaken


def approver(run: Run) -> Actor:
    return Actor(run.approved_by, (Role.OPERATOR,), limit=limits.Limit.of(run.namespaces))
