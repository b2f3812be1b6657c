"""What the tools do. Each returns the words for the model."""

import time
from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

from langchain_core.tools import ToolException
from langgraph.store.base import PutOp

from memoryadmin.agent import places, recollection, screening, stored
from memoryadmin.agent.journal import Entry
from memoryadmin.agent.recollection import Memory
from memoryadmin.agent.refusals import Refused
from memoryadmin.agent.scope import Scope
from memoryadmin.agent.screening import Draft
from memoryadmin.agent.steps import Sql, Steps
from memoryadmin.agent.store import GovernedStore
from memoryadmin.agent.writes import MINUTES_A_DAY, Allowed
from memoryadmin.rules import facts, patterns, removal, values
from memoryadmin.rules.config import Kind
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.guard import Reason
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import MISSING, Json, Path

# LangGraph keeps the vectors of whatever a value no longer has.
DROP_OLD_VECTORS = """
    DELETE FROM store_vectors v USING store s
    WHERE (s.prefix, s.key) = (%s, %s) AND (v.prefix, v.key) = (s.prefix, s.key) AND v.updated_at < s.updated_at
    RETURNING 1
"""
# `put` restarts an expiry, and knows no fixed end date.
KEEP_EXPIRY = (
    "UPDATE store SET expires_at = %s::timestamptz, ttl_minutes = %s WHERE prefix = %s AND key = %s RETURNING 1"
)
NO_PLACE = "Not saved. The memory's layouts have no place for this. Carry on without it."


def schema_fields(scope: Scope) -> list[str]:
    place = places.find(scope, Kind.PROFILE, many=False)
    return screening.field_names(place.layout.json_schema) if place and place.layout.json_schema else []


def remember_fact(store: GovernedStore, scope: Scope, field: str, value: Json, fields: Sequence[str]) -> Steps[str]:
    _require_unblocked(store, scope)
    if field not in (fields := fields or schema_fields(scope)):
        listed = f"The fields are: {', '.join(fields)}." if fields else "None is set up."
        raise store.guard.counted(Refused(Reason.SCHEMA, f"There is no such field. {listed} Use a note for the rest."))
    if not (place := places.find(scope, Kind.PROFILE, many=False) or places.find(scope, Kind.FACTS, many=True)):
        raise ToolException(NO_PLACE)
    path = values.field_path(field)
    if place.layout.kind is not Kind.PROFILE:
        said = place.saying(f"{facts.label(path)}: {facts.readable(value)}", store.origin.source)
        return (yield from _save(store, scope, PutOp(place.namespace, place.key(field), said)))
    headers = [one for one in (yield from recollection.headers_of(scope)) if one.owner.layout is place.layout]
    profile = yield from recollection.load(scope, sorted(headers, key=lambda header: header.address))
    for memory in profile:
        for fact in memory.reading.facts:
            if fact.field == path:
                where = (*fact.path, *fact.parts[0])
                if values.same(values.get(memory.value, where), value):
                    return (yield from _confirm(store, [(memory, fact)]))
                return (yield from _save(store, scope, _rewritten(store, memory, where, value), memory))
    for memory in profile:
        if (root := memory.reading.document) is not None:
            return (yield from _save(store, scope, _rewritten(store, memory, (*root, *path), value), memory))
    key, new = "profile", values.put({}, path, value)
    if profile and not place.layout.key:  # it has a row for each field
        key, where = str(path[0]), ("value", *path[1:])
        if held := next((one for one in profile if one.header.address.key == key), None):
            return (yield from _save(store, scope, _rewritten(store, held, where, value), held))
        new = values.put({}, where, value)
    return (yield from _save(store, scope, PutOp(place.namespace, place.key(key), place.signed(new))))


def add_note(store: GovernedStore, scope: Scope, text: str, days: int) -> Steps[str]:
    _require_unblocked(store, scope)
    if not (place := places.find(scope, Kind.NOTES, Kind.FACTS, many=True)):
        raise ToolException(NO_PLACE)
    note = place.saying(text, store.origin.source)
    return (yield from _save(store, scope, PutOp(place.namespace, str(uuid4()), note, ttl=days * MINUTES_A_DAY)))


def confirm_fact(store: GovernedStore, scope: Scope, fact_id: str) -> Steps[str]:
    _require_unblocked(store, scope)
    return (yield from _confirm(store, (yield from _named(scope, fact_id))))


def forget(store: GovernedStore, scope: Scope, fact_id: str) -> Steps[str]:
    """Taking something away needs no screening, and a blocked person may ask for it too."""
    unblocked = scope._replace(state=replace(scope.state, blocked={}))
    found = yield from _named(unblocked, fact_id)
    for memory in {memory.header.address: memory for memory, _fact in found}.values():
        address, owner, kind, _updated_at = memory.header
        left = removal.without(memory.value, memory.reading, [fact.path for one, fact in found if one is memory])
        if left is MISSING:
            deletion = PutOp(patterns.split(address.prefix), address.key, None)
            yield from store.guard.write(scope, store.origin, [Allowed(deletion, address, owner)])
            continue
        if not isinstance(left, dict) or scope.owner(address, left) != owner:
            raise ToolException("Not forgotten: only staff can remove this one.")
        op = _rewritten(store, memory, (), left)
        text = stored.text_of(op.value or {})
        draft = Draft(address, stored.parsed(text), owner.layout, kind)
        yield from store.guard.write(scope, store.origin, [Allowed(op, address, owner, draft, text)])
        yield from _tidy(store, address, memory)
    return "Forgotten."


def _require_unblocked(store: GovernedStore, scope: Scope) -> None:
    if reason := scope.block([scope.person or ""]):
        raise store.guard.counted(Refused(reason))


def _rewritten(store: GovernedStore, memory: Memory, where: Path, new: Json) -> PutOp:
    """The row's other facts keep their origin."""
    address = memory.header.address
    store.guard.journal.saw(address, memory.raw)
    value = values.put(memory.value, where, new)
    value = stored.writable(value if isinstance(value, dict) else {"value": value})
    return PutOp(patterns.split(address.prefix), address.key, value, ttl=memory.ttl_minutes)


def _save(store: GovernedStore, scope: Scope, op: PutOp, old: Memory | None = None) -> Steps[str]:
    [allowed] = yield from store.guard.checked(scope, [op])
    yield from store.guard.write(scope, store.origin, [allowed])
    yield from _tidy(store, allowed.address, old)
    return "Saved, with a secret in it redacted. Secrets must not be stored." if allowed.redacted else "Saved."


def _tidy(store: GovernedStore, address: Address, old: Memory | None) -> Steps[None]:
    if old and old.expires_at:
        yield Sql(KEEP_EXPIRY, [old.expires_at, old.ttl_minutes, *address])
    if store.index_config:
        yield Sql(DROP_OLD_VECTORS, address)


def _confirm(store: GovernedStore, found: list[tuple[Memory, Fact]]) -> Steps[str]:
    for memory, fact in found:
        address, owner, *_rest = memory.header
        store.guard.journal.add(Entry(address, owner, memory.raw, None, time.time(), confirms=fact.fingerprint))
    yield from store.guard.flush()
    store.guard.driver.do_chores_soon()
    return "Confirmed."


def _named(scope: Scope, fact_id: str) -> Steps[list[tuple[Memory, Fact]]]:
    """By the id that recall showed, or by a profile field's name."""
    memories = yield from recollection.load(scope, (yield from recollection.headers_of(scope)))
    found = [
        (memory, fact)
        for memory in memories
        for fact in memory.reading.facts
        if memory.id_of(fact) == fact_id or fact.field == values.field_path(fact_id)
    ]
    if not found:
        raise ToolException("No fact has this id; it may have changed. Use an id from the memory that you were given.")
    return found
