"""Every route with its access rule. A route that is added in any other way is closed to everyone."""

import os
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from allauth.account import views as allauth
from django.urls import URLPattern, URLResolver, path

from memoryadmin import environment
from memoryadmin.api import reference, v1
from memoryadmin.services.access import Permission
from memoryadmin.web import (
    additions,
    audit,
    browse,
    bulk,
    connections,
    conversations,
    customer,
    erasure,
    errors,
    fact_actions,
    facts,
    forgetting,
    history,
    meaning,
    overview,
    people,
    policies,
    profiles,
    quarantine,
    receipts,
    requests,
    review,
    review_decisions,
    runs,
    settings,
    standing,
    sweeps,
    timeline,
    tokens,
    transfer,
    webhooks,
)


class Open(Enum):
    TO_EVERYONE = auto()
    TO_ANY_ACCOUNT = auto()


RULES: dict[str, Permission | Open] = {}


def route(pattern: str, view: Callable[..., Any], name: str, rule: Permission | Open) -> URLPattern:
    RULES[name] = rule
    return path(pattern, view, name=name)


for_customers = [
    route("healthz", overview.health, "health", Open.TO_EVERYONE),
    route("me/<str:token>/", customer.page, "customer", Open.TO_EVERYONE),
    route("me/<str:token>/forget/", customer.forget, "customer_forget", Open.TO_EVERYONE),
    route("me/<str:token>/download/", customer.download, "customer_download", Open.TO_EVERYONE),
    route("me/<str:token>/erase/", customer.erase, "customer_erase", Open.TO_EVERYONE),
]
for_staff = [
    route("accounts/login/", allauth.login, "account_login", Open.TO_EVERYONE),
    route("accounts/logout/", allauth.logout, "account_logout", Open.TO_ANY_ACCOUNT),
    route("accounts/password/", allauth.password_change, "account_change_password", Open.TO_ANY_ACCOUNT),
    route("", overview.overview, "overview", Open.TO_ANY_ACCOUNT),
    route("search/", browse.search, "search", Permission.READ),
    route("namespaces/", browse.namespaces, "namespaces", Permission.READ),
    route("memories/", browse.memories, "memories", Permission.READ),
    route("sources/", browse.sources, "sources", Permission.READ),
    route("memories/meaning/", meaning.search, "memories_meaning", Permission.READ),
    route("memories/embeddings/", meaning.health, "memories_embeddings", Permission.READ),
    route("memories/embeddings/check/", meaning.check_embeddings, "memories_embeddings_check", Permission.SWEEP),
    route("conversations/", conversations.index, "conversations", Permission.READ),
    route("conversation/", conversations.detail, "conversation", Permission.READ),
    route("conversation/assign/", conversations.assign, "conversation_assign", Permission.EDIT),
    route("conversation/delete/", conversations.delete, "conversation_delete", Permission.EDIT),
    route("memory/origin/", conversations.origin, "memory_origin", Permission.READ),
    route("person/timeline/", timeline.events, "person_timeline", Permission.READ),
    route("person/as-of/", timeline.as_of, "person_as_of", Permission.READ),
    route("person/recall/", meaning.preview, "person_recall", Permission.READ),
    route("person/connections/", connections.index, "person_connections", Permission.READ),
    route("review/alerts/", timeline.open_alerts, "review_alerts", Permission.READ),
    route("review/alerts/<int:revision_id>/accept/", timeline.accept, "review_alert_accept", Permission.EDIT),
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
    route("memory/pin/", fact_actions.pin, "memory_pin", Permission.EDIT),
    route("memory/ask/", fact_actions.ask, "memory_ask", Permission.EDIT),
    route("memory/expire/", fact_actions.expire, "memory_expire", Permission.EDIT),
    route("memory/quarantine/", fact_actions.quarantine, "memory_quarantine", Permission.EDIT),
    route("memory/redact/", fact_actions.redact_words, "memory_redact", Permission.EDIT),
    route("memory/reveal/", fact_actions.reveal, "memory_reveal", Permission.REVEAL),
    route("memory/flag/", fact_actions.flag, "memory_flag", Permission.READ),
    route("memory/marks/<int:mark_id>/remove/", fact_actions.unmark, "memory_unmark", Permission.EDIT),
    route("review/", review.index, "review", Permission.READ),
    route("review/scan/", review.scan_now, "review_scan", Permission.SWEEP),
    route("review/decide/", review_decisions.decide, "review_decide", Permission.EDIT),
    route("review/<int:finding_id>/pair/", review_decisions.pair, "review_pair", Permission.EDIT),
    route("review/quarantine/", quarantine.index, "quarantine", Permission.READ),
    route("review/quarantine/<int:item_id>/restore/", quarantine.restore, "quarantine_restore", Permission.EDIT),
    route("review/quarantine/<int:item_id>/purge/", quarantine.purge, "quarantine_purge", Permission.EDIT),
    route("sources/retract/", runs.retract, "source_retract", Permission.SWEEP),
    route("runs/<int:run_id>/", runs.detail, "run", Permission.SWEEP),
    route("policies/", policies.index, "policies", Permission.SWEEP),
    route("policies/change/", policies.change, "policy_change", Permission.SWEEP),
    route("policies/schedule/", policies.schedule, "policy_schedule", Permission.SWEEP),
    route("changes/<int:revision_id>/", history.detail, "change", Permission.READ),
    route("changes/<int:revision_id>/undo/", history.undo, "change_undo", Permission.EDIT),
    route("person/basis/", standing.record_basis, "person_basis", Permission.OPEN_REQUESTS),
    route("person/withdrawal/", standing.withdraw, "person_withdrawal", Permission.OPEN_REQUESTS),
    route("person/protect/", standing.protect, "person_protect", Permission.ERASE),
    route("person/release/", standing.release, "person_release", Permission.ERASE),
    route("person/link/", standing.issue_link, "person_link", Permission.EDIT),
    route("person/revoke-links/", standing.revoke_links, "person_links_revoke", Permission.EDIT),
    route("requests/", requests.index, "requests", Open.TO_ANY_ACCOUNT),
    route("requests/new/", requests.new, "request_new", Permission.OPEN_REQUESTS),
    route("requests/accept-return/", standing.accept_return, "request_accept_return", Permission.ERASE),
    route("requests/<int:request_id>/", requests.detail, "request", Permission.OPEN_REQUESTS),
    route("requests/<int:request_id>/note/", requests.note, "request_note", Permission.OPEN_REQUESTS),
    route("requests/<int:request_id>/change/", requests.change, "request_change", Permission.ERASE),
    route("requests/<int:request_id>/extend/", requests.extend, "request_extend", Permission.ERASE),
    route("requests/<int:request_id>/refuse/", requests.refuse, "request_refuse", Permission.ERASE),
    route("requests/<int:request_id>/complete/", requests.complete, "request_complete", Permission.ERASE),
    route("requests/<int:request_id>/erase/", erasure.of_request, "request_erase", Permission.ERASE),
    route("erase/", erasure.of_person, "erase", Permission.ERASE),
    route("erase/list/", bulk.new, "erase_list", Permission.ERASE),
    route("erase/list/<int:number>/", bulk.batch, "erase_batch", Permission.ERASE),
    route("receipts/", receipts.index, "receipts", Permission.READ_RECEIPTS),
    route("receipts/key/", receipts.key, "receipt_key", Permission.READ_RECEIPTS),
    route("receipts/<int:receipt_id>/", receipts.detail, "receipt", Permission.READ_RECEIPTS),
    route("receipts/<int:receipt_id>/json/", receipts.download, "receipt_download", Permission.READ_RECEIPTS),
    route("receipts/<int:receipt_id>/act/", receipts.act, "receipt_act", Permission.READ_RECEIPTS),
    route("sweeps/", sweeps.index, "sweeps", Permission.SWEEP),
    route("audit/", audit.index, "audit", Permission.READ_LOG),
    route("audit/export/", audit.download, "audit_export", Permission.READ_LOG),
    route("audit/verify/", audit.verify, "audit_verify", Permission.READ_LOG),
    route("settings/", settings.index, "settings", Permission.CONFIGURE),
    route("settings/preview/", settings.preview, "settings_preview", Permission.CONFIGURE),
    route("settings/tokens/", tokens.index, "settings_tokens", Permission.CONFIGURE),
    route("settings/tokens/new/", tokens.new, "settings_token_new", Permission.CONFIGURE),
    route("settings/tokens/<int:token_id>/revoke/", tokens.revoke, "settings_token_revoke", Permission.CONFIGURE),
    route("settings/transfer/", transfer.index, "settings_transfer", Permission.CONFIGURE),
    route("settings/transfer/export/", transfer.download, "settings_transfer_export", Permission.CONFIGURE),
    route("settings/webhooks/", webhooks.index, "settings_webhooks", Permission.CONFIGURE),
    route("settings/webhooks/new/", webhooks.add, "settings_webhook_new", Permission.CONFIGURE),
    route("settings/webhooks/<int:webhook_id>/", webhooks.change, "settings_webhook", Permission.CONFIGURE),
    route("settings/webhooks/<int:webhook_id>/act/", webhooks.act, "settings_webhook_act", Permission.CONFIGURE),
    route(
        "settings/webhooks/<int:webhook_id>/secret/",
        webhooks.replace_secret,
        "settings_webhook_secret",
        Permission.CONFIGURE,
    ),
    route(
        "settings/webhooks/<int:webhook_id>/remove/", webhooks.remove, "settings_webhook_remove", Permission.CONFIGURE
    ),
    route("settings/webhooks/mail/", webhooks.recipients, "settings_mail", Permission.CONFIGURE),
    route("settings/webhooks/mail/test/", webhooks.test_mail, "settings_mail_test", Permission.CONFIGURE),
    route("api/v1/", v1.index, "api", Open.TO_EVERYONE),
    route("api/v1/docs.css", reference.style, "api_style", Open.TO_EVERYONE),
]
# Each of the API's routes has its rule beside its view, and takes a token instead of a session.
for_programs = [path("api/v1/", v1.api.urls)]
urlpatterns: list[URLPattern | URLResolver] = [*for_customers]
if not os.environ.get(environment.CUSTOMERS_ONLY):
    urlpatterns += [*for_staff, *for_programs]

handler400 = errors.bad_request
handler404 = errors.not_found
handler429 = errors.too_many
handler500 = errors.server_error
