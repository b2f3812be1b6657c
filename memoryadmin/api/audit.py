from datetime import datetime
from typing import Any

from ninja import Query
from pydantic import BaseModel, Field

from memoryadmin.api import shapes
from memoryadmin.api.door import Routes
from memoryadmin.api.wire import Call
from memoryadmin.models import Action
from memoryadmin.rules import masking, patterns
from memoryadmin.services import audit_log
from memoryadmin.services.access import Permission

routes = Routes(tags=["Audit"])


class AuditFilters(shapes.Paged):
    action: Action | None = None
    account: shapes.Filter | None = None
    person: shapes.PersonId | None = None
    since: shapes.Day | None = None
    until: shapes.Day | None = None


class Change(BaseModel):
    id: int
    namespace: list[str]
    key: str
    reason: str


class AuditEntry(BaseModel):
    id: int
    position: int | None = Field(description="In the chain. Null until the entry is sealed.")
    at: datetime
    account: str
    action: str
    person: str | None = Field(description="Null once they are erased.")
    person_hash: str | None
    counts: dict[str, int]
    chain_hash: str | None
    change: Change | None = Field(description="Only for a token that may also read memory.")


@routes.route("GET /audit", Permission.READ_LOG, {200: shapes.Page[AuditEntry]}, summary="Read the audit log")
def list_audit_entries(request: Call, query: Query[AuditFilters]) -> Any:
    """The newest first."""
    return shapes.page(audit_log.page(request.actor, audit_log.Filters(**query.filters), cursor=query.cursor), _present)


def _present(line: audit_log.Line) -> AuditEntry:
    entry, change = line.entry, None
    if revision := line.revision:
        namespace, key = list(patterns.split(revision.prefix)), masking.masked(revision.key)
        change = Change(id=revision.pk, namespace=namespace, key=key, reason=revision.reason)
    return AuditEntry(
        id=entry.pk,
        position=entry.position,
        at=entry.at,
        account=entry.account,
        action=entry.action,
        person=line.person or None,
        person_hash=entry.person_hash or None,
        counts=entry.counts,
        chain_hash=entry.chain_hash or None,
        change=change,
    )
