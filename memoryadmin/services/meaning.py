"""Searching memory by meaning, with the agents' own embedder and vectors."""

from collections.abc import Collection
from dataclasses import dataclass

from django.conf import settings
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, SetupError
from memoryadmin.rules import values
from memoryadmin.rules.patterns import Address
from memoryadmin.services import browse, owned, subjects
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach
from memoryadmin.store import similarity, vectors

SHOWN = 30
SHOWN_BELOW = 5
MAX_QUERY_LENGTH = 2000


@dataclass(frozen=True)
class Results:
    similar: list[tuple[float, browse.Listed]]
    # The closest of those below the cut-off.
    below: list[tuple[float, browse.Listed]]
    cutoff: float
    # More than those shown reach the cut-off.
    more: bool


def obstacle(attachment: Attachment | None = None) -> str:
    """Why there is no search by meaning, and what to do about it. Empty when there is."""
    if not (attachment or attach()).store.vectors:
        return _(
            "This store has no embeddings. The agents get them from PostgresStore's `index` setting, which needs "
            "pgvector. Then set MEMORYADMIN_EMBEDDINGS to the same embedder."
        )
    if not settings.EMBEDDINGS:
        return _(
            "No embedder is set up. An admin can set MEMORYADMIN_EMBEDDINGS to the one that the agents use, as "
            "package.module:object, a name such as openai:text-embedding-3-small, or local, and restart."
        )
    return ""


def search(actor: Actor, query: str, *, person: str = "", cutoff: float | None = None) -> Results:
    actor.require(Permission.READ, honours_limit=True)
    attachment = attach()
    cutoff = attachment.config.recall.cutoff if cutoff is None else cutoff
    if person:
        subjects.viewed(actor, person)
        by_kind, _ambiguous = owned.addresses_of(attachment, person)
        found = scores(attachment, query, [address for addresses in by_kind.values() for address in addresses])
    elif actor.limit:
        vector = _embedded(attachment, query)
        found = similarity.nearest_within(attachment.store, vector, actor.limit.expressions, limit=SHOWN + 1)
    else:
        found = similarity.nearest(attachment.store, _embedded(attachment, query), limit=SHOWN + 1)
    best = sorted(found, key=lambda address: (-found[address], address))
    above = [address for address in best if found[address] >= cutoff]
    below = best[len(above) :][:SHOWN_BELOW] if len(above) <= SHOWN else []
    rows = [(found[row.examined.address], row) for row in browse.listed(attachment.read([*above[:SHOWN], *below]))]
    similar = [row for row in rows if row[0] >= cutoff]
    return Results(similar, rows[len(similar) :], cutoff, len(above) > SHOWN)


def scores(attachment: Attachment, query: str, addresses: Collection[Address]) -> dict[Address, float]:
    return similarity.scores(attachment.store, _embedded(attachment, query), addresses)


def _embedded(attachment: Attachment, query: str) -> str:
    if why := obstacle(attachment):
        raise SetupError(why)
    values.check_text(query)
    if not 0 < len(query.strip()) <= MAX_QUERY_LENGTH:
        raise InvalidInput(_("Type between 1 and %(limit)d characters.") % {"limit": MAX_QUERY_LENGTH})
    return vectors.embed(attachment.store, settings.EMBEDDINGS, [query])[0]
