"""The flags and marks that a change does away with. They stay with its revision, so that undo brings them back."""

from collections.abc import Collection, Sequence
from typing import Any

from django.core import serializers

from memoryadmin.models import Finding, Mark, Revision
from memoryadmin.models.base import at as about
from memoryadmin.rules.patterns import Address


def at(addresses: Collection[Address]) -> list[Any]:
    flags = Finding.objects.filter(origin=Finding.Origin.FLAG)
    return [*about(flags, addresses), *about(Mark.objects.all(), addresses)] if addresses else []


def keep(before: list[Any], revisions: Sequence[Revision]) -> None:
    if not before:
        return
    remaining = set(at({Address(row.prefix, row.key) for row in before}))
    for revision in revisions:
        here = (row for row in before if (row.prefix, row.key) == (revision.prefix, revision.key))
        if gone := [row for row in here if row not in remaining]:
            revision.displaced = serializers.serialize("json", gone)
            revision.save(update_fields=["displaced"])


def bring_back(revision: Revision) -> None:
    for kept in serializers.deserialize("json", revision.displaced or "[]", ignorenonexistent=True):
        row: Any = kept.object
        row.person, row.candidates = revision.person, revision.candidates
        type(row).objects.bulk_create([row], ignore_conflicts=True)
