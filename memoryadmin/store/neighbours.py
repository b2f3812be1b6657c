"""Which of a person's memories lie close together, by the vectors that the agents stored."""

from collections.abc import Sequence

from memoryadmin.rules.patterns import Address
from memoryadmin.store import database, vectors
from memoryadmin.store.memories import address_params
from memoryadmin.store.tables import StoreTables

# Each memory is compared with this many that came before it, which keeps the work linear.
WINDOW = 50

# A vector older than its row may be of an earlier text.
CLOSE = """
    WITH embedded AS MATERIALIZED (
        SELECT w.place, w.owner, v.field_name, v.embedding
        FROM unnest(%(prefixes)s::text[], %(keys)s::text[], %(owners)s::int[])
             WITH ORDINALITY w(prefix, key, owner, place),
        LATERAL (SELECT v.field_name, v.embedding FROM {vectors} v JOIN {store} s USING (prefix, key)
                 WHERE v.prefix = w.prefix AND v.key = w.key AND v.updated_at >= s.updated_at
                 ORDER BY v.field_name LIMIT 1) v
    )
    SELECT a.place, b.place FROM embedded a CROSS JOIN generate_series(0, 1) step
    JOIN embedded b ON b.owner = a.owner AND b.place / {window} = a.place / {window} + step
    WHERE b.place - a.place BETWEEN 1 AND {window} AND a.field_name = b.field_name
      AND a.embedding OPERATOR({schema}.<=>) b.embedding <= %(distance)s
"""


def close_pairs(
    tables: StoreTables, groups: Sequence[Sequence[Address]], *, similarity: float
) -> list[tuple[Address, Address]]:
    """Pairs within each group whose cosine similarity is at least that."""
    addresses = [address for group in groups for address in group]
    if not (tables.vectors and addresses):
        return []
    schema = vectors.column_type(tables)[0]
    sql = CLOSE.format(vectors=tables.vectors, store=tables.store, window=WINDOW, schema=schema)
    owners = [number for number, group in enumerate(groups) for _address in group]
    found = database.rows(sql, {**address_params(addresses), "owners": owners, "distance": 1 - similarity})
    return [(addresses[one - 1], addresses[other - 1]) for one, other in found]
