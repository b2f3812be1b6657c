import pytest
from django.test import Client
from django.urls import get_resolver

from memoryadmin.models import Account, AuditEntry
from memoryadmin.web import links
from memoryadmin.web.routes import RULES
from tests.support import pages
from tests.support.staff import configure, erase_now, ref, retype

STAFF = {"support", "operator", "compliance", "admin"}
OFFICERS = {"compliance", "admin"}
OPERATORS = {"operator", "admin"}
ACCOUNTS = STAFF | {"auditor", "no role"}
EVERYONE = ACCOUNTS | {"anonymous"}

# Written out apart from the product's own table, so that the two check each other.
ALLOWED = {
    **dict.fromkeys(["health", "metrics", "account_login"], EVERYONE),
    **dict.fromkeys(["account_logout", "account_change_password"], ACCOUNTS),
    **dict.fromkeys(["mfa_authenticate", "set_language", "invitation", "sso_start"], EVERYONE),
    "openid_connect_callback": EVERYONE,
    **dict.fromkeys(["my_account", "account_active", "sso_confirm", "mfa_activate_totp"], ACCOUNTS),
    **dict.fromkeys(["mfa_deactivate_totp", "mfa_view_recovery_codes", "mfa_generate_recovery_codes"], ACCOUNTS),
    **dict.fromkeys(["settings_accounts", "settings_account", "settings_account_invite"], {"admin"}),
    **dict.fromkeys(["settings_account_disable", "settings_account_enable", "settings_account_link"], {"admin"}),
    **dict.fromkeys(["settings_account_reset", "settings_account_sso", "settings_sign_in_policy"], {"admin"}),
    "overview": STAFF | {"auditor"},
    **dict.fromkeys(["search", "namespaces", "memories", "sources", "conversations", "people", "person"], STAFF),
    **dict.fromkeys(["memory", "memory_add", "memory_edit", "memory_json", "memory_expiry", "memory_confirm"], STAFF),
    **dict.fromkeys(["memory_delete", "memory_profile", "memory_forget", "memory_forget_history"], STAFF),
    **dict.fromkeys(["change", "change_undo"], STAFF),
    **dict.fromkeys(["customer", "customer_forget", "customer_download", "customer_erase"], EVERYONE),
    "requests": STAFF | {"auditor"},
    **dict.fromkeys(["request", "request_new", "request_note", "person_basis", "person_withdrawal"], STAFF),
    **dict.fromkeys(["person_link", "person_links_revoke"], STAFF),
    **dict.fromkeys(["export", "erase", "erase_list", "erase_batch", "person_protect", "person_release"], OFFICERS),
    **dict.fromkeys(["request_change", "request_extend", "request_refuse", "request_complete"], OFFICERS),
    **dict.fromkeys(["request_erase", "request_accept_return"], OFFICERS),
    **dict.fromkeys(["receipts", "receipt", "receipt_key", "receipt_download", "receipt_act"], OFFICERS | {"auditor"}),
    **dict.fromkeys(["memory_pin", "memory_ask", "memory_expire", "memory_quarantine", "memory_redact"], STAFF),
    **dict.fromkeys(["memory_flag", "memory_unmark", "review", "review_decide", "review_pair"], STAFF),
    **dict.fromkeys(["quarantine", "quarantine_restore", "quarantine_purge"], STAFF),
    **dict.fromkeys(["conversation", "conversation_assign", "conversation_delete", "memory_origin"], STAFF),
    **dict.fromkeys(["person_timeline", "person_as_of", "person_recall", "person_connections"], STAFF),
    **dict.fromkeys(["memories_meaning", "memories_embeddings", "review_alerts", "review_alert_accept"], STAFF),
    "memory_reveal": OFFICERS,
    **dict.fromkeys(["sweeps", "review_scan", "source_retract", "run"], OPERATORS),
    **dict.fromkeys(["policies", "policy_change", "policy_schedule", "memories_embeddings_check"], OPERATORS),
    **dict.fromkeys(["audit", "audit_export", "audit_verify"], {"auditor", "admin"}),
    **dict.fromkeys(["settings", "settings_preview"], {"admin"}),
    **dict.fromkeys(["settings_tokens", "settings_token_new", "settings_token_revoke"], {"admin"}),
    **dict.fromkeys(["settings_webhooks", "settings_webhook_new", "settings_webhook"], {"admin"}),
    **dict.fromkeys(["settings_webhook_act", "settings_webhook_secret", "settings_webhook_remove"], {"admin"}),
    **dict.fromkeys(
        ["settings_mail", "settings_mail_test", "settings_transfer", "settings_transfer_export"], {"admin"}
    ),
    **dict.fromkeys(["api", "api_style"], EVERYONE),
}


def routes():
    """The API's own take tokens, and tests/api tries each with every role."""
    return [route for route in get_resolver().url_patterns if getattr(route, "namespace", "") != "api"]


def test_every_route_has_a_rule():
    assert sorted(route.name for route in routes()) == sorted(ALLOWED) == sorted(RULES)


@pytest.mark.parametrize("role", sorted(EVERYONE))
def test_every_route_with_every_role(agent, sign_in, role):
    agent.put("u.profile", "quokkakey", {"name": "quokka"})
    configure()
    retype(ref("u.profile", "quokkakey", "name"), "quokka two", reason="quokka reason")
    agent.put("v.facts", "k", "quokka")
    erase_now("v")
    query = f"?person=u&{links.ref_query(ref('u.profile', 'quokkakey', 'name'))}"
    before = agent.tables()
    client = Client() if role == "anonymous" else sign_in(*{role} - {"no role"})
    # Signing out comes last, so that one session serves for all.
    for name, allowed in sorted(ALLOWED.items(), key=lambda one: one[0] == "account_logout"):
        for method in ("get", "post"):
            response = getattr(client, method)(pages.address(name) + query)
            turned_away = response.status_code == 403 or "/accounts/login/?next=" in response.get("Location", "")
            assert turned_away == (role not in allowed), (name, method, response.status_code)
            assert response.status_code < 500
            if role not in STAFF:
                assert b"quokka" not in response.getvalue().replace(b"quokkakey&", b""), name
    assert role in STAFF or agent.tables() == before


def test_a_route_without_a_rule_is_closed(sign_in, monkeypatch):
    monkeypatch.delitem(RULES, "people")
    assert sign_in("admin").get("/people/").status_code == 403


def test_there_is_no_sign_up_and_no_account_by_default(agent):
    assert Client().get("/accounts/signup/").status_code == 404
    assert not Account.objects.exists()


def test_sign_ins_are_logged_and_rate_limited(agent):
    def attempt(password, name="sam"):
        return Client().post("/accounts/login/", {"login": name, "password": password})

    Account.objects.create_user("sam", password="right horse battery", roles=["support"])
    assert attempt("right horse battery").status_code == 302
    attempt("x", name="a password typed by mistake")
    for _ in range(5):
        attempt("wrong")
    assert "Too many" in pages.text(attempt("right horse battery"))
    assert list(AuditEntry.objects.order_by("id").values_list("action", "account")[:3]) == [
        *(("account.signed_in", "sam"), ("account.sign_in_failed", ""), ("account.sign_in_failed", "sam"))
    ]


def test_a_disabled_account_cannot_sign_in(agent):
    Account.objects.create_user("sam", password="right horse battery", roles=["admin"], is_active=False)
    client = Client()
    assert client.post("/accounts/login/", {"login": "sam", "password": "right horse battery"}).status_code < 500
    assert client.get("/people/").status_code == 302


def test_csrf_and_a_strict_policy_are_on(sign_in):
    client = sign_in("admin", enforce_csrf_checks=True)
    assert client.post("/sweeps/").status_code == 403
    headers = client.get("/people/").headers
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert "no-store" in headers["Cache-Control"]
