"""Writing catalog entries. The caller holds the write lock."""

import hashlib
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Any

from memoryadmin.models.base import at as at
from memoryadmin.rules import relations, search, values
from memoryadmin.rules.ownership import Spellings
from memoryadmin.rules.patterns import Address
from memoryadmin.services import findings, people
from memoryadmin.services.attachment import Attachment, Examined, attribution
from memoryadmin.store import database, memories
from memoryadmin.store.memories import Memory

# Stems Russian words, and English ones too.
TEXT_SEARCH = "pg_catalog.russian"
NO_DATE = datetime.fromtimestamp(0, UTC)
READ_BATCH = 250


_COLUMNS = """person, candidates, prefix, key, status, kind, sources, channels, created_at, updated_at, known_since,
    undated, sensitive, ends, identity, label, spellings, content_hash, rules"""
INSERT = f"""
    WITH added AS (
        INSERT INTO memoryadmin_catalogentry ({_COLUMNS}, terms)
        SELECT {_COLUMNS}, strip(to_tsvector('{TEXT_SEARCH}', entry ->> 'text'))
        FROM jsonb_array_elements(%s::jsonb) entry, jsonb_populate_record(NULL::memoryadmin_catalogentry, entry)
        RETURNING id
    )
    INSERT INTO memoryadmin_memoryscan (entry_id, due) SELECT id, 'epoch' FROM added
"""
OF_PEOPLE = """
    SELECT c.* FROM unnest(%s::text[]) wanted,
    LATERAL (SELECT person, id, prefix, key FROM memoryadmin_catalogentry WHERE person = wanted OFFSET 0) c
"""
DELETE = """
    DELETE FROM memoryadmin_catalogentry c USING unnest(%(prefixes)s::text[], %(keys)s::text[]) AS gone(prefix, key)
    WHERE c.prefix = gone.prefix AND c.key = gone.key RETURNING c.person
"""


def refresh(attachment: Attachment, addresses: Collection[Address], spellings: Spellings | None = None) -> None:
    """Make the catalog agree with the store about these addresses, and about the people whom they concern.

    Findings about facts that have changed go, and the memories become due for a scan.
    """
    touched = set()
    pending = list(addresses)
    for start in range(0, len(pending), READ_BATCH):
        batch = pending[start : start + READ_BATCH]
        live = memories.fetch(attachment.store, attachment.rules, batch).values()
        read = [_read(attachment, memory, spellings or attachment.catalogued_spellings) for memory in live]
        entries = [entry for _examined, entry in read]
        findings.follow(batch, {examined.address: examined for examined, _entry in read})
        touched |= {person for (person,) in database.rows(DELETE, memories.address_params(batch))}
        touched |= {entry["person"] for entry in entries}
        if entries:
            database.execute(INSERT, [values.dumps(entries)])
    people.refresh(attachment, touched, rescan=True)


def entries_of(people: Iterable[str]) -> list[tuple[str, int, str, str]]:
    """The person, id, prefix and key of each."""
    return database.rows(OF_PEOPLE, [list(people)])


def _read(attachment: Attachment, memory: Memory, spellings: Spellings) -> tuple[Examined, dict[str, Any]]:
    """An entry holds no secret, so that a search cannot be used to guess one."""
    labels = []

    def noting(label: str) -> Collection[str]:
        labels.append(label)
        return spellings(label)

    examined = attachment.examine(memory, noting)
    reading = examined.reading
    origins = [fact.provenance for fact in reading.facts] or [reading.provenance]
    own_dates = [origin.dated for origin in origins if origin.dated]
    created_at = memory.created_at or NO_DATE
    safe_value = examined.shown_value
    edges = relations.edges(safe_value, examined.owner.layout)
    return examined, {
        **attribution(examined.owner),
        **memory.address._asdict(),
        "status": examined.owner.status,
        "kind": examined.kind,
        "sources": sorted({origin.source for origin in origins}),
        "channels": sorted({origin.channel for origin in origins}),
        "created_at": created_at.isoformat(),
        "updated_at": (memory.updated_at or NO_DATE).isoformat(),
        "known_since": min(own_dates, default=created_at).isoformat(),
        "undated": len(own_dates) < len(origins),
        "sensitive": any(fact.sensitivities for fact in reading.facts),
        "ends": sorted({relations.spelling(end) for edge in edges for end in (edge.subject, edge.object)} - {""})
        or None,
        "identity": search.identity(safe_value, reading, examined.owner.layout, attachment.config.people) or None,
        "label": labels[0] if labels else "",
        "spellings": sorted(spellings(labels[0])) if labels else [],
        "content_hash": hashlib.sha256(memory.raw.encode()).hexdigest()[:32],
        "rules": attachment.version,
        "text": search.indexed_text(examined.key, safe_value),
    }
