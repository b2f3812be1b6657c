"""The catalog is rebuilt under new layouts, but history is not. Erasure finds it by person, so it has to follow."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.models import Confirmation, Mark, Quarantined, Revision, RunItem
from memoryadmin.rules import ownership, patterns, values
from memoryadmin.rules.config import Config
from memoryadmin.rules.values import Json
from memoryadmin.services import quarantine
from memoryadmin.services.attachment import Attachment, attribution
from memoryadmin.store import database, many_rows

BATCH = 5000
# A version may be a megabyte.
READ_AT_ONCE = 100
COLUMNS = ("person", "candidates")


def follow(attachment: Attachment, old: Config | None = None) -> None:
    """The caller holds the write lock. A row that is now nobody's stays its last owner's.

    With the configuration that the rows were attributed under, only the namespaces that the change concerns are read.
    """
    concerned = [_roughly_in(ownership.unsettled(old, attachment.config))] if old else []
    for batch in _batches(Revision.objects.filter(*concerned), "entry"):
        moved = _moved(attachment, batch, _deciding_fields(attachment, batch))
        many_rows.update([Revision(pk=row.id, **columns) for row, columns in moved], COLUMNS)
        for row, columns in moved:
            for model in (Confirmation, Mark) if row.entry else ():
                model.objects.filter(entry=row.entry).update(**columns)
    # These outlive a purged history.
    for batch in _batches(RunItem.objects.filter(*concerned)):
        many_rows.update([RunItem(pk=row.id, **columns) for row, columns in _moved(attachment, batch, {})], COLUMNS)
    for kept in quarantine.opened(attachment, Quarantined.objects.filter(*concerned).defer("vectors")):
        if kept.examined.owner.candidates:
            Quarantined.objects.filter(pk=kept.item.pk).update(**attribution(kept.examined.owner))


def _roughly_in(namespaces: Iterable[patterns.NamespacePattern]) -> RawSQL:
    """A few more pass, since `%` may stand for several labels."""
    shapes = [
        ".".join(database.like(label) if patterns.is_literal(label) else "%" for label in one.labels)
        + ("%" if one.open_ended else "")
        for one in namespaces
    ]
    return RawSQL("prefix LIKE ANY(%s::text[])", [shapes], BooleanField())


def _batches(rows: QuerySet[Any], *more: str) -> Iterator[list[Any]]:
    listed, last_id = rows.order_by("id").values_list("id", "prefix", "key", *COLUMNS, *more, named=True), 0
    while True:
        # The planner takes few to pass, and would read the whole table for each batch.
        with database.without_table_scans():
            if not (batch := list(listed.filter(id__gt=last_id)[:BATCH])):
                return
        yield batch
        last_id = batch[-1].id


def _deciding_fields(attachment: Attachment, revisions: list[Any]) -> dict[int, dict[str, Json]]:
    """By id. Most are somebody's by their namespace alone, and their values need not be read."""
    rules, found = attachment.rules, {}
    unsure = [row.id for row in revisions if not rules.of_namespace(row.prefix)] if rules.deciding_fields else []
    for start in range(0, len(unsure), READ_AT_ONCE):
        versions = Revision.objects.filter(id__any=unsure[start : start + READ_AT_ONCE])
        for pk, after, before in versions.values_list("id", "after", "before"):
            if held := after or before:
                found[pk] = rules.fields_of(values.loads(held["raw"]))
    return found


def _moved(
    attachment: Attachment, rows: list[Any], fields: dict[int, dict[str, Json]]
) -> list[tuple[Any, dict[str, Any]]]:
    """Those whose owner differs now, each with its new columns."""
    rules, moved = attachment.rules, []
    if attachment.config.people.dots:
        attachment.load_spellings(label for row in rows for label in rules.person_labels(row.prefix))
    for row in rows:
        owner = rules.of_memory(row.prefix, row.key, fields.get(row.id, {}), attachment.catalogued_spellings)
        if owner.candidates and (columns := attribution(owner)) != {"person": row.person, "candidates": row.candidates}:
            moved.append((row, columns))
    return moved
