"""Search by meaning. In SQL, because LangGraph's own `search` renews the expiry of what it finds."""

from collections.abc import Collection

from django.db import transaction

from memoryadmin.rules.patterns import Address
from memoryadmin.store import database, vectors
from memoryadmin.store.memories import address_params
from memoryadmin.store.tables import StoreTables

# A memory may have a vector for each of its fields. HNSW gives no more rows than it is told to look at.
VECTORS_PER_MEMORY = 4
MAX_LOOKED_AT = 1000

AMONG = """
    SELECT prefix, key, 1 - min({distance}) FROM unnest(%(prefixes)s::text[], %(keys)s::text[]) AS wanted(prefix, key)
    JOIN {vectors} USING (prefix, key) GROUP BY prefix, key
"""
EXACT = """
    SELECT prefix, key, 1 - min({distance}) AS score FROM {vectors}
    GROUP BY prefix, key ORDER BY min({distance}), prefix, key LIMIT %(limit)s
"""
WITHIN = """
    SELECT prefix, key, 1 - min({distance}) AS score FROM {vectors}
    WHERE (prefix, key) IN (SELECT prefix, key FROM {store} WHERE {matching})
    GROUP BY prefix, key ORDER BY min({distance}), prefix, key LIMIT %(limit)s
"""
NEAREST = """
    SELECT prefix, key, 1 - min(distance) AS score
    FROM (SELECT prefix, key, {distance} AS distance FROM {vectors} ORDER BY {distance} LIMIT %(looked_at)s) nearest
    GROUP BY prefix, key ORDER BY score DESC, prefix, key LIMIT %(limit)s
"""


def scores(tables: StoreTables, query: str, addresses: Collection[Address]) -> dict[Address, float]:
    """The cosine similarity of each memory that has a vector, exactly. `query` is a vector."""
    return _run(tables, AMONG, {"query": query, **address_params(addresses)})


def nearest(tables: StoreTables, query: str, *, limit: int) -> dict[Address, float]:
    """Over the whole store, through the agents' own index where they have one."""
    looked_at = min(limit * VECTORS_PER_MEMORY, MAX_LOOKED_AT)
    with transaction.atomic():
        database.execute("SELECT set_config('hnsw.ef_search', %s, true)", [str(looked_at)])
        found = _run(tables, NEAREST, {"query": query, "looked_at": looked_at, "limit": limit})
    # Either the store is small, or a few memories with many vectors filled the list.
    return found if len(found) == limit else _run(tables, EXACT, {"query": query, "limit": limit})


def nearest_within(tables: StoreTables, query: str, expressions: list[str], *, limit: int) -> dict[Address, float]:
    """Exactly, in the namespaces that match one of the regular expressions."""
    named = {f"namespace{number}": expression for number, expression in enumerate(expressions)}
    matching = " OR ".join(f"prefix ~ %({name})s" for name in named)
    return _run(tables, WITHIN, {"query": query, "limit": limit, **named}, matching=matching)


def _run(tables: StoreTables, template: str, params: dict[str, object], **parts: str) -> dict[Address, float]:
    schema, kind = vectors.column_type(tables)
    distance = f"embedding OPERATOR({schema}.<=>) %(query)s::{schema}.{kind}"
    found = database.rows(
        template.format(vectors=tables.vectors, distance=distance, store=tables.store, **parts), params
    )
    # A vector of zeros has no direction.
    return {Address(prefix, key): score for prefix, key, score in found if score == score}
