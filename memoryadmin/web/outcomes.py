"""Telling the account what a change did."""

from django.contrib import messages
from django.http import HttpResponse
from django.utils.translation import gettext as _

from memoryadmin.rules.patterns import Address
from memoryadmin.services.revise import Saved
from memoryadmin.web import http, links


def saved(request: http.Request, result: Saved, message: str, address: Address | None = None) -> HttpResponse:
    """Messages travel in a cookie, so they hold no content. The tag is the change that Undo takes back."""
    revisions = result.revisions
    undo = str(revisions[0].pk) if len(revisions) == 1 and revisions[0].can_undo else ""
    messages.success(request, message if revisions else _("Nothing was changed."), extra_tags=undo)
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
