"""What staff, and the person through the agent, have said about facts, read for many memories at once."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from memoryadmin.models import Mark
from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.hits import Row, Standing
from memoryadmin.rules.patterns import Address
from memoryadmin.services.attachment import Examined
from memoryadmin.store import database, memories

# An empty table is not probed.
_FROM = "FROM {0} WHERE prefix = wanted.prefix AND key = wanted.key AND (SELECT EXISTS (SELECT FROM {0}))".format
SAID = f"""
    SELECT prefix, key, fingerprint, max(at), bool_or(kind = '{Mark.Kind.PIN}'), bool_or(kind = '{Mark.Kind.EXPIRY}')
    FROM unnest(%(prefixes)s::text[], %(keys)s::text[]) wanted(prefix, key), LATERAL (
        SELECT fingerprint, at, '' AS kind {_FROM("memoryadmin_confirmation")}
        UNION ALL SELECT fingerprint, at, '' {_FROM("memoryadmin_agentconfirmation")}
        UNION ALL SELECT fingerprint, NULL, kind {_FROM("memoryadmin_mark")} AND kind <> '{Mark.Kind.ASK}'
        OFFSET 0) said
    GROUP BY 1, 2, 3
"""

# By address, then by the fact's fingerprint.
Standings = dict[Address, dict[str, Standing]]


def of(addresses: Collection[Address]) -> Standings:
    found: Standings = defaultdict(dict)
    for prefix, key, fingerprint, *standing in database.rows(SAID, memories.address_params(addresses)):
        found[Address(prefix, key)][fingerprint] = Standing(*standing)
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
