"""Storing findings, and dropping them as soon as their facts change. The caller holds the write lock."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.models import Finding
from memoryadmin.rules import values
from memoryadmin.rules.detectors.hits import AGE, Hit, Place
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Rule
from memoryadmin.services import keys
from memoryadmin.services.attachment import Examined, attribution
from memoryadmin.store import many_rows, memories

SEVERITIES = {rule: len(Rule) - index for index, rule in enumerate(Rule)}
BATCH = 1000
# What a rescan may change. The rest is staff's.
RESCANNED = (
    *("person", "candidates", "prefix", "key", "origin", "reason", "kind", "source"),
    *("path", "spots", "other_path", "other_spots"),
)

ON_EITHER_SIDE = """id = ANY(ARRAY(
    SELECT found.id FROM unnest(%s::text[], %s::text[]) wanted(prefix, key), LATERAL (
        SELECT id FROM memoryadmin_finding WHERE prefix = wanted.prefix AND key = wanted.key UNION ALL
        SELECT id FROM memoryadmin_finding WHERE other_prefix = wanted.prefix AND other_key = wanted.key OFFSET 0) found
    WHERE EXISTS (SELECT FROM memoryadmin_finding)))
"""

Columns = dict[str, Any]


def severities_of(rule: str) -> list[int]:
    """Those that its findings can have. Only a stale fact may be merely old."""
    return [severity for one, severity in (*SEVERITIES.items(), (Rule.STALE, 0)) if one == rule]


def build(hit: Hit, examined: Examined, origin: Finding.Origin, **more: Any) -> Finding:
    return Finding(**columns(hit, examined, origin) | more)


def columns(hit: Hit, examined: Examined, origin: Finding.Origin, *, has_secret: bool = True) -> Columns:
    place, other = hit.place, hit.other
    reading = examined.reading if has_secret else examined.unmasked
    subject = [examined.owner.person, place.fingerprint] if hit.rule is Rule.OVERSIZE else _identity(place)
    return {
        **attribution(examined.owner),
        **_columns(place),
        **({f"other_{name}": held for name, held in _columns(other).items()} if other else {}),
        "token": keys.token(hit.rule, origin == Finding.Origin.FLAG, subject, other and _identity(other)),
        "origin": origin,
        "rule": hit.rule,
        "reason": hit.reason,
        "severity": 0 if hit.reason == AGE else SEVERITIES[hit.rule],
        "kind": examined.kind,
        "source": (reading.at(place.path) or reading).provenance.source,
    }


def replace(old: QuerySet[Finding], new: Iterable[Columns]) -> None:
    """One that was there before keeps its state, its assignee and its date."""
    by_token: dict[str, Columns] = {}
    for one in new:
        by_token.setdefault(one["token"], one)
    old.exclude(token__any=by_token).delete()
    defaults = {field.name: field.get_default() for field in Finding._meta.fields if not field.primary_key}
    many_rows.upsert(Finding, list(by_token.values()), unique="token", changing=RESCANNED, defaults=defaults)


def follow(addresses: Collection[Address], live: Mapping[Address, Examined]) -> None:
    """These memories were just read again: `live` are those that still exist."""
    if not live:
        touching(Finding.objects.all(), addresses).delete()
        return
    gone, moved, read = [], [], set(addresses)
    for finding in touching(Finding.objects.all(), addresses):
        before = [getattr(finding, name) for name in RESCANNED]
        sides = zip(("path", "other_path"), places_of(finding), strict=False)
        paths = {
            name: locate(finding, place, live.get(place.address)) for name, place in sides if place.address in read
        }
        own = live.get(Address(finding.prefix, finding.key))
        if None in paths.values() or (own and finding.rule == Rule.TRANSIENT and own.memory.expires_at):
            gone.append(finding.pk)
            continue
        for name, held in (
            {name: list(path or ()) for name, path in paths.items()} | (attribution(own.owner) if own else {})
        ).items():
            setattr(finding, name, held)
        if before != [getattr(finding, name) for name in RESCANNED]:
            moved.append(finding)
    if gone:
        Finding.objects.filter(id__any=gone).delete()
    Finding.objects.bulk_update(moved, ["person", "candidates", "path", "other_path"], batch_size=BATCH)


def touching(rows: QuerySet[Finding], addresses: Collection[Address]) -> QuerySet[Finding]:
    params = list(memories.address_params(addresses).values())
    return rows.filter(RawSQL(ON_EITHER_SIDE, params, BooleanField()))


def places_of(finding: Finding) -> list[Place]:
    """Its fact, and for a pair the other one."""
    sides = ["", "other_"] if finding.other_key is not None else [""]
    held = [
        [getattr(finding, side + name) for name in ("prefix", "key", "path", "fingerprint", "twin", "spots")]
        for side in sides
    ]
    return [Place(Address(prefix, key), tuple(path), *rest) for prefix, key, path, *rest in held]


def locate(finding: Finding, place: Place, examined: Examined | None) -> values.Path | None:
    """Where the fact stands now, or None if it has changed or gone."""
    if examined is None:
        return None
    if finding.rule == Rule.OVERSIZE:
        return ()
    twins = examined.by_fingerprint.get(place.fingerprint, ())
    beside = [fact.path for fact in twins if fact.path[:-1] == place.path[:-1]]
    if len(beside) > place.twin:
        return beside[place.twin]
    return () if not place.path and examined.memory.fingerprint == place.fingerprint else None


def on(address: Address, fact: Fact) -> QuerySet[Finding]:
    return Finding.objects.filter(**address._asdict(), fingerprint=fact.fingerprint)


def _identity(place: Place) -> list[Any]:
    """Without a list item's index, which changes when an earlier item goes."""
    return [place.address, place.path[:-1], place.fingerprint, place.twin]


def _columns(place: Place) -> dict[str, Any]:
    spots = [list(spot) for spot in place.spots]
    return place.address._asdict() | {
        "path": list(place.path),
        "fingerprint": place.fingerprint,
        "twin": place.twin,
        "spots": spots,
    }
