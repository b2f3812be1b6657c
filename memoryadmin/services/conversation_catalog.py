"""Keeping our list of conversations true to the checkpointer."""

from datetime import datetime

from django.db.models import Max

from memoryadmin.models import Conversation, Protection, ThreadOwner
from memoryadmin.models.base import among
from memoryadmin.services import catalog, holdings, people
from memoryadmin.services.attachment import Attachment, attribution
from memoryadmin.services.holdings import THREAD_BATCH
from memoryadmin.store import conversations, many_rows

COLUMNS = ("thread_id", "status", "person", "candidates", "checkpoints", "size", "started", "last_active")


def sync(attachment: Attachment) -> None:
    after, known_up_to = None, Conversation.objects.aggregate(last=Max("id"))["last"] or 0
    tables = attachment.checkpoints
    while ids := conversations.next_ids(tables, after=after, limit=THREAD_BATCH) if tables else []:
        _refresh_changed(attachment, ids)
        after = ids[-1]
    # Apart, because a checkpointer in another database may sort its ids differently from ours.
    last_id = 0
    listed = Conversation.objects.filter(id__lte=known_up_to).order_by("id").values_list("id", "thread_id")
    while batch := dict(listed.filter(id__gt=last_id)[:THREAD_BATCH]):
        existing = conversations.existing(tables, batch.values()) if tables else set()
        if gone := list(set(batch.values()) - existing):
            with attachment.writing():
                _replace(attachment, _listed(gone), {})
                # If all that we knew are gone, this may be another checkpointer, and their owners must stay.
                if existing:
                    _forget_owners(gone)
        last_id = max(batch)


def sync_recent(attachment: Attachment, since: datetime) -> None:
    ids = conversations.active_since(attachment.checkpoints, since) if attachment.checkpoints else []
    for start in range(0, len(ids), THREAD_BATCH):
        _refresh_changed(attachment, ids[start : start + THREAD_BATCH])


def refresh(attachment: Attachment, ids: list[str]) -> None:
    """The caller holds the write lock."""
    _replace(attachment, _listed(ids), _live_conversations(attachment, ids) if ids else {})


def _refresh_changed(attachment: Attachment, ids: list[str]) -> None:
    """Usually none has changed, and then no lock is taken."""
    listed = _listed(ids)
    live = _live_conversations(attachment, list(listed)) if listed else {}
    if changed := [one for one in ids if one not in listed or _content(listed[one]) != _content(live.get(one))]:
        with attachment.writing():
            refresh(attachment, changed)


def _listed(ids: list[str]) -> dict[str, Conversation]:
    return {row.thread_id: row for row in among(Conversation.objects.all(), thread_id=ids)}


def _content(row: Conversation | None) -> dict[str, object]:
    return {name: getattr(row, name) for name in COLUMNS} if row else {}


def _forget_owners(thread_ids: list[str]) -> None:
    """An id may be used again for somebody else. A restricted conversation will come back as it was."""
    owners = ThreadOwner.objects.filter(thread_id__any=thread_ids)
    owners.exclude(person__in=Protection.objects.values("person")).delete()


def _live_conversations(attachment: Attachment, ids: list[str]) -> dict[str, Conversation]:
    assert attachment.checkpoints
    owners = holdings.conversation_owners(attachment, ids, people.known_among)
    return {
        thread.id: Conversation(
            thread_id=thread.id,
            status=owners[thread.id].status,
            checkpoints=thread.checkpoints,
            size=thread.size,
            started=thread.started,
            last_active=thread.last_active or catalog.NO_DATE,
            **attribution(owners[thread.id]),
        )
        for thread in conversations.describe(attachment.checkpoints, ids)
    }


def _replace(attachment: Attachment, listed: dict[str, Conversation], live: dict[str, Conversation]) -> None:
    outdated = [row for thread_id, row in listed.items() if _content(row) != _content(live.get(thread_id))]
    fresh = [row for thread_id, row in live.items() if _content(row) != _content(listed.get(thread_id))]
    Conversation.objects.filter(id__any=[row.pk for row in outdated]).delete()
    many_rows.upsert(Conversation, list(map(_content, fresh)), unique="thread_id", changing=COLUMNS)
    changes = people.Changes()
    for rows, count in ((outdated, -1), (fresh, 1)):
        for row in rows:
            changes.note(row.person, row.last_active, conversations=count)
    people.follow(attachment, changes)
