"""Every route with its access rule. A route that is added in any other way is closed to everyone."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from allauth.account import views as allauth
from django.urls import URLPattern, path

from memoryadmin.services.access import Permission
from memoryadmin.web import (
    additions,
    audit,
    browse,
    errors,
    facts,
    forgetting,
    history,
    overview,
    people,
    profiles,
    requests,
    settings,
    sweeps,
)


class Open(Enum):
    TO_EVERYONE = auto()
    TO_ANY_ACCOUNT = auto()


RULES: dict[str, Permission | Open] = {}


def route(pattern: str, view: Callable[..., Any], name: str, rule: Permission | Open) -> URLPattern:
    RULES[name] = rule
    return path(pattern, view, name=name)


urlpatterns = [
    route("healthz", overview.health, "health", Open.TO_EVERYONE),
    route("accounts/login/", allauth.login, "account_login", Open.TO_EVERYONE),
    route("accounts/logout/", allauth.logout, "account_logout", Open.TO_ANY_ACCOUNT),
    route("accounts/password/", allauth.password_change, "account_change_password", Open.TO_ANY_ACCOUNT),
    route("", overview.overview, "overview", Open.TO_ANY_ACCOUNT),
    route("search/", browse.search, "search", Permission.READ),
    route("namespaces/", browse.namespaces, "namespaces", Permission.READ),
    route("memories/", browse.memories, "memories", Permission.READ),
    route("sources/", browse.sources, "sources", Permission.READ),
    route("conversations/", browse.conversations, "conversations", Permission.READ),
    route("people/", people.index, "people", Permission.READ),
    route("people/<path:person>/", people.detail, "person", Permission.READ),
    route("export/", people.download, "export", Permission.EXPORT),
    route("memory/", people.memory, "memory", Permission.READ),
    route("memory/add/", additions.add, "memory_add", Permission.EDIT),
    route("memory/edit/", facts.change, "memory_edit", Permission.EDIT),
    route("memory/json/", facts.change_json, "memory_json", Permission.EDIT),
    route("memory/expiry/", facts.expiry, "memory_expiry", Permission.EDIT),
    route("memory/confirm/", facts.confirm, "memory_confirm", Permission.EDIT),
    route("memory/delete/", facts.delete, "memory_delete", Permission.EDIT),
    route("memory/profile/", profiles.change, "memory_profile", Permission.EDIT),
    route("memory/forget/", forgetting.forget, "memory_forget", Permission.EDIT),
    route("memory/forget-history/", forgetting.forget_history, "memory_forget_history", Permission.EDIT),
    route("changes/<int:revision_id>/", history.detail, "change", Permission.READ),
    route("changes/<int:revision_id>/undo/", history.undo, "change_undo", Permission.EDIT),
    route("requests/", requests.index, "requests", Permission.READ_ERASURES),
    route("erase/", requests.erase, "erase", Permission.ERASE),
    route("sweeps/", sweeps.index, "sweeps", Permission.SWEEP),
    route("audit/", audit.index, "audit", Permission.READ_LOG),
    route("audit/export/", audit.download, "audit_export", Permission.READ_LOG),
    route("audit/verify/", audit.verify, "audit_verify", Permission.READ_LOG),
    route("settings/", settings.index, "settings", Permission.CONFIGURE),
    route("settings/preview/", settings.preview, "settings_preview", Permission.CONFIGURE),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler429 = errors.too_many
handler500 = errors.server_error
