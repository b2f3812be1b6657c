"""Writing catalog entries. The caller holds the write lock."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from memoryadmin.models.base import at as at
from memoryadmin.rules import lazy, relations, search
from memoryadmin.rules.ownership import Spellings
from memoryadmin.rules.patterns import Address
from memoryadmin.services import findings, people, words
from memoryadmin.services.attachment import Attachment, Examined, attribution
from memoryadmin.services.words import TEXT_SEARCH as TEXT_SEARCH
from memoryadmin.store import catalog_joins, database, many_rows, memories
from memoryadmin.store.memories import Memory

NO_DATE = datetime.fromtimestamp(0, UTC)
READ_BATCH = 250

_GIVEN = "person, prefix, key, status, kind, sources, channels, created_at, ends, identity, content_hash, terms"
# An entry leaves out what is as usual, because reading its JSON is done under the lock.
INSERT = f"""
    WITH added AS (
        INSERT INTO memoryadmin_catalogentry (
            {_GIVEN}, updated_at, known_since, undated, sensitive, candidates, label, spellings, rules)
        SELECT {_GIVEN}, coalesce(updated_at, created_at), coalesce(known_since, created_at), undated IS TRUE,
               sensitive IS TRUE, coalesce(candidates, '{{}}'), coalesce(label, ''), coalesce(spellings, '{{}}'), %s
        FROM json_to_recordset(%s::json) AS entry(
            person text, candidates text[], prefix text, key text, status text, kind text, sources text[],
            channels text[], created_at timestamptz, updated_at timestamptz, known_since timestamptz, undated boolean,
            sensitive boolean, ends text[], identity jsonb, label text, spellings text[], content_hash text,
            terms tsvector)
        RETURNING id, person, updated_at, identity
    ), due AS (INSERT INTO memoryadmin_memoryscan (entry_id, due) SELECT id, 'epoch' FROM added)
    SELECT person, count(*), max(updated_at), count(identity) > 0 FROM added GROUP BY person
"""
OF_PEOPLE = """
    SELECT c.* FROM unnest(%s::text[]) wanted,
    LATERAL (SELECT person, id, prefix, key FROM memoryadmin_catalogentry WHERE person = wanted OFFSET 0) c
    WHERE c.prefix <> ALL(%s::text[])
"""
LARGE_NAMESPACES = f'SELECT prefix COLLATE "C" FROM ({OF_PEOPLE}) theirs GROUP BY 1 HAVING count(*) > %s'
DELETE = """
    WITH gone AS (
        DELETE FROM memoryadmin_catalogentry WHERE ctid = ANY(ARRAY(
            SELECT c.ctid FROM unnest(%(prefixes)s::text[], %(keys)s::text[]) AS wanted(prefix, key),
            LATERAL (SELECT ctid FROM memoryadmin_catalogentry
                     WHERE prefix = wanted.prefix AND key = wanted.key OFFSET 0) c))
        RETURNING person, updated_at, identity
    )
    SELECT person, count(*), max(updated_at), count(identity) > 0 FROM gone GROUP BY person
"""


@dataclass(frozen=True)
class Entry:
    examined: Examined
    content_hash: str
    # Its columns, ready to send, because other writers wait while we hold the lock.
    json: str


def refresh(attachment: Attachment, addresses: Collection[Address], spellings: Spellings | None = None) -> None:
    """Make the catalog agree with the store about these addresses, and about the people whom they concern.

    Findings about facts that have changed go, and the memories become due for a scan.
    """
    changes = people.Changes()
    pending = list(addresses)
    for start in range(0, len(pending), READ_BATCH):
        batch = pending[start : start + READ_BATCH]
        live = memories.fetch(attachment.store, attachment.rules, batch).values()
        _replace(attachment, batch, read(attachment, live, spellings or attachment.catalogued_spellings), changes)
    people.follow(attachment, changes, rescan=True)


def read(attachment: Attachment, found: Iterable[Memory], spellings: Spellings) -> list[Entry]:
    """The slow half of a refresh, which needs no lock."""
    examined = [_examine(attachment, memory, spellings) for memory in found]
    lazy.in_stages([one for one, _label in examined], "memory.value", "unmasked", "reading")
    terms = words.terms_of([search.indexed_text(one.key, one.shown_value) for one, _label in examined])
    return [_entry(attachment, *one, spellings, its) for one, its in zip(examined, terms, strict=True)]


def write(attachment: Attachment, addresses: Collection[Address], entries: list[Entry], spellings: Spellings) -> None:
    """The other half. What has changed since it was read, perhaps by an erasure, is read again."""
    live = catalog_joins.versions(attachment.store, addresses)
    current = [one for one in entries if live.get(one.examined.address) == _version(one)]
    overtaken = live.keys() - {one.examined.address for one in current}
    changes = people.Changes()
    _replace(attachment, [address for address in addresses if address not in overtaken], current, changes)
    people.follow(attachment, changes, rescan=True)
    refresh(attachment, overtaken, spellings)


def drop(attachment: Attachment, addresses: Collection[Address]) -> None:
    """For memories that this transaction has deleted."""
    changes = people.Changes()
    _replace(attachment, addresses, [], changes)
    people.follow(attachment, changes, rescan=True)


def entries_of(people: Iterable[str], *, skipped: Iterable[str] = ()) -> list[tuple[str, int, str, str]]:
    """The person, id, prefix and key of each that is not in a `skipped` namespace."""
    return database.rows(OF_PEOPLE, [list(people), list(skipped)])


def namespaces_of(person: str, *, above: int) -> list[str]:
    """Those in which they have more than so many memories."""
    return [prefix for (prefix,) in database.rows(LARGE_NAMESPACES, [[person], [], above])]


def _replace(
    attachment: Attachment, addresses: Collection[Address], entries: list[Entry], changes: people.Changes
) -> None:
    findings.follow(addresses, {one.examined.address: one.examined for one in entries})
    for person, count, newest, names_them in database.rows(DELETE, memories.address_params(addresses)):
        changes.note(person, newest, memories=-count, names_them=names_them)
    if entries:
        listed = f"[{','.join(one.json for one in entries)}]"
        for person, count, newest, names_them in database.rows(INSERT, [attachment.version, listed]):
            changes.note(person, newest, memories=count, names_them=names_them)


def _version(entry: Entry) -> tuple[str, datetime | None]:
    return entry.content_hash, entry.examined.memory.updated_at


def _examine(attachment: Attachment, memory: Memory, spellings: Spellings) -> tuple[Examined, str]:
    """With the label whose spellings decided its owner, if any did."""
    labels = []

    def noting(label: str) -> Collection[str]:
        labels.append(label)
        return spellings(label)

    return attachment.examine(memory, noting), labels[0] if labels else ""


def _entry(attachment: Attachment, examined: Examined, label: str, spellings: Spellings, terms: str) -> Entry:
    """An entry holds no secret, so that a search cannot be used to guess one."""
    memory, reading = examined.memory, examined.reading
    origins = [fact.provenance for fact in reading.facts] or [reading.provenance]
    own_dates = [origin.dated for origin in origins if origin.dated]
    created_at, updated_at = memory.created_at or NO_DATE, memory.updated_at or NO_DATE
    known_since = min(own_dates, default=created_at)
    safe_value, owner = examined.shown_value, examined.owner
    content_hash = hashlib.sha256(memory.raw.encode()).hexdigest()[:32]
    columns: dict[str, Any] = {
        "person": owner.person,
        "prefix": memory.address.prefix,
        "key": memory.address.key,
        "status": owner.status,
        "kind": examined.kind,
        "sources": sorted({origin.source for origin in origins}),
        "channels": sorted({origin.channel for origin in origins}),
        "created_at": created_at.isoformat(),
        "content_hash": content_hash,
        "terms": terms,
    }
    if not owner.person:
        columns |= attribution(owner)
    if updated_at != created_at:
        columns["updated_at"] = updated_at.isoformat()
    if known_since != created_at:
        columns["known_since"] = known_since.isoformat()
    if len(own_dates) < len(origins):
        columns["undated"] = True
    if any(fact.sensitivities for fact in reading.facts):
        columns["sensitive"] = True
    if edges := relations.edges(safe_value, owner.layout):
        ends = {relations.spelling(end) for edge in edges for end in (edge.subject, edge.object)}
        columns["ends"] = sorted(ends - {""}) or None
    if identity := search.identity(safe_value, reading, owner.layout, attachment.config.people):
        columns["identity"] = identity
    if label:
        columns |= {"label": label, "spellings": sorted(spellings(label))}
    return Entry(examined, content_hash, many_rows.as_json(columns))
