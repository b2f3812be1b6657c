"""Invitations, roles, second factors, sessions and preferences."""

import re

import pytest
from allauth.mfa.models import Authenticator
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Account, Receipt
from memoryadmin.rules import mail_server as mail_rules
from memoryadmin.services import factor_secrets, second_factors
from memoryadmin.web import reauthentication, routes
from tests.support import pages
from tests.support.receivers import mail_server
from tests.support.sign_in import PASSWORD, code, gets_in, is_in, logged, pass_minutes, set_up_factor, with_password
from tests.support.staff import configure

POLICY = {"second_factor": "optional", "idle_minutes": 30, "session_hours": 12}


def about(name, action=""):
    return f"/settings/accounts/{Account.objects.get(username=name).pk}/{action}"


def choose(link, password=PASSWORD):
    client = Client()
    return client, client.post(link, {"new_password1": password, "new_password2": password})


def test_an_invitation_works_once_and_expires(agent, settings):
    admin, invite = with_password("ada", "admin"), "/settings/accounts/invite/"
    with mail_server() as mailbox:
        server = mail_rules.server(f"smtp://{mailbox.address}?tls=off", source="test")
        settings.MAIL = mail_rules.Mail(server, "desk@example.test", "https://memory.test")
        link = pages.text(admin.post(invite, {"name": "sam", "roles": "support", "email": "sam@example.test"}), "pre")
        [message] = mailbox.messages
        assert message["To"] == "sam@example.test" and link in message.get_content()
        mailbox.refused.add("eve@example.test")
        unmailed = admin.post(invite, {"name": "eve", "roles": "auditor", "email": "eve@example.test"})
    settings.MAIL = None
    assert "could not be mailed" in pages.text(unmailed)
    assert "already an account" in pages.text(admin.post(invite, {"name": "SAM", "roles": "admin"}))
    assert link.split("/")[-2] not in str(Account.objects.values().get(username="sam"))

    assert Client().get(link).status_code == 200
    assert "too common" in pages.text(choose(link, "password")[1])
    sam, _ = choose(link)
    assert (is_in(sam), choose(link)[1].status_code) == (True, 404)

    replaced, latest = (pages.text(admin.post(about("sam", "link/")), "pre") for _ in range(2))
    assert choose(replaced)[1].status_code == 404
    assert is_in(choose(latest, "another horse battery")[0]) and not is_in(sam)
    Account.objects.update(link_expires_at=timezone.now())
    assert "expired" in pages.text(choose(pages.text(unmailed, "pre"))[1])
    assert (logged("account.invited"), logged("account.invitation_used")) == (["ada"] * 4, ["sam"] * 2)


def test_roles_and_disabling_hold_at_once_and_an_admin_stays(agent):
    admin, sam, unused = with_password("ada", "admin"), with_password("sam", "support"), with_password("sam")
    admin.post("/settings/accounts/invite/", {"name": "not-yet", "roles": "admin"})
    assert "last admin" in pages.text(admin.post(about("ada"), {"roles": "support"}))
    assert "last admin" in pages.text(admin.post(about("ada", "disable/")))
    assert logged("account.roles_changed") == logged("account.disabled") == []

    admin.post(about("sam"), {"roles": "auditor"})
    assert (sam.get("/people/").status_code, sam.get("/audit/").status_code) == (403, 200)
    link = pages.text(admin.post(about("sam", "link/")), "pre")
    admin.post(about("sam", "disable/"))
    assert not is_in(sam)
    admin.post(about("sam", "enable/"))
    assert (is_in(unused), choose(link)[1].status_code, is_in(with_password("sam"))) == (False, 404, True)

    admin.post(about("sam"), {"roles": "admin"})
    admin.post(about("ada"), {"roles": "support"})
    assert admin.get("/settings/accounts/").status_code == 403
    assert logged("account.roles_changed") == ["ada"] * 3


def test_a_second_factor_from_being_required_to_being_lost(agent, monkeypatch):
    admin, sam, elsewhere = with_password("ada", "admin"), with_password("sam", "support"), with_password("sam")
    admin.post("/settings/accounts/policy/", POLICY | {"second_factor": "with_password"})

    assert sam.get("/people/", headers={"HX-Request": "true"}).status_code == 403
    (secret, codes), _ = set_up_factor(sam), set_up_factor(admin)
    assert (len(codes), is_in(sam), is_in(elsewhere)) == (10, True, False)
    assert codes[0] not in sam.get("/accounts/codes/").text
    stored = Authenticator.objects.get(user__username="sam", type="totp").data["secret"]
    assert secret not in stored and second_factors.decrypt(stored) == secret
    now = code(secret)
    assert [gets_in("sam", typed) for typed in ("", now, now, codes[0], codes[0])] == [False, True, False, True, False]
    assert "9 unused" in pages.text(sam.get("/accounts/me/"))
    pages.submit(sam, sam.get("/accounts/codes/new/"))
    assert not gets_in("sam", codes[1])
    with monkeypatch.context() as patch:
        patch.setattr(factor_secrets, "KEY", "another.key")
        assert "restore that key" in pages.text(with_password("sam").post("/accounts/login/code/", {"code": "1"}))

    admin.post(about("sam", "reset/"))
    assert not is_in(sam) and with_password("sam").get("/people/").url == "/accounts/second-factor/"
    call_command("disable_user", "ada", "--second-factor")
    with pytest.raises(InvalidInput, match="no second factor"):
        call_command("disable_user", "ada", "--second-factor")
    set_up_factor(admin := with_password("ada"))
    pages.submit(admin, admin.get("/accounts/second-factor/remove/"))
    assert admin.get("/people/").url == "/accounts/second-factor/"
    assert logged("account.second_factor_reset") == ["ada", "command line"]
    assert (logged("account.recovery_code_used"), logged("account.second_factor_removed")) == (["sam"], ["ada"])


def test_a_session_ends_when_idle_or_old_and_polling_does_not_keep_it(agent):
    admin = with_password("ada", "admin")
    assert "between 5 and 720" in pages.text(admin.post("/settings/accounts/policy/", POLICY | {"idle_minutes": 0}))
    admin.post("/settings/accounts/policy/", POLICY | {"idle_minutes": 20, "session_hours": 1})

    def statuses(times, **headers):
        client = with_password("ada")
        for _ in range(times):
            pass_minutes(client.session, 14)
            yield client.get("/accounts/active/", headers=headers).status_code

    assert list(statuses(5)) == [204, 204, 204, 204, 302]
    assert list(statuses(2, **{"HX-Request": "true", "X-Polling": "true"})) == [204, 401]
    assert logged("account.timed_out") == ["ada"] * 2

    session = admin.session
    for key in ("begun_at", "used_at", "proved_at", "epoch"):
        del session[key]
    session.save()
    assert is_in(admin), "a session from before the upgrade goes on"
    pass_minutes(admin.session, 21)
    assert "session has ended" in pages.text(admin.get("/people/", follow=True))


def test_the_password_is_asked_again_and_nothing_typed_is_lost(agent):
    agent.put("u.facts", "k", "Tea")
    configure()
    admin = with_password("ada", "admin")
    pass_minutes(admin.session, 11)
    of_accounts = {name for name in routes.RULES if name.startswith("settings_account")}
    guarded = {"erase", "erase_list", "erase_batch", "request_erase", "memory_reveal", "settings_token_new"}
    guarded |= {"settings_sign_in_policy", "mfa_activate_totp", "mfa_deactivate_totp", "mfa_view_recovery_codes"}
    guarded |= {"mfa_generate_recovery_codes", *of_accounts} - {"settings_accounts"}
    assert guarded == reauthentication.BEFORE_POSTING | reauthentication.BEFORE_OPENING
    for name in guarded:
        assert pages.text(admin.post(pages.address(name), {"confirmed": '["u"]'}), "h1") == "Confirm that it is you", (
            name
        )
    assert "Confirm that" not in pages.text(admin.post("/erase/list/", {"pasted": "u"}))

    question = pages.submit(admin, admin.get("/erase/?person=u"), typed="u")
    question = pages.submit(admin, question, {"Password": "wrong"})
    assert "Incorrect password" in pages.text(question) and "wrong" not in question.text
    assert agent.addresses() and not Receipt.objects.exists()
    assert pages.submit(admin, question, {"Password": PASSWORD}).url.startswith("/receipts/")
    assert not agent.addresses() and logged("account.reauthenticated") == ["ada"]
    assert pages.text(admin.get("/accounts/second-factor/"), "#secret")

    pass_minutes(admin.session, 11)
    question = admin.get("/accounts/second-factor/")
    assert pages.submit(admin, question, {"Password": PASSWORD}).url == "/accounts/second-factor/"
    pass_minutes(admin.session, 11)
    for _ in range(5):
        pages.submit(admin, question, {"Password": "wrong"})
    assert "Too many" in pages.text(pages.submit(admin, question, {"Password": PASSWORD}))


def test_language_and_zone_follow_the_browser_until_chosen(agent):
    def shown(client, url="/audit/", accept="en"):
        response = client.get(url, headers={"Accept-Language": accept})
        return response["Content-Language"], "".join(re.findall(r"UTC|JST|MSK", pages.text(response, "td time"))[:1])

    visitor = Client()
    visitor.post("/accounts/language/", {"language": "ru"})
    assert shown(visitor, "/accounts/login/") == ("ru", "")

    client = with_password("ada", "admin")
    client.cookies["zone"] = "../nowhere"
    assert (shown(client), shown(client, accept="ru")) == (("en", "UTC"), ("ru", "UTC"))
    client.cookies["zone"] = "Asia/Tokyo"
    assert shown(client) == ("en", "JST")
    assert "valid choice" in pages.text(client.post("/accounts/me/", {"time_zone": "Mars/Olympus"}))
    client.post("/accounts/me/", {"language": "ru", "time_zone": "Europe/Moscow"})
    assert shown(client) == shown(with_password("ada")) == ("ru", "MSK")
    assert timezone.get_current_timezone_name() == "UTC"
    assert shown(client, "/api/v1/people", accept="ru")[0] == "en"
    client.post("/accounts/me/", {"language": "", "time_zone": ""})
    assert shown(client) == ("en", "JST")
