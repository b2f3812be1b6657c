"""Keeping a memory's embeddings true to its text."""

import json
import pkgutil
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from memoryadmin.errors import SetupError
from memoryadmin.rules.patterns import Address
from memoryadmin.store import database
from memoryadmin.store.memories import Memory, address_params
from memoryadmin.store.tables import StoreTables

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

READ = """
    SELECT v.field_name, v.embedding::text, v.updated_at < s.updated_at
    FROM {vectors} v JOIN {store} s USING (prefix, key) WHERE prefix = %s AND key = %s
"""
INSERT = """
    INSERT INTO {vectors} (prefix, key, field_name, embedding, created_at, updated_at)
    VALUES (%s, %s, %s, %s, clock_timestamp(), clock_timestamp())
"""
COUNT = """
    SELECT prefix, key, count(*) FROM unnest(%(prefixes)s::text[], %(keys)s::text[]) AS wanted(prefix, key)
    JOIN {vectors} USING (prefix, key) GROUP BY prefix, key
"""
DIMENSIONS = """
    SELECT atttypmod FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = %s AND relname = 'store_vectors' AND attname = 'embedding'
"""
COLUMN_TYPE = """
    SELECT tn.nspname::text, t.typname::text FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid
    JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_type t ON t.oid = atttypid
    JOIN pg_namespace tn ON tn.oid = typnamespace
    WHERE n.nspname = %s AND relname = 'store_vectors' AND attname = 'embedding'
"""


@dataclass(frozen=True)
class Plan:
    """All the vectors that a row should have, by field name."""

    vectors: dict[str, str]
    # Texts that should have a vector and get none, because there is no embedder.
    missing: int = 0


def read(tables: StoreTables, address: Address) -> dict[str, str]:
    return {name: vector for name, vector, _outdated in _read(tables, address)}


def counts(tables: StoreTables, addresses: Iterable[Address]) -> Counter[Address]:
    found = database.rows(COUNT.format(vectors=tables.vectors), address_params(addresses)) if tables.vectors else []
    return Counter({Address(prefix, key): number for prefix, key, number in found})


def dimensions(tables: StoreTables) -> int:
    return int(database.scalar(DIMENSIONS, [tables.store.schema]))


def plan(tables: StoreTables, old: Memory | None, new_raw: str, *, index_fields: Sequence[str], embedder: str) -> Plan:
    """Reuse the vector of each text that stays and embed the rest. This may be slow, so hold no lock."""
    if not tables.vectors:
        return Plan({})
    stored = _read(tables, old.address) if old else []
    # The row's own vectors tell how the agent indexed it: `put` can override the store's fields, or index nothing.
    paths = paths_of(name for name, _vector, _outdated in stored)
    paths |= {path for path in index_fields if not (old and texts(old.raw, [path]))}
    before, after = texts(old.raw, paths) if old else {}, texts(new_raw, paths)
    # A vector older than its row may be of an earlier text. It stays only if this edit leaves the texts alone.
    by_text = {
        before[name]: vector
        for name, vector, outdated in stored
        if name in before and (not outdated or (before == after and not embedder))
    }
    if embedder and (fresh := sorted(set(after.values()) - set(by_text))):
        by_text |= zip(fresh, embed(tables, embedder, fresh), strict=True)
    vectors = {name: by_text[text] for name, text in after.items() if text in by_text}
    return Plan(vectors, missing=len(after) - len(vectors))


def replace(tables: StoreTables, address: Address, vectors: dict[str, str]) -> None:
    if tables.vectors:
        database.execute(f"DELETE FROM {tables.vectors} WHERE prefix = %s AND key = %s", address)
        for name, vector in vectors.items():
            database.execute(INSERT.format(vectors=tables.vectors), [*address, name, vector])


@cache
def load_embedder(name: str) -> "Embeddings":
    """`local` or `local:MODEL`, `package.module:object`, or a name for LangChain's `init_embeddings`."""
    from langgraph.store.base.embed import ensure_embeddings

    if name.partition(":")[0] == "local":
        from memoryadmin.local_model import LocalEmbeddings

        return LocalEmbeddings(*filter(None, [name.partition(":")[2]]))
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as not_importable:
        try:
            return ensure_embeddings(name)
        except Exception as error:
            raise SetupError(
                _("MEMORYADMIN_EMBEDDINGS is neither importable (%(first)s) nor a model's name (%(second)s)")
                % {"first": not_importable, "second": error}
            ) from None
    return ensure_embeddings(found() if isinstance(found, type) else found)


def _read(tables: StoreTables, address: Address) -> list[tuple[str, str, bool]]:
    return database.rows(READ.format(vectors=tables.vectors, store=tables.store), address) if tables.vectors else []


def texts(raw: str, paths: Iterable[str]) -> dict[str, str]:
    """The texts that LangGraph would embed, under the names that it would give their vectors."""
    # Imported late: LangGraph takes a second to load, and most requests never embed.
    from langgraph.store.base.embed import get_text_at_path

    try:
        value = json.loads(raw)
    except (ValueError, RecursionError):
        return {}
    named: dict[str, str] = {}
    for path in paths:
        found = get_text_at_path(value, path)
        named |= {f"{path}.{index}" if len(found) > 1 else path: text for index, text in enumerate(found)}
    return named


def paths_of(names: Iterable[str]) -> set[str]:
    """The indexed fields that vectors of these names came from."""
    return {re.sub(r"\.\d+$", "", name) for name in names}


def column_type(tables: StoreTables) -> tuple[str, str]:
    """The schema that pgvector is in, quoted, and `vector` or `halfvec`."""
    schema, kind = database.rows(COLUMN_TYPE, [tables.store.schema])[0]
    return database.identifier(schema), database.identifier(kind)


def embed(tables: StoreTables, embedder: str, said: list[str]) -> list[str]:
    """Queries too, as PostgresStore does."""
    model = load_embedder(embedder)
    try:
        vectors = [[float(number) for number in vector] for vector in model.embed_documents(said)]
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(
            _("The embedder failed (%(cause)s), so nothing was done. Try again, or check MEMORYADMIN_EMBEDDINGS.")
            % {"cause": type(error).__name__}
        ) from error
    expected = dimensions(tables)
    if expected > 0 and (wrong := next((vector for vector in vectors if len(vector) != expected), None)) is not None:
        raise SetupError(
            _("The embedder gives %(given)d dimensions and the store has %(expected)d. Use the agents' own embedder.")
            % {"given": len(wrong), "expected": expected}
        )
    return [json.dumps(vector) for vector in vectors]
