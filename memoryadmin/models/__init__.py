"""Our own tables, in the schema `memoryadmin`."""

from memoryadmin.models.accounts import Account, Role
from memoryadmin.models.audit import Action, AuditEntry, AuditHead
from memoryadmin.models.catalog import CatalogEntry, Conversation, Person, SyncState
from memoryadmin.models.configuration import Configuration
from memoryadmin.models.history import Confirmation, Revision
from memoryadmin.models.runs import Erasure, Sweep

__all__ = [
    "Account",
    "Action",
    "AuditEntry",
    "AuditHead",
    "CatalogEntry",
    "Configuration",
    "Confirmation",
    "Conversation",
    "Erasure",
    "Person",
    "Revision",
    "Role",
    "Sweep",
    "SyncState",
]
