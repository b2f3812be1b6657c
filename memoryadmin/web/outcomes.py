"""Telling the account what a change did."""

from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from memoryadmin.models import Revision
from memoryadmin.rules.patterns import Address
from memoryadmin.services import history
from memoryadmin.services.revise import Saved
from memoryadmin.web import http, links

UNDONE_TOGETHER = 20


def saved(request: http.Request, result: Saved, message: str, address: Address | None = None) -> HttpResponse:
    """Messages travel in a cookie, so they hold no content. A tag is where the message's button leads."""
    revisions, undo = result.revisions, ""
    if 0 < len(revisions) <= UNDONE_TOGETHER and all(revision.can_undo for revision in revisions):
        undo = (
            f"{reverse('change_undo', args=[revisions[0].pk])}?{urlencode([('also', one.pk) for one in revisions[1:]])}"
        )
    messages.success(request, message if revisions else _("Nothing was changed."), extra_tags=undo.rstrip("?"))
    _point_to_conversations(request, revisions[:UNDONE_TOGETHER])
    warn_of_embeddings(request, result)
    if not revisions:
        return http.leave(request, links.memory(address) if address else links.url("overview"))
    return http.leave(request, links.home_of(Address(revisions[0].prefix, revisions[0].key), revisions[0].person))


def warn_of_embeddings(request: http.Request, result: Saved) -> None:
    if result.unembedded:
        messages.warning(
            request,
            _(
                "No embedder is set up, so the old embedding was removed and no new one made: the agent's search by "
                "meaning will not find this text. An admin can set MEMORYADMIN_EMBEDDINGS."
            ),
        )


def _point_to_conversations(request: http.Request, revisions: list[Revision]) -> None:
    for revision in revisions:
        if count := len(revision.conversations or history.conversations_holding(request.actor, [revision])):
            said = ngettext(
                "%(count)d conversation still holds the old text.",
                "%(count)d conversations still hold the old text.",
                count,
            )
            messages.warning(request, said % {"count": count}, extra_tags=reverse("change", args=[revision.pk]))
            return
