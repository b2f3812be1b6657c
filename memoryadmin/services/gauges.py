"""Numbers for monitoring. None names a person, and none reads a table that grows with the store."""

from dataclasses import dataclass

from django.db import Error

from memoryadmin.errors import SetupError
from memoryadmin.services.background import SILENT_SECONDS
from memoryadmin.store import database


@dataclass(frozen=True)
class Gauge:
    name: str
    meaning: str
    # Gives one number, or null while there is nothing to say.
    sql: str = ""


def _estimate(table: str) -> str:
    return f"SELECT pg_stat_get_live_tuples('memoryadmin_{table}'::regclass)"


def _age(column: str, table: str) -> str:
    return f"SELECT extract(epoch FROM now() - max({column})) FROM memoryadmin_{table}"


_OPEN_REQUESTS = "SELECT count(*) FROM memoryadmin_request WHERE state IN ('open', 'proposed', 'approved')"

UP = Gauge("database_up", "1 if the database answers.")
GAUGES = (
    Gauge("memories", "Memories in the catalog, estimated.", _estimate("catalogentry")),
    Gauge("conversations", "Conversations in the catalog, estimated.", _estimate("conversation")),
    Gauge("people", "People in the catalog, estimated.", _estimate("person")),
    Gauge("quarantined", "Facts in quarantine, estimated.", _estimate("quarantined")),
    Gauge(
        "open_findings",
        "Findings open at the last scan, apart from age alone.",
        "SELECT findings FROM memoryadmin_tally ORDER BY day DESC LIMIT 1",
    ),
    Gauge("catalog_age_seconds", "Since the last sync finished.", _age("finished_at", "syncstate")),
    Gauge("scan_age_seconds", "Since the last scan finished.", _age("finished_at", "scanstate")),
    Gauge("open_requests", "Privacy requests that are not closed.", _OPEN_REQUESTS),
    Gauge("overdue_requests", "Privacy requests past their deadline.", f"{_OPEN_REQUESTS} AND due_on < current_date"),
    Gauge("unfinished_erasures", "Erasures approved and not finished.", f"{_OPEN_REQUESTS} AND state = 'approved'"),
    Gauge(
        "workers",
        "Workers heard from in the last minute.",
        # Each registers once for each of its two queues.
        "SELECT ceil(count(*) / 2.0) FROM procrastinate_workers "
        f"WHERE last_heartbeat > now() - interval '{SILENT_SECONDS} s'",
    ),
    Gauge("waiting_jobs", "Jobs in the queue.", "SELECT count(*) FROM procrastinate_jobs WHERE status = 'todo'"),
    Gauge(
        "waiting_webhooks",
        "Webhook deliveries not yet made.",
        "SELECT count(*) FROM memoryadmin_delivery WHERE state = 'pending'",
    ),
    Gauge(
        "unsealed_audit_entries",
        "Audit entries not yet in the chain.",
        "SELECT count(*) FROM memoryadmin_auditentry WHERE position IS NULL",
    ),
    Gauge(
        "missed_writes",
        "Writes of the agents that capture could not record.",
        "SELECT coalesce(pg_sequence_last_value(to_regclass('memoryadmin.capture_gaps')), 0)",
    ),
)
ALL_AT_ONCE = "SELECT " + ", ".join(f"({gauge.sql})::float8" for gauge in GAUGES)


def read() -> list[tuple[Gauge, float]]:
    """They describe the database, so every server gives the same."""
    try:
        [row] = database.rows(ALL_AT_ONCE)
    except (Error, SetupError):
        return [(UP, 0)]
    return [(UP, 1), *((gauge, value) for gauge, value in zip(GAUGES, row, strict=True) if value is not None)]
