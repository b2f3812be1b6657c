import re

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from memoryadmin.errors import InvalidInput, NotAllowed, NotFound
from memoryadmin.models import Account, AuditEntry
from memoryadmin.models.tokens import Token
from memoryadmin.services import audit_log, tokens
from memoryadmin.services.access import Actor
from tests.support import pages
from tests.support.staff import ADMIN


def status(secret, path="people"):
    return Client().get(f"/api/v1/{path}", headers={"Authorization": f"bearer {secret}"}).status_code


def test_an_admin_makes_sees_and_revokes_a_token_on_the_page(agent, sign_in):
    admin = sign_in("admin")
    form = admin.get(pages.link(admin.get("/settings/tokens/"), "New token"))
    assert "at least one role" in pages.text(pages.submit(admin, form, name="crm"))
    assert "between 1 and 730" in pages.text(pages.submit(admin, form, name="crm", roles="support", days="0"))
    secret = pages.text(pages.submit(admin, form, name="crm", roles="support"), "pre")
    assert "Never" in pages.text(admin.get("/settings/tokens/"))
    assert (status(secret), status(secret, "audit")) == (200, 403)
    listed = admin.get("/settings/tokens/")
    assert "Never" not in pages.text(listed) and secret not in listed.text
    assert agent.dump_holds(secret.removeprefix(tokens.PREFIX)) == []
    asked = admin.get(pages.link(listed, "Revoke"))
    assert status(secret) == 200
    pages.submit(admin, asked)
    pages.submit(admin, asked)
    assert status(secret) == 401
    logged = AuditEntry.objects.filter(action__startswith="token").order_by("id")
    assert list(logged.values_list("action", "account", "counts")) == [
        ("token.issued", "admin", {"token": 1, "days": 90, "support": 1}),
        ("token.revoked", "admin", {"token": 1}),
    ]
    assert "token 1 (crm)" in audit_log.account_names(ADMIN)


def test_the_command(agent, capsys):
    call_command("token", "create", "helpdesk", "--role", "support", "auditor", "--days", "7")
    secret = capsys.readouterr().out.strip()
    assert re.fullmatch(r"madm_[\w-]{43}", secret) and status(secret, "audit") == 200
    call_command("token", "revoke", "1")
    call_command("token", "list")
    assert "1\thelpdesk\trevoked\tsupport,auditor" in capsys.readouterr().out
    assert status(secret) == 401
    for arguments in (["create", "crm"], ["create", "two words", "--role", "admin"], ["revoke", "helpdesk"]):
        with pytest.raises(InvalidInput):
            call_command("token", *arguments)


def test_a_token_ends_with_its_date_or_its_maker(program):
    dated, orphaned = program("support", by=Actor("bob", ("admin",))), program("support")
    Token.objects.filter(pk=dated.token.pk).update(expires_at=timezone.now())
    assert (status(dated.secret), status(orphaned.secret)) == (401, 200)
    Account.objects.create(username=ADMIN.name, is_active=False)
    assert status(orphaned.secret) == 401
    with pytest.raises(NotAllowed):
        program("support", by=Actor("carol", ("compliance", "operator", "auditor")))


def test_disabling_an_account_ends_its_session_and_its_tokens(program, sign_in):
    leaver = sign_in("admin")
    theirs, other = (program("support", by=Actor(name, ("admin",))) for name in ("admin", "bob"))
    call_command("disable_user", "ADMIN")
    assert (leaver.get("/people/").status_code, status(theirs.secret), status(other.secret)) == (302, 401, 200)
    call_command("disable_user", "admin", "--undo")
    assert (sign_in("admin").get("/people/").status_code, status(theirs.secret)) == (200, 401)
    assert {"account.disabled", "account.enabled"} <= set(AuditEntry.objects.values_list("action", flat=True))
    with pytest.raises(NotFound, match="nobody"):
        call_command("disable_user", "nobody")
