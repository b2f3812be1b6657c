"""Our own tables, in the schema `memoryadmin`."""

from memoryadmin.models.accounts import Account, Role, SignInPolicy
from memoryadmin.models.audit import Action, AuditEntry, AuditHead
from memoryadmin.models.catalog import CatalogEntry, Conversation, Person, SyncState
from memoryadmin.models.configuration import Configuration
from memoryadmin.models.guard import AgentConfirmation, RefusalCount, Sighting
from memoryadmin.models.history import Confirmation, Revision
from memoryadmin.models.notifications import AnnouncedReturn, Delivery, MailState, Reminder, Webhook
from memoryadmin.models.requests import LedgerEntry, Outcome, Receipt, Request, RequestFact, RequestNote
from memoryadmin.models.review import Finding, Mark, MemoryScan, PersonScan, Quarantined, ScanState, Tally
from memoryadmin.models.runs import Run, RunItem
from memoryadmin.models.standing import Consent, CustomerLink, Protection, VaultItem
from memoryadmin.models.sweeps import Sweep
from memoryadmin.models.tokens import IdempotencyKey, RateWindow, Token
from memoryadmin.models.totals import OldFacts, PersonTrigrams, Source, Total
from memoryadmin.models.tracing import CaptureState, EmbeddingCheck, ThreadOwner

__all__ = [
    "Account",
    "Action",
    "AgentConfirmation",
    "AnnouncedReturn",
    "AuditEntry",
    "AuditHead",
    "CaptureState",
    "CatalogEntry",
    "Configuration",
    "Confirmation",
    "Consent",
    "Conversation",
    "CustomerLink",
    "Delivery",
    "EmbeddingCheck",
    "Finding",
    "IdempotencyKey",
    "LedgerEntry",
    "MailState",
    "Mark",
    "MemoryScan",
    "OldFacts",
    "Outcome",
    "Person",
    "PersonScan",
    "PersonTrigrams",
    "Protection",
    "Quarantined",
    "RateWindow",
    "Receipt",
    "RefusalCount",
    "Reminder",
    "Request",
    "RequestFact",
    "RequestNote",
    "Revision",
    "Role",
    "Run",
    "RunItem",
    "ScanState",
    "Sighting",
    "SignInPolicy",
    "Source",
    "Sweep",
    "SyncState",
    "Tally",
    "ThreadOwner",
    "Token",
    "Total",
    "VaultItem",
    "Webhook",
]
