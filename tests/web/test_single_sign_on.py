"""Against a local OpenID Connect provider, over HTTP."""

import time
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
from django.core.management import call_command
from django.test import Client

from memoryadmin.errors import SetupError
from memoryadmin.models import Account, Role, Token
from memoryadmin.rules import sign_on
from memoryadmin.settings import provider as configuration
from tests.support import pages
from tests.support import sign_in as support
from tests.support.sign_in import is_in, logged, with_password

ADMINS = "CN=Admins,DC=example"


@pytest.fixture(scope="module")
def running():
    with support.provider() as provider:
        yield provider


@pytest.fixture
def configure(monkeypatch, settings):
    def configure(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"MEMORYADMIN_{name.upper()}", str(value))
        settings.SINGLE_SIGN_ON = configuration.provider()
        settings.PASSWORD_SIGN_IN = configuration.takes_passwords(settings.SINGLE_SIGN_ON)
        settings.SOCIALACCOUNT_PROVIDERS = configuration.for_allauth(settings.SINGLE_SIGN_ON)

    return configure


@pytest.fixture
def provider(agent, running, configure):
    configure(**running.variables)
    return running


def test_groups_decide_the_roles_at_every_sign_in(provider):
    provider.knows("1", "Ann Lee", "help desk", "privacy", "other")
    first, response = provider.visit("1", start="/accounts/sso/?next=/people/")
    assert (response.url, is_in(first)) == ("/people/", True)
    assert Account.objects.values_list("username", "roles").get() == ("Ann-Lee", ["support", "compliance"])
    assert "changed there" in pages.text(first.get("/accounts/password/"))

    provider.knows("1", "renamed", ADMINS)
    assert provider.visit("1", start="/accounts/sso/?next=https://elsewhere.test/")[1].url == "/"
    assert Account.objects.values_list("username", "roles").get() == ("Ann-Lee", ["admin"])

    provider.knows("1", "renamed", "other")
    provider.knows("2", "stranger", "help")
    for subject in "12":
        client, response = provider.visit(subject)
        assert ("None of your groups" in pages.text(response), is_in(client)) == (True, False)
    assert (is_in(first), Account.objects.get().roles) == (False, [])

    provider.knows("1", "renamed", ADMINS)
    call_command("disable_user", "ann-lee")
    client, response = provider.visit("1")
    assert ("disabled" in pages.text(response), is_in(client)) == (True, False)
    assert logged("account.sign_in_failed") == ["Ann-Lee", "", "Ann-Lee"]
    assert logged("account.roles_changed") == ["identity provider"] * 3


def test_only_an_admin_links_an_existing_account(provider, configure):
    admin, sam = with_password("ada", "admin"), with_password("sam", "compliance")
    Account.objects.filter(username="sam").update(email="sam@example.test")
    provider.knows("1", "SAM", "help desk")
    provider.knows("2", "other", "help desk", email="sam@example.test", email_verified=True)
    assert "already an account called SAM" in pages.text(provider.visit("1")[1])
    assert pages.text(provider.visit("2")[0].get("/accounts/me/"), ".who") == "other"

    ids = dict(Account.objects.values_list("username", "pk"))
    assert "last admin" in pages.text(admin.post(f"/settings/accounts/{ids['ada']}/sso/"))
    admin.post(f"/settings/accounts/{ids['sam']}/sso/")
    assert not is_in(sam) and not is_in(with_password("sam"))
    assert pages.text(provider.visit("1")[0].get("/accounts/me/"), ".heading p") == "sam · Support"
    provider.knows("3", "sam", "help desk")
    assert not is_in(provider.visit("3")[0])
    admin.post(f"/settings/accounts/{ids['sam']}/", {"roles": "admin"})
    assert Account.objects.get(username="sam").roles == ["support"]
    assert "no password to set" in pages.text(admin.post(f"/settings/accounts/{ids['sam']}/link/"))

    configure(password_sign_in="off")
    assert not is_in(admin) and not is_in(with_password("ada"))
    assert not pages.soup(Client().get("/accounts/login/")).select("[type=password]")
    assert is_in(provider.visit("1")[0])


def test_the_provider_must_have_just_seen_the_credentials(provider, settings):
    provider.knows("1", "ann", ADMINS, auth_time=int(time.time()) - 3600)
    provider.knows("2", "bob", ADMINS, auth_time=int(time.time()))
    token = {"name": "crm", "roles": "support", "days": 1, "per_minute": 1}
    assert "madm_" in pages.text(provider.visit("2")[0].post("/settings/tokens/new/", token))
    client, _ = provider.visit("1")
    question = client.post("/settings/tokens/new/", token)
    again = pages.link(question, "Sign in again")
    asked = parse_qs(urlsplit(client.get(again).url).query)
    assert (asked["prompt"], asked["max_age"], asked["code_challenge_method"]) == (["login"], ["0"], ["S256"])

    assert "did not ask you" in pages.text(provider.visit("1", client, again)[1])
    assert "somebody else" in pages.text(provider.visit("2", client, again)[1])
    provider.knows("1", "ann", ADMINS, auth_time=None)
    assert "auth_time" in pages.text(provider.visit("1", client, again)[1])
    assert "not confirmed it yet" in pages.text(pages.submit(client, question))
    assert Token.objects.count() == 1

    provider.knows("1", "ann", ADMINS, auth_time=int(time.time()))
    provider.visit("1", client, again)
    assert "The token for crm" in pages.text(pages.submit(client, question))

    settings.SINGLE_SIGN_ON = replace(settings.SINGLE_SIGN_ON, needs_auth_time=False)
    provider.knows("1", "ann", ADMINS, auth_time=None)
    assert "It is you" in pages.text(provider.visit("1", client, again)[1])


def test_a_second_factor_can_be_required_after_the_provider(provider):
    provider.knows("1", "ann", ADMINS, auth_time=int(time.time()))
    client, _ = provider.visit("1")
    for rule, status in (("with_password", 200), ("everyone", 302)):
        client.post("/settings/accounts/policy/", {"second_factor": rule, "idle_minutes": 30, "session_hours": 1})
        assert client.get("/settings/accounts/").status_code == status
    secret = pages.text(client.get("/accounts/second-factor/"), "#secret")
    client.post("/accounts/second-factor/", {"code": support.code(secret)})
    client, response = provider.visit("1")
    assert not is_in(client)
    client.post(response.url, {"code": support.code(secret)})
    assert is_in(client)


def test_a_sign_in_that_goes_wrong_says_why(provider, configure):
    provider.knows("1", "ann", ADMINS, auth_time=None)
    client = Client()
    assert "another browser" in pages.text(Client().get(provider.answer(client, "/accounts/sso/", sub="1")))
    assert "Start again" in pages.text(client.get("/accounts/sso/callback/"))
    back = provider.answer(client, "/accounts/sso/", sub="1")
    assert "cancelled" in pages.text(client.get(back + "&error=access_denied"))
    assert client.get(provider.answer(client, "/accounts/sso/", sub="1") + "&code=wrong").status_code == 502

    back, session = provider.answer(client, "/accounts/sso/", sub="1"), client.session
    for state, *_ in session["socialaccount_states"].values():
        state["data"]["nonce"] = "another"
    session.save()
    assert "does not belong" in pages.text(client.get(back))

    configure(oidc_issuer=f"{provider.url}/mistyped")
    assert "check the issuer" in pages.text(client.get("/accounts/sso/"))
    assert not Account.objects.exists()


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("oidc_issuer", "http://id.example.test", "https address"),
        ("oidc_issuer", "", "ISSUER is not"),
        ("oidc_client_secret", "", "CLIENT_SECRET is needed"),
        ("oidc_roles", "", "nobody could"),
        ("oidc_roles", "staff=admin", "'staff' is not one of"),
        ("oidc_roles", "admin=a, support=b", "semicolon"),
        ("password_sign_in", "maybe", "on or off"),
    ],
)
def test_a_wrong_variable_is_named(running, configure, name, value, complaint):
    with pytest.raises(SetupError, match=complaint):
        configure(**running.variables | {name: value})


def test_a_secret_comes_from_a_file_and_groups_from_any_claim(running, configure, settings, tmp_path):
    with pytest.raises(SetupError, match="nobody could sign in"):
        configure(password_sign_in="off")
    (tmp_path / "secret").write_text("from a file\n")
    configure(**running.variables, oidc_client_secret_file=tmp_path / "secret", oidc_groups_claim="realm.roles")
    assert settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"][0]["secret"] == "from a file"
    roles = settings.SINGLE_SIGN_ON.roles
    assert roles({"realm": {"roles": ["privacy"]}}) == roles({"realm.roles": "privacy"}) == ["compliance"]
    assert roles({"realm": 1, "groups": ["privacy"]}) == roles({"realm.roles": "no privacy"}) == []
    assert list(sign_on.ROLES) == Role.values


def test_an_admins_limit_outlasts_the_sign_in_and_outranks_the_groups(provider, sign_in):
    provider.knows("1", "ann", "help desk")
    provider.visit("1")
    account = Account.objects.get()
    sign_in("admin").post(f"/settings/accounts/{account.pk}/", {"namespaces": "acme"})
    provider.knows("1", "ann", "help desk", ADMINS)
    assert is_in(provider.visit("1")[0])
    account.refresh_from_db()
    assert (account.roles, account.namespaces) == (["support"], ["acme"])
