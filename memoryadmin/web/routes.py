"""Who may open a route. One that is added without `route` is closed to everyone."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from django.http import HttpRequest
from django.urls import URLPattern, path

from memoryadmin.services.access import Permission


class Open(Enum):
    TO_EVERYONE = auto()
    TO_ANY_ACCOUNT = auto()


RULES: dict[str, Permission | Open] = {}
# The routes that an account with a limit may open. Any other, and so any new one, is closed to it.
HONOUR_LIMIT = {
    *("account_logout", "account_change_password", "account_active", "my_account", "sso_confirm"),
    *("mfa_activate_totp", "mfa_deactivate_totp", "mfa_view_recovery_codes", "mfa_generate_recovery_codes"),
    *("overview", "search", "namespaces", "memories", "memories_meaning", "sources", "source_retract", "run"),
    *("conversations", "conversation", "conversation_delete", "change", "change_undo"),
    *("people", "person", "person_timeline", "person_as_of", "person_recall", "person_connections"),
    *("person_basis", "person_withdrawal", "person_link", "person_links_revoke", "export"),
    *("memory", "memory_add", "memory_edit", "memory_json", "memory_expiry", "memory_confirm", "memory_delete"),
    *("memory_profile", "memory_forget", "memory_forget_history", "memory_pin", "memory_ask", "memory_expire"),
    *("memory_quarantine", "memory_redact", "memory_reveal", "memory_flag", "memory_unmark", "memory_origin"),
    *("review", "review_decide", "review_pair", "review_alerts", "review_alert_accept"),
    *("quarantine", "quarantine_restore", "quarantine_purge"),
    *("requests", "request", "request_new", "request_note", "request_change", "request_extend", "request_refuse"),
    *("request_complete", "request_erase", "erase", "erase_list", "erase_batch"),
    *("receipts", "receipt", "receipt_key", "receipt_download", "receipt_act"),
}


def route(pattern: str, view: Callable[..., Any], name: str, rule: Permission | Open) -> URLPattern:
    RULES[name] = rule
    return path(pattern, view, name=name)


def name_of(request: HttpRequest) -> str:
    return (request.resolver_match and request.resolver_match.url_name) or ""
