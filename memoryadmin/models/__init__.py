"""Our own tables, in the schema `memoryadmin`."""

from memoryadmin.models import guard, notifications, tokens  # noqa: F401
from memoryadmin.models.accounts import Account, Role
from memoryadmin.models.audit import Action, AuditEntry, AuditHead
from memoryadmin.models.catalog import CatalogEntry, Conversation, Person, SyncState
from memoryadmin.models.configuration import Configuration
from memoryadmin.models.history import Confirmation, Revision
from memoryadmin.models.requests import LedgerEntry, Outcome, Receipt, Request, RequestFact, RequestNote
from memoryadmin.models.review import Finding, Mark, MemoryScan, PersonScan, Quarantined, ScanState, Tally
from memoryadmin.models.runs import Run, RunItem
from memoryadmin.models.standing import Consent, CustomerLink, Protection, VaultItem
from memoryadmin.models.sweeps import Sweep
from memoryadmin.models.tracing import CaptureState, EmbeddingCheck, ThreadOwner

__all__ = [
    "Account",
    "Action",
    "AuditEntry",
    "AuditHead",
    "CaptureState",
    "CatalogEntry",
    "Configuration",
    "Confirmation",
    "Consent",
    "Conversation",
    "CustomerLink",
    "EmbeddingCheck",
    "Finding",
    "LedgerEntry",
    "Mark",
    "MemoryScan",
    "Outcome",
    "Person",
    "PersonScan",
    "Protection",
    "Quarantined",
    "Receipt",
    "Request",
    "RequestFact",
    "RequestNote",
    "Revision",
    "Role",
    "Run",
    "RunItem",
    "ScanState",
    "Sweep",
    "SyncState",
    "Tally",
    "ThreadOwner",
    "VaultItem",
]
