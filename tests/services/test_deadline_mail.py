from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from aiosmtpd.smtp import AuthResult
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from memoryadmin import environment
from memoryadmin.errors import SetupError
from memoryadmin.models import Account, Request
from memoryadmin.services import deadline_mail, request_handling, requests, smtp
from memoryadmin.services.requests import Details
from tests.support import pages
from tests.support.receivers import certificate, mail_server
from tests.support.staff import ADMIN, configure

DESK = "desk@example.test"


@pytest.fixture
def mail(monkeypatch):
    def mail(url, **variables):
        defaults = {"mail_from": "Privacy <privacy@example.test>", "dashboard_url": "https://memory.test/"}
        for name, value in (defaults | variables | {"smtp_url": url}).items():
            monkeypatch.setenv(f"MEMORYADMIN_{name.upper()}", value)
        return environment.mail()

    return mail


@pytest.fixture
def mailbox(agent, mail, settings):
    configure()
    deadline_mail.set_recipients(ADMIN, [DESK, DESK], {})
    with mail_server() as mailbox:
        settings.MAIL = mail(f"smtp://{mailbox.address}?tls=off")
        yield mailbox


def due_in(days, **details):
    request = requests.open_request(ADMIN, ["ursula"], Details(reference="quokka", **details))
    Request.objects.filter(pk=request.pk).update(due_on=timezone.localdate() + timedelta(days=days))
    return request.pk


def send(**later):
    try:
        return deadline_mail.send_digests(timezone.now() + timedelta(**later))
    finally:
        connection.close()


def test_one_digest_per_stage_and_date_however_many_workers(mailbox):
    Account.objects.create(username="olga", roles=["compliance"], email="olga@example.test")
    Account.objects.create(username="dora", roles=["compliance"], email=DESK.upper())
    late, soon, _far = due_in(-1, assignee="dora"), due_in(0, kind="access", assignee="olga"), due_in(30)
    request_handling.refuse(ADMIN, due_in(-5), reason="r")
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: send(), range(4))) == [""] * 4
    [text] = (message.get_content() for message in mailbox.messages if message["To"] == DESK)
    assert f"Access #{soon}, due {timezone.localdate()}  https://memory.test/requests/{soon}/" in text
    assert f"Erasure #{late}" in text
    assert "ursula" not in text
    assert "quokka" not in text
    assert mailbox.take() == [
        (DESK, "Privacy requests: 1 overdue, 1 due soon"),
        ("olga@example.test", "Privacy requests: 1 due soon"),
    ]
    send(days=1)
    send(days=2)
    assert [subject for _to, subject in mailbox.take()] == ["Privacy requests: 1 overdue"] * 2
    Request.objects.filter(pk=late).update(due_on=timezone.localdate() + timedelta(days=5))
    send(days=2)
    assert mailbox.take() == [(DESK, "Privacy requests: 1 due soon")]


def test_a_failure_shows_and_only_those_not_reached_are_tried_again(mailbox, sign_in):
    deadline_mail.set_recipients(ADMIN, ["typo@example.test", DESK], {})
    due_in(1)
    mailbox.answer = "451 Try later"
    with pytest.raises(SystemExit):
        call_command("sweep")
    admin = sign_in("admin")
    assert "451 Try later" in pages.text(admin.get("/settings/webhooks/"), "#mail .notice")
    mailbox.answer, mailbox.refused = "250 OK", {"typo@example.test"}
    send(minutes=1)
    assert mailbox.take() == []
    assert "typo@example.test" in send(minutes=6)
    assert [to for to, _subject in mailbox.take()] == [DESK]
    mailbox.refused = set()
    assert (send(minutes=12), [to for to, _subject in mailbox.take()]) == ("", ["typo@example.test"])
    assert pages.text(admin.get("/settings/webhooks/"), "#mail .notice") == ""


def test_recipients_and_the_test_button(mailbox, sign_in, settings):
    admin = sign_in("admin")
    form = admin.get("/settings/webhooks/mail/")
    assert "not an e-mail address" in pages.text(pages.submit(admin, form, recipients="desk"))
    pages.submit(admin, form, {"admin": "ada@example.test"}, recipients=f"{DESK},\r\nb@example.test")
    assert b"sent to 3 addresses" in admin.post("/settings/webhooks/mail/test/", follow=True).content
    assert [to for to, _subject in mailbox.take()] == ["ada@example.test", "b@example.test", DESK]
    settings.MAIL = None
    due_in(-1)
    assert b"E-mail is off" in admin.post("/settings/webhooks/mail/test/", follow=True).content
    assert (send(), mailbox.take()) == ("", [])


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_tls_is_required_and_verified(mail, tmp_path, monkeypatch):
    def try_(url):
        smtp.send(mail(url), DESK, "Тест", "Текст")

    def sign_in(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"p@ss", handled=False)

    context, trusted = certificate(tmp_path)
    with (
        mail_server() as plain,
        mail_server(implicit_tls=context) as implicit,
        mail_server(tls_context=context, authenticator=sign_in, auth_required=True) as upgraded,
    ):
        for url, said in (
            (f"smtp://{plain.address}", "STARTTLS"),
            (f"smtps://{implicit.address}", "certificate"),
            (f"smtp://u:wrong@{upgraded.address}?ca={trusted}", "user and password"),
        ):
            with pytest.raises(smtp.NotSent, match=said):
                try_(url)
        try_(f"smtps://{implicit.address}?ca={trusted}")
        (tmp_path / "url").write_text(f"smtp://u:p%40ss@{upgraded.address}?ca={trusted}\n")
        monkeypatch.setenv("MEMORYADMIN_SMTP_URL_FILE", str(tmp_path / "url"))
        try_("")
    assert (plain.take(), implicit.take(), upgraded.take()) == ([], [(DESK, "Тест")], [(DESK, "Тест")])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("smtp_url", url) for url in ("mail.test", "http://mail.test", "smtp://", "smtp://u:hunter2@mail.test:x")),
        *(("smtp_url", f"smtp://u:hunter2@mail.test?{query}") for query in ("tls=off", "tls=x", "a=b", "ca=/none")),
        *(("smtp_url", url) for url in ("smtps://mail.test?tls=off", "smtp://u@mail.test", "smtp://u:hunter2/x@m")),
        *(("mail_from", text) for text in ("", "privacy", "a@b.test\nBcc: c@d.test")),
        *(("dashboard_url", text) for text in ("", "memory.test")),
    ],
)
def test_a_malformed_value_names_its_variable_and_no_password(mail, name, value):
    assert mail("") is None
    with pytest.raises(SetupError, match=f"MEMORYADMIN_{name.upper()}") as raised:
        mail(value) if name == "smtp_url" else mail("smtp://mail.test", **{name: value})
    assert "hunter2" not in str(raised.value)


def test_a_digest_is_in_its_readers_language(mailbox):
    for name, language in (("olga", "ru"), ("ivan", "ru"), ("dora", "en")):
        Account.objects.create(username=name, roles=["compliance"], email=f"{name}@example.test", language=language)
    due_in(0, assignee="dora")
    send()
    [text] = (message.get_content() for message in mailbox.messages if message["To"] == DESK)
    assert f"срок — {timezone.localdate():%d.%m.%Y}" in text
    assert dict(mailbox.take()) == {
        DESK: "Обращения по персональным данным: срок близко — 1",
        "dora@example.test": "Privacy requests: 1 due soon",
    }
