"""LangGraph's three reads, limited to a scope. What is out of reach is absent, and its expiry is not renewed."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langgraph.store.base import GetOp, Item, ListNamespacesOp, MatchCondition, Result, SearchItem, SearchOp

from memoryadmin.agent import lookup
from memoryadmin.agent.lookup import Inner
from memoryadmin.agent.scope import Scope
from memoryadmin.agent.steps import Batch, Sql, Steps
from memoryadmin.rules import patterns
from memoryadmin.rules.patterns import Address, Namespace

Read = GetOp | SearchOp | ListNamespacesOp

# As in LangGraph, whose ordering operators compare text.
EQUALITY = {"$eq": "=", "$ne": "!="}
ORDERING = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
# In the database, for its collation.
SORTED = "SELECT DISTINCT prefix FROM unnest(%s::text[]) prefix ORDER BY prefix LIMIT %s OFFSET %s"


def address_of(item: Item | GetOp) -> Address:
    return Address(".".join(item.namespace), item.key)


def read(store: Inner, scope: Scope, op: Read) -> Steps[Result]:
    if isinstance(op, GetOp):
        return (yield from _get(scope, op))
    if isinstance(op, SearchOp):
        return (yield from _search(store, scope, op))
    return (yield from _namespaces(store, scope, op))


def _get(scope: Scope, op: GetOp) -> Steps[Item | None]:
    address = address_of(op)
    if scope.value_decides(address.prefix):
        peeked: Item | None = (yield Batch([op._replace(refresh_ttl=False)]))[0]
        if not (peeked and _may_read(scope, peeked)):
            return None
        if not op.refresh_ttl:
            return peeked
    elif not scope.may_read(scope.owner(address)):
        return None
    item: Item | None = (yield Batch([op]))[0]
    return item if item and _may_read(scope, item) else None


def _search(store: Inner, scope: Scope, op: SearchOp) -> Steps[list[SearchItem]]:
    end = op.offset + op.limit
    # Where all of it is likely to be in reach, the store's own search can use its vector index.
    if scope.person is None or scope.may_read(scope.owner(Address(".".join(op.namespace_prefix), ""))):
        asked = end
        while True:
            [found] = yield Batch([op._replace(limit=asked, offset=0, refresh_ttl=False)])
            kept: list[SearchItem] = [item for item in found if _may_read(scope, item)]
            if len(kept) >= end or len(found) < asked:
                if op.refresh_ttl and kept[op.offset : end]:
                    yield Batch([GetOp(item.namespace, item.key) for item in kept[op.offset : end]])
                return kept[op.offset : end]
            if scope.person is not None:
                break
            asked *= 4
    return (yield from _search_theirs(store, scope, op))


def _search_theirs(store: Inner, scope: Scope, op: SearchOp) -> Steps[list[SearchItem]]:
    """The limit and the offset count only what is in reach, however much else shares the namespace."""
    headers = yield from lookup.readable(scope, under=op.namespace_prefix, shared=True, expired=_shows_expired(store))
    conditions = list(_filter(op.filter or {}))
    rows = yield Sql(
        f"SELECT prefix, key FROM {lookup.AT_ADDRESSES} WHERE {' AND '.join(['true', *(c[0] for c in conditions)])} "
        "ORDER BY s.updated_at DESC, prefix, key",
        [*lookup.columns([header.address for header in headers]), *(p for c in conditions for p in c[1])],
    )
    addresses, scores = [Address(*row) for row in rows], {}
    if op.query and store.index_config and addresses:
        scores = yield from lookup.scores(store, op.query, addresses, store.index_config.get("distance_type", "cosine"))
        addresses = sorted(scores, key=lambda at: (math.inf if math.isnan(scores[at]) else -scores[at], at))
    page = addresses[op.offset : op.offset + op.limit]
    items = yield Batch([GetOp(patterns.split(at.prefix), at.key, op.refresh_ttl) for at in page])
    return [
        SearchItem(item.namespace, item.key, item.value, item.created_at, item.updated_at, scores.get(address))
        for address, item in zip(page, items, strict=True)
        if item and _may_read(scope, item)
    ]


def _filter(wanted: Mapping[str, Any]) -> Iterator[lookup.Condition]:
    for name, test in wanted.items():
        for operator, value in (test if isinstance(test, dict) else {"$eq": test}).items():
            if operator in EQUALITY:
                yield f"s.value -> %s {EQUALITY[operator]} %s::jsonb", [name, json.dumps(value, default=str)]
            elif operator in ORDERING:
                yield f"s.value ->> %s {ORDERING[operator]} %s", [name, str(value)]
            else:
                raise ValueError(f"Unsupported operator: {operator}")


def _namespaces(store: Inner, scope: Scope, op: ListNamespacesOp) -> Steps[list[Namespace]]:
    if scope.person is None:
        listed: list[Namespace] = (yield Batch([op]))[0]
        return listed
    headers = yield from lookup.readable(scope, shared=True, expired=_shows_expired(store))
    held = {patterns.split(header.address.prefix) for header in headers}
    prefixes = [".".join(one[: op.max_depth]) for one in held if _matches(one, op.match_conditions or ())]
    rows = yield Sql(SORTED, [prefixes, op.limit, op.offset])
    return [patterns.split(prefix) for (prefix,) in rows]


def _matches(namespace: Namespace, conditions: Sequence[MatchCondition]) -> bool:
    for match_type, path in conditions:
        part = namespace[: len(path)] if match_type == "prefix" else namespace[max(len(namespace) - len(path), 0) :]
        if len(part) < len(path) or any(want not in ("*", label) for want, label in zip(path, part, strict=True)):
            return False
    return True


def _may_read(scope: Scope, item: Item) -> bool:
    return scope.may_read(scope.owner(address_of(item), item.value))


def _shows_expired(store: Inner) -> bool:
    return not (store.ttl_config and store.ttl_config.get("omit_expired"))
