"""What staff, and the person through the agent, have said about facts, read for many memories at once."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db.models import Max

from memoryadmin.models import Confirmation, Mark
from memoryadmin.models.guard import AgentConfirmation
from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.hits import Row, Standing
from memoryadmin.rules.patterns import Address
from memoryadmin.services import catalog
from memoryadmin.services.attachment import Examined

# By address, then by the fact's fingerprint.
Standings = dict[Address, dict[str, Standing]]


def of(addresses: Collection[Address]) -> Standings:
    found: Standings = defaultdict(dict)
    confirmations = catalog.at(Confirmation.objects.all(), addresses).values_list("prefix", "key", "fingerprint")
    for prefix, key, fingerprint, latest in confirmations.annotate(latest=Max("at")):
        found[Address(prefix, key)][fingerprint] = Standing(confirmed=latest)
    by_agent = catalog.at(AgentConfirmation.objects.all(), addresses)
    for prefix, key, fingerprint, at in by_agent.values_list("prefix", "key", "fingerprint", "at"):
        known = found[Address(prefix, key)]
        known[fingerprint] = Standing(confirmed=max(at, known.get(fingerprint, Standing()).confirmed or at))
    marks = catalog.at(Mark.objects.exclude(kind=Mark.Kind.ASK), addresses)
    for prefix, key, fingerprint, kind in marks.values_list("prefix", "key", "fingerprint", "kind"):
        known = found[Address(prefix, key)]
        standing = known.get(fingerprint, Standing())
        known[fingerprint] = (
            standing._replace(pinned=True) if kind == Mark.Kind.PIN else standing._replace(expires=True)
        )
    return found


def rows(found: Sequence[Examined]) -> list[Row]:
    """The memories as the detectors take them."""
    standings = of([examined.address for examined in found])
    lazy.in_stages(found, "memory.value", "unmasked")
    return [row(examined, standings.get(examined.address, {})) for examined in found]


def row(examined: Examined, standings: dict[str, Standing] | None = None) -> Row:
    memory = examined.memory
    return Row(
        examined.address,
        memory.value,
        examined.unmasked,
        examined.kind,
        examined.owner.layout,
        memory.updated_at,
        memory.expires_at is not None,
        standings or {},
    )
