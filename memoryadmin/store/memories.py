"""Reading memories. Plain SELECTs only: LangGraph's own `get` and `search` renew expiry and lock rows."""

import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from memoryadmin.backend import arrays
from memoryadmin.rules import lazy, patterns, values
from memoryadmin.rules.config import Layout
from memoryadmin.rules.ownership import Ownership
from memoryadmin.rules.patterns import PERSON, Address
from memoryadmin.rules.values import Json
from memoryadmin.store import database
from memoryadmin.store.tables import StoreTables

# Most values have none of the fields, which the first test finds out ten times sooner.
FIELDS = """CASE WHEN s.value ?| ARRAY(SELECT split_part(f, '.', 1) FROM unnest(%(fields)s::text[]) f)
                   OR jsonb_typeof(s.value) = 'array'
    THEN (SELECT jsonb_object_agg(f, s.value #> string_to_array(f, '.')) FROM unnest(%(fields)s::text[]) f
          WHERE s.value #> string_to_array(f, '.') IS NOT NULL)::text END"""
# Python has no date for 'infinity', which means what NULL does.
EXPIRES_AT = "CASE WHEN s.expires_at < '9999-12-30' THEN greatest(s.expires_at, '0002-01-01') END"
HEADER = f"s.prefix, s.key, s.created_at, s.updated_at, {FIELDS}"
AT_ADDRESSES = (
    "unnest(%(prefixes)s::text[], %(keys)s::text[]) AS wanted(prefix, key) JOIN {store} s USING (prefix, key)"
)
# "/" follows "." in byte order, so this range of the prefix index holds a namespace and all below it.
UNDER = "s.prefix ~>=~ {head} AND s.prefix ~<~ ({head} || '/') AND starts_with(s.prefix || '.', {head} || '.')"
# The namespaces are picked in the index, so that the rows of the others are not read.
UNDER_BUT_NOT_IN = f"""s.prefix = ANY(ARRAY(
    SELECT DISTINCT prefix FROM {{store}} s WHERE {UNDER} AND s.prefix <> ALL(%(skipped)s::text[])))"""
NEWEST = """
    SELECT wanted, newest.* FROM unnest(%s::text[]) wanted, LATERAL (
        SELECT key, created_at, updated_at, (SELECT count(*) FROM {store} WHERE prefix = wanted) FROM {store}
        WHERE prefix = wanted ORDER BY coalesce(updated_at, 'epoch') DESC, key COLLATE "C" LIMIT %s) newest
"""


class Header(NamedTuple):
    """Enough of a row to tell whose it is."""

    address: Address
    created_at: datetime | None
    updated_at: datetime | None
    fields: dict[str, Json]


@dataclass(frozen=True)
class Memory:
    address: Address
    raw: str
    created_at: datetime | None = None
    updated_at: datetime | None = None
    expires_at: datetime | None = None
    ttl_minutes: int | None = None
    fields: dict[str, Json] = field(default_factory=dict)

    @lazy.attribute
    def value(self) -> Json:
        return values.loads(self.raw)

    @lazy.attribute
    def fingerprint(self) -> str:
        return values.digest(self.value)

    @property
    def namespace(self) -> patterns.Namespace:
        return patterns.split(self.address.prefix)


def columns(tables: StoreTables) -> str:
    expiry = f"{EXPIRES_AT}, s.ttl_minutes" if tables.has_expiry else "NULL, NULL"
    return f"s.prefix, s.key, s.value::text, s.created_at, s.updated_at, {expiry}, {FIELDS}"


def from_row(row: Sequence[Any]) -> Memory:
    prefix, key, raw, created_at, updated_at, expires_at, ttl_minutes, fields = row
    return Memory(Address(prefix, key), raw, created_at, updated_at, expires_at, ttl_minutes, fields_from(fields))


def header_from_row(row: Sequence[Any]) -> Header:
    prefix, key, created_at, updated_at, fields = row
    return Header(Address(prefix, key), created_at, updated_at, fields_from(fields))


def address_params(addresses: Iterable[Address]) -> dict[str, Any]:
    addresses = list(addresses)
    return {
        "prefixes": arrays.texts([one[0] for one in addresses]),
        "keys": arrays.texts([one[1] for one in addresses]),
    }


def fetch(
    tables: StoreTables, rules: Ownership, addresses: Iterable[Address], *, lock: bool = False
) -> dict[Address, Memory]:
    sql = f"SELECT {columns(tables)} FROM {AT_ADDRESSES.format(store=tables.store)}"
    params = {**address_params(addresses), "fields": list(rules.deciding_fields)}
    found = map(from_row, database.rows(sql + (" FOR UPDATE OF s NOWAIT" if lock else ""), params))
    return {memory.address: memory for memory in found}


def headers(tables: StoreTables, rules: Ownership, addresses: Iterable[Address], *, lock: bool = False) -> list[Header]:
    sql = f"SELECT {HEADER} FROM {AT_ADDRESSES.format(store=tables.store)}"
    params = {**address_params(addresses), "fields": list(rules.deciding_fields)}
    return list(map(header_from_row, database.rows(sql + (" FOR UPDATE OF s NOWAIT" if lock else ""), params)))


def in_namespace(tables: StoreTables, prefix: str, *, limit: int) -> list[Address]:
    sql = f"SELECT prefix, key FROM {tables.store} WHERE prefix = %s ORDER BY key LIMIT %s"
    return [Address(*row) for row in database.rows(sql, [prefix, limit])]


def newest_in(tables: StoreTables, prefixes: Collection[str], *, limit: int) -> tuple[list[Header], dict[str, int]]:
    """Up to `limit` rows of each namespace, without their fields, and how many it holds."""
    found = database.rows(NEWEST.format(store=tables.store), [list(prefixes), limit])
    return [header_from_row((*row[:-1], None)) for row in found], {row[0]: row[-1] for row in found}


def keys_by_creation(
    tables: StoreTables, prefixes: Collection[str], moment: datetime
) -> list[tuple[str, bool, list[str]]]:
    """A namespace, whether these of its rows were created after the moment, and their keys in no order."""
    sql = f"""SELECT prefix, (created_at > %s) IS TRUE, json_agg(key)::text FROM {tables.store}
              WHERE prefix = ANY(%s::text[]) GROUP BY 1, 2"""
    return [(prefix, later, json.loads(keys)) for prefix, later, keys in database.rows(sql, [moment, list(prefixes)])]


def with_word(tables: StoreTables, prefixes: Collection[str], word: str) -> list[Header]:
    """The rows of these namespaces whose JSON holds it, without their fields."""
    sql = f"SELECT prefix, key, created_at, updated_at, NULL FROM {tables.store} WHERE prefix = ANY(%s::text[])"
    params = [list(prefixes), f"%{database.like(word)}%".encode()]
    return list(map(header_from_row, database.rows(f"{sql} AND jsonb_send(value) LIKE %s", params)))


def candidates(
    tables: StoreTables, rules: Ownership, people: Collection[str], *, scan: bool = True, skipped: Collection[str] = ()
) -> list[Header]:
    """Every row that a layout could give to one of these people, and some that it does not: the rules decide.

    Layouts that an index can answer are probed. All the others share one scan, which `scan=False` leaves out.
    `skipped` are namespaces to leave out.
    """
    params: dict[str, Any] = {"fields": list(rules.deciding_fields), "skipped": list(skipped)}

    def param(value: Any) -> str:
        params[name := f"p{len(params)}"] = value
        return f"%({name})s"

    heads: set[str] = set()
    addresses: set[Address] = set()
    scanned: list[str] = []
    for layout in rules.config.layouts:
        pattern = layout.pattern
        if (index := pattern.person_index) is not None:
            labels = [pattern.labels[index].replace(PERSON, rules.label(person)) for person in people]
            if index == len(pattern.literal_head):
                heads.update(".".join([*pattern.literal_head, label]) for label in labels)
            else:
                scanned.append(_within(layout, f"split_part(s.prefix, '.', {index + 1}) = ANY({param(labels)})", param))
        if layout.key and layout.keyed_by_person:
            keys = [layout.key.replace(PERSON, person) for person in people]
            if _is_one_namespace(layout):
                addresses.update(Address(layout.namespace, key) for key in keys)
            else:
                scanned.append(_within(layout, f"s.key = ANY({param(keys)})", param))
        if layout.person_field:
            held = f"s.value #> {param(list(values.field_path(layout.person_field)))}::text[]"
            scanned.append(_within(layout, names_any(held, param(list(people))), param))

    params |= address_params(addresses)
    under = (UNDER_BUT_NOT_IN if skipped else UNDER).format(head="head", store=tables.store)
    queries = [
        f"SELECT found.* FROM unnest({param(sorted(heads))}::text[]) head, LATERAL "
        f"(SELECT {HEADER} FROM {tables.store} s WHERE {under} OFFSET 0) found",
        f"SELECT {HEADER} FROM {AT_ADDRESSES.format(store=tables.store)}",
    ]
    if scan and scanned:
        queries.append(f"SELECT {HEADER} FROM {tables.store} s WHERE {' OR '.join(scanned)}")
    with database.patiently() if scan and scanned else nullcontext():
        found = map(header_from_row, database.rows(" UNION ALL ".join(queries), params))
    return list({header.address: header for header in found if header.address.prefix not in skipped}.values())


def needs_scan(layout: Layout) -> bool:
    index = layout.pattern.person_index
    return (
        (index is not None and index != len(layout.pattern.literal_head))
        or (layout.keyed_by_person and not _is_one_namespace(layout))
        or layout.person_field is not None
    )


def names_any(held: str, people: str) -> str:
    """SQL: whether the jsonb `held` names one of `people`, in the way of `ownership.ids_in`."""
    return f"""CASE jsonb_typeof({held})
        WHEN 'string' THEN {held} #>> '{{}}' = ANY({people}::text[])
        WHEN 'number' THEN {held} #>> '{{}}' = ANY({people}::text[])
                           OR trim_scale(({held})::numeric)::text = ANY({people}::text[])
        WHEN 'array' THEN EXISTS (SELECT FROM jsonb_array_elements_text({held}) item
                                  WHERE item = ANY({people}::text[]) OR item ~ '^-?[0-9]+[.]0+$')
        ELSE false END"""


def exact_ids(tables: StoreTables, layout: Layout) -> list[tuple[str, Json]]:
    """The distinct keys and person fields under a layout: the places where an id keeps its dots."""
    key = "s.key" if layout.keyed_by_person else "''"
    sql = f"SELECT DISTINCT {key}, (s.value #> %s::text[])::text FROM {tables.store} s WHERE s.prefix LIKE %s"
    path = list(values.field_path(layout.person_field)) if layout.person_field else None
    found = database.rows(sql, [path, _head_pattern(layout)])
    return [(key, held and values.loads(held)) for key, held in found]


def count(tables: StoreTables, *, limit: int) -> int:
    """The number of memories, or `limit` when there are at least that many."""
    return int(database.scalar(f"SELECT count(*) FROM (SELECT FROM {tables.store} LIMIT %s) counted", [limit]))


def _within(layout: Layout, condition: str, param: Any) -> str:
    return f"(s.prefix LIKE {param(_head_pattern(layout))} AND {condition})"


def _head_pattern(layout: Layout) -> str:
    return database.like(".".join(layout.pattern.literal_head)) + "%"


def _is_one_namespace(layout: Layout) -> bool:
    return layout.pattern.literal_head == layout.pattern.labels and not layout.pattern.open_ended


def fields_from(text: str | None) -> dict[str, Json]:
    fields = values.loads(text) if text else None
    return fields if isinstance(fields, dict) else {}
