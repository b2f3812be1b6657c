from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _


class Action(models.TextChoices):
    SIGNED_IN = "account.signed_in", _("Signed in")
    SIGN_IN_FAILED = "account.sign_in_failed", _("Sign-in failed")
    SIGNED_OUT = "account.signed_out", _("Signed out")
    ACCOUNT_ADDED = "account.added", _("Added an account")
    ACCOUNT_DISABLED = "account.disabled", _("Disabled an account")
    ACCOUNT_ENABLED = "account.enabled", _("Enabled an account again")
    PASSWORD_CHANGED = "account.password_changed", _("Changed their password")
    ROLES_CHANGED = "account.roles_changed", _("Changed an account's roles")
    LIMIT_CHANGED = "account.limit_changed", _("Changed an account's namespaces")
    EMAIL_CHANGED = "account.email_changed", _("Changed an account's e-mail address")
    INVITED = "account.invited", _("Made a link that sets a password")
    INVITATION_USED = "account.invitation_used", _("Set their password through a link")
    HANDED_OVER = "account.handed_over", _("Moved an account to single sign-on")
    PROVIDER_LINKED = "account.provider_linked", _("Linked an account to the provider's user")
    REAUTHENTICATED = "account.reauthenticated", _("Confirmed who they are")
    TIMED_OUT = "account.timed_out", _("Session timed out")
    SECOND_FACTOR_ADDED = "account.second_factor_added", _("Set up a second factor")
    SECOND_FACTOR_REMOVED = "account.second_factor_removed", _("Removed their second factor")
    SECOND_FACTOR_RESET = "account.second_factor_reset", _("Reset an account's second factor")
    SECOND_FACTOR_FAILED = "account.second_factor_failed", _("Gave a wrong code")
    RECOVERY_CODE_USED = "account.recovery_code_used", _("Used a recovery code")
    RECOVERY_CODES_REPLACED = "account.recovery_codes_replaced", _("Replaced their recovery codes")
    SIGN_IN_POLICY_CHANGED = "sign_in_policy.changed", _("Changed the sign-in policy")
    CONFIGURED = "configuration.saved", _("Saved the configuration")
    VIEWED = "person.viewed", _("Viewed a person")
    EXPORTED = "person.exported", _("Exported a person")
    ADDED = "memory.added", _("Added")
    EDITED = "memory.edited", _("Edited")
    DELETED = "memory.deleted", _("Deleted")
    CONFIRMED = "memory.confirmed", _("Confirmed")
    EXPIRY_CHANGED = "memory.expiry_changed", _("Changed the expiry")
    UNDONE = "memory.change_undone", _("Undid a change")
    FORGOTTEN = "memory.forgotten", _("Forgot permanently")
    PINNED = "memory.pinned", _("Pinned")
    ASKED = "memory.to_ask_again", _("Marked to ask again")
    FACT_EXPIRY_SET = "memory.fact_expiry_set", _("Set a fact's expiry")
    UNMARKED = "memory.mark_removed", _("Removed a pin, a question or an expiry")
    FACT_EXPIRED = "memory.fact_expired", _("Removed an expired fact")
    QUARANTINED = "memory.quarantined", _("Quarantined")
    RESTORED = "memory.restored", _("Restored from quarantine")
    REPLACED = "memory.replaced", _("Superseded")
    MERGED = "memory.merged", _("Merged")
    WORDS_REDACTED = "memory.words_redacted", _("Redacted")
    REVEALED = "secret.revealed", _("Revealed a secret")
    FLAGGED = "finding.flagged", _("Flagged a fact")
    ASSIGNED = "finding.assigned", _("Assigned findings")
    DISMISSED = "finding.dismissed", _("Dismissed findings")
    SNOOZED = "finding.snoozed", _("Snoozed findings")
    REOPENED = "finding.reopened", _("Reopened findings")
    QUARANTINE_PURGED = "quarantine.purged", _("Purged quarantine")
    HISTORY_PURGED = "history.purged", _("Purged history")
    RUN_STARTED = "run.started", _("Started a run")
    RUN_STOPPED = "run.stopped", _("Stopped a run")
    RUN_UNDONE = "run.undone", _("Began undoing a run")
    AGENT_ADDED = "agent.added", _("The agent added")
    AGENT_CHANGED = "agent.changed", _("The agent changed")
    AGENT_DELETED = "agent.deleted", _("The agent deleted")
    ROLLED_BACK = "memory.rolled_back", _("Rolled back")
    ALERT_ACCEPTED = "alert.write_accepted", _("Accepted a write of the agent's")
    CAPTURE_ON = "capture.on", _("Switched capture on")
    CAPTURE_OFF = "capture.off", _("Switched capture off")
    EMBEDDINGS_REPAIRED = "embeddings.repaired", _("Repaired embeddings")
    CONVERSATION_VIEWED = "conversation.viewed", _("Read a conversation")
    CONVERSATION_ASSIGNED = "conversation.assigned", _("Changed whose a conversation is")
    CONVERSATION_DELETION_BEGUN = "conversation.deletion_begun", _("Began deleting a conversation")
    CONVERSATION_DELETED = "conversation.deleted", _("Deleted a conversation")
    PRUNING_BEGUN = "conversation.pruning_begun", _("Began pruning a conversation")
    PRUNED = "conversation.pruned", _("Pruned a conversation")
    TOKEN_ISSUED = "token.issued", _("Issued an API token")
    TOKEN_REVOKED = "token.revoked", _("Revoked an API token")
    WEBHOOK_CHANGED = "webhook.changed", _("Added, changed or removed a webhook")
    STORE_EXPORTED = "store.exported", _("Exported memories")
    IMPORTED = "store.imported", _("Imported memories")
    ERASURE_BEGUN = "erasure.begun", _("Began an erasure")
    ERASED = "erasure.executed", _("Erased a person's data")
    RECOUNTED = "erasure.recounted", _("Recounted after an erasure")
    NOTHING_TO_ERASE = "erasure.nothing_found", _("Found nothing to erase")
    ERASED_AGAIN = "erasure.repeated", _("Erased late writes")
    REDACTED = "memory.redacted", _("Redacted a mention")
    CONVERSATION_DECIDED = "conversation.decided", _("Erased or redacted a conversation")
    SUPERSEDED = "memory.superseded", _("Kept a newer version over a restricted one")
    REQUEST_OPENED = "request.opened", _("Opened a request")
    REQUEST_UPDATED = "request.updated", _("Updated a request")
    REQUEST_EXTENDED = "request.extended", _("Extended a request")
    REQUEST_PROPOSED = "request.proposed", _("Asked for a second approval")
    REQUEST_APPROVED = "request.approved", _("Approved an erasure")
    REQUEST_REFUSED = "request.refused", _("Refused a request")
    REQUEST_CLOSED = "request.closed", _("Closed a request")
    REQUESTS_EXPIRED = "request.expired", _("Deleted expired request records")
    HELD = "hold.placed", _("Placed a legal hold")
    RELEASED = "hold.released", _("Released a legal hold")
    RESTRICTED = "restriction.placed", _("Restricted a person")
    SET_ASIDE = "restriction.moved", _("Moved restricted data aside")
    UNRESTRICTED = "restriction.lifted", _("Lifted a restriction")
    CONSENT_RECORDED = "consent.recorded", _("Recorded a legal basis")
    CONSENT_WITHDRAWN = "consent.withdrawn", _("Recorded a withdrawal")
    LINK_ISSUED = "link.issued", _("Issued a customer link")
    LINK_REVOKED = "link.revoked", _("Revoked customer links")
    RETURN_ACCEPTED = "alert.accepted", _("Accepted that a person came back")
    LEDGER_EXPORTED = "ledger.exported", _("Exported the ledger")
    LEDGER_REPLAYED = "ledger.replayed", _("Replayed a ledger")
    SWEEP_STARTED = "sweep.started", _("Started a sweep")
    SWEPT = "sweep.deleted", _("Swept expired memories")
    INDEXED = "index.changed", _("Built or dropped an index on the agents' tables")
    KEYS_ROTATED = "keys.rotated", _("Rotated the keys")
    KEYS_BACKED_UP = "keys.backed_up", _("Backed up the keys")
    LOG_EXPORTED = "audit.exported", _("Exported the audit log")


def actions() -> list[tuple[str, Any]]:
    """As a function, so that a new action needs no migration."""
    return Action.choices


class AuditEntry(models.Model):
    """Outlives erasure, so it holds no content, key, free text or id. A trigger makes the table append-only."""

    at = models.DateTimeField()
    action = models.TextField(choices=actions)
    account = models.TextField()
    person_hash = models.TextField()
    counts = models.JSONField()
    # Made on insert, so that an entry is protected before it is sealed.
    signature = models.TextField()
    # Set once, when the committed entry is sealed into the chain.
    position = models.BigIntegerField(null=True, unique=True)
    chain_hash = models.TextField(default="")

    class Meta:
        indexes = [
            models.Index(fields=["-at", "-id"], name="audit_newest"),
            models.Index(fields=["person_hash"], name="audit_person"),
            models.Index(fields=["action", "at"], name="audit_action"),
            models.Index(fields=["account", "at"], name="audit_account"),
        ]


class AuditHead(models.Model):
    """A single row: the signed end of the chain. Sealing locks it."""

    position = models.BigIntegerField()
    chain_hash = models.TextField()
    signature = models.TextField()
    # Tells a different key from a tampered log.
    key_fingerprint = models.TextField()
