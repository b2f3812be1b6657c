"""Finding one person's rows in the agent's `store` table. Plain SELECTs, which renew no expiry."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from langgraph.store.postgres import AsyncPostgresStore, PostgresStore

from memoryadmin.agent.scope import Scope
from memoryadmin.agent.steps import Embed, Sql, Steps
from memoryadmin.rules import values
from memoryadmin.rules.config import Kind, Layout
from memoryadmin.rules.ownership import Owner, kind_of
from memoryadmin.rules.patterns import PERSON, Address, Namespace

AT_ADDRESSES = "unnest(%s::text[], %s::text[]) AS wanted(prefix, key) JOIN store s USING (prefix, key)"
UNEXPIRED = "(s.expires_at IS NULL OR s.expires_at > now())"
# "/" follows "." in byte order, so this range of the prefix index holds a namespace and all below it.
UNDER = "(s.prefix ~>=~ %s AND s.prefix ~<~ %s AND starts_with(s.prefix || '.', %s))"
SCORES = {
    "cosine": "1 - min(v.embedding <=> %s::{kind})",
    "l2": "-min(v.embedding <-> %s::{kind})",
    "inner_product": "-min(v.embedding <#> %s::{kind})",
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")

Inner = PostgresStore | AsyncPostgresStore
Condition = tuple[str, list[Any]]


class Header(NamedTuple):
    address: Address
    owner: Owner
    kind: Kind
    updated_at: datetime | None


def readable(scope: Scope, *, under: Namespace = (), shared: bool, expired: bool) -> Steps[list[Header]]:
    """The rows of the scope's person. The query finds some others too, and the rules decide."""
    rules = scope.state.rules
    wanted = [one for layout in rules.config.layouts for one in _conditions(scope, layout, shared=shared)]
    if not wanted:
        return []
    within, params = _under(under)
    paths = [list(values.field_path(name)) for name in rules.deciding_fields]
    rows = yield Sql(
        f"SELECT s.prefix, s.key, s.updated_at, jsonb_build_array({', '.join(['s.value #> %s::text[]'] * len(paths))})"
        f"::text FROM store s WHERE {within} AND {'true' if expired else UNEXPIRED} "
        f"AND ({' OR '.join(text for text, _params in wanted)})",
        [*paths, *params, *(param for _text, held in wanted for param in held)],
    )
    found = []
    for prefix, key, updated_at, held in rows:
        fields = dict(zip(rules.deciding_fields, values.loads(held), strict=True)) if paths else {}
        owner = scope.owner_by(address := Address(prefix, key), fields)
        if scope.may_read(owner) and (shared or scope.is_theirs(owner)):
            found.append(Header(address, owner, kind_of(owner.layout, fields), updated_at))
    return found


def scores(store: Inner, query: str, addresses: Collection[Address], distance: str) -> Steps[dict[Address, float]]:
    """Exact, for each of these memories that has a vector."""
    index: Mapping[str, Any] = store.index_config or {}
    kind = "halfvec" if index.get("ann_index_config", {}).get("vector_type") == "halfvec" else "vector"
    vector = yield Embed(query)
    rows = yield Sql(
        f"SELECT prefix, key, {SCORES[distance].format(kind=kind)} FROM {AT_ADDRESSES} "
        "JOIN store_vectors v USING (prefix, key) GROUP BY prefix, key",
        [str([float(number) for number in vector]), *columns(addresses)],
    )
    return {Address(prefix, key): score for prefix, key, score in rows}


def columns(addresses: Collection[Address]) -> list[list[str]]:
    return [[address.prefix for address in addresses], [address.key for address in addresses]]


def _under(namespace: Namespace) -> Condition:
    prefix = ".".join(namespace)
    return (UNDER, [prefix, f"{prefix}/", f"{prefix}."]) if namespace else ("true", [])


def _conditions(scope: Scope, layout: Layout, *, shared: bool) -> Iterator[Condition]:
    pattern, person = layout.pattern, scope.person
    within, params = _under(pattern.literal_head)
    if layout.shared and shared:
        yield within, params
    if not person:
        return
    if (index := pattern.person_index) is not None:
        label = pattern.labels[index].replace(PERSON, scope.state.rules.label(person))
        if index == len(pattern.literal_head):
            yield _under((*pattern.literal_head, label))
        else:
            yield f"({within} AND split_part(s.prefix, '.', {index + 1}) = %s)", [*params, label]
    if layout.key and layout.keyed_by_person:
        key = layout.key.replace(PERSON, person)
        if pattern.literal_head == pattern.labels and not pattern.open_ended:
            yield "(s.prefix = %s AND s.key = %s)", [layout.namespace, key]
        else:
            yield f"({within} AND s.key = %s)", [*params, key]
    if layout.person_field:
        path = list(values.field_path(layout.person_field))
        for spelt in (values.dumps(person), *([person] if _NUMBER.fullmatch(person) else [])):
            yield f"({within} AND s.value #> %s::text[] @> %s::jsonb)", [*params, path, spelt]
