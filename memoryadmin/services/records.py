"""Requests and sweeps as a program reads them: by id, and in an order that working on them does not disturb."""

from django.db.models import Q
from django.utils.translation import gettext as _

from memoryadmin.errors import NotFound
from memoryadmin.models import Request, Sweep
from memoryadmin.services import limits, paging, people
from memoryadmin.services.access import Actor, Permission


def requests(
    actor: Actor, *, state: str = "", kind: str = "", person: str = "", reference: str = "", cursor: str = ""
) -> paging.Page[Request]:
    """Newest first. The inbox pages by row number, which skips a request whenever an earlier one is closed."""
    actor.require(Permission.OPEN_REQUESTS, honours_limit=True)
    exact = {"state": state, "kind": kind, "reference": reference}
    rows = Request.objects.filter(**{name: wanted for name, wanted in exact.items() if wanted})
    if person:
        rows = rows.filter(Q(people__hold_any=[person, *people.resolve([person])[person]]))
    return paging.newest_first(limits.begun_inside(rows).select_related("receipt"), "opened_at", cursor=cursor)


def sweep(actor: Actor, sweep_id: int) -> Sweep:
    actor.require(Permission.SWEEP)
    if found := Sweep.objects.filter(pk=sweep_id).first():
        return found
    raise NotFound(_("There is no such sweep."))
