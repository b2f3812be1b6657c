"""How a memory's vectors differ from those that its value calls for."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memoryadmin.rules.patterns import Address
from memoryadmin.store import database, vectors
from memoryadmin.store.memories import Memory, address_params
from memoryadmin.store.tables import StoreTables

PRESENT = """
    SELECT prefix, key, v.field_name, coalesce(v.updated_at < s.updated_at, false)
    FROM unnest(%(prefixes)s::text[], %(keys)s::text[]) AS wanted(prefix, key)
    JOIN {vectors} v USING (prefix, key) JOIN {store} s USING (prefix, key)
"""
# The foreign key prevents these, but a restored or hand-made table may lack it.
ROWLESS = "FROM {vectors} v WHERE NOT EXISTS (SELECT FROM {store} s WHERE s.prefix = v.prefix AND s.key = v.key)"


@dataclass(frozen=True)
class Diagnosis:
    """Texts by the name of their vector, and the names of vectors that have no text."""

    missing: dict[str, str]
    outdated: dict[str, str]
    orphaned: list[str]


def diagnose(tables: StoreTables, found: Collection[Memory], index_fields: Sequence[str]) -> dict[Address, Diagnosis]:
    """Of those with something wrong."""
    present: dict[Address, dict[str, bool]] = defaultdict(dict)
    sql = PRESENT.format(vectors=tables.vectors, store=tables.store)
    for prefix, key, name, outdated in database.rows(sql, address_params(memory.address for memory in found)):
        present[Address(prefix, key)][name] = outdated
    diagnoses = {}
    for memory in found:
        held = present[memory.address]
        # `put` can override the store's fields, and the row's own vectors tell when it did.
        own = vectors.paths_of(held)
        texts = {} if own <= set(index_fields) else vectors.texts(memory.raw, own)
        texts = texts or vectors.texts(memory.raw, index_fields)
        diagnosis = Diagnosis(
            {name: text for name, text in texts.items() if name not in held},
            {name: text for name, text in texts.items() if held.get(name)},
            sorted(held.keys() - texts.keys()),
        )
        if diagnosis.missing or diagnosis.outdated or diagnosis.orphaned:
            diagnoses[memory.address] = diagnosis
    return diagnoses


def mend(tables: StoreTables, address: Address, *, drop: Collection[str], put: dict[str, str]) -> None:
    """The caller has locked the memory."""
    sql = f"DELETE FROM {tables.vectors} WHERE prefix = %s AND key = %s AND field_name = ANY(%s)"
    database.execute(sql, [*address, [*drop, *put]])
    for name, vector in put.items():
        database.execute(vectors.INSERT.format(vectors=tables.vectors), [*address, name, vector])


def count_rowless(tables: StoreTables) -> int:
    return int(database.scalar("SELECT count(*) " + ROWLESS.format(vectors=tables.vectors, store=tables.store)))


def delete_rowless(tables: StoreTables) -> int:
    return database.execute("DELETE " + ROWLESS.format(vectors=tables.vectors, store=tables.store))
