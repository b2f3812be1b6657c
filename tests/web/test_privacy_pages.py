import io
import json

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from memoryadmin.models import CustomerLink, Protection, Receipt, Request
from memoryadmin.services import bulk, customer, erase, requests, vault
from memoryadmin.web import links
from tests.support import pages
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now, ref

PRIVACY = '[privacy]\ncustomer_page = true\noperator_name = "ООО «Чай»"\npurposes = "Support"\n'


@pytest.fixture(autouse=True)
def shop(agent):
    agent.put("u-1.profile", "p", {"name": "Ann", "email": "ann@example.com"})
    agent.put("u-1.facts", "k", {"text": "Sister is walrus@example.com <b>", "source": "chat-1"})
    agent.put("u-2.profile", "p", {"name": "Walrus", "email": "walrus@example.com"})
    agent.talk("t", "Привет", user_id="u-1")
    configure(LAYOUTS + PRIVACY)


def test_a_changed_preview_shows_the_difference_and_erases_nothing(agent, sign_in):
    client = sign_in("compliance")
    page = client.get("/erase/?person=u-1")
    agent.put("u-1.facts", "new", "x")
    again = pages.submit(client, page, typed="u-1")
    assert ("Memories: 1 new, 0 changed, 0 gone" in pages.text(again), len(agent.addresses())) == (True, 4)
    assert pages.submit(client, again, typed="u-1").url.startswith("/receipts/")


def test_replies_follow_the_request_in_both_languages(sign_in):
    def reply(language):
        return pages.text(client.get(f"/requests/{item.pk}/?reply={language}"), "textarea")

    client, item = sign_in("compliance"), requests.open_request(ADMIN, ["u-1"], requests.Details())
    pages.submit(client, client.get(f"/requests/{item.pk}/extend/"), reason="Many systems")
    assert ("more time" in reply("en"), "больше времени" in reply("ru"), "Many systems" in reply("ru")) == (True,) * 3
    erase_now("u-1")
    assert ("we erased" in reply("en"), "мы удалили" in reply("ru"), "backups" in reply("en")) == (True,) * 3
    item = requests.open_request(ADMIN, ["u-2"], requests.Details())
    pages.submit(client, client.get(f"/requests/{item.pk}/refuse/"), reason="Not the account's owner")
    assert "cannot do what you asked, for this reason: Not the account's owner" in reply("en")


def test_an_auditor_reads_the_receipt_and_the_act(sign_in):
    erase_now("u-1")
    client = sign_in("auditor")
    receipt = client.get(f"/receipts/{Receipt.objects.get().pk}/")
    assert all(word in pages.text(receipt) for word in ("Erased", "Backups", "model provider", "ada"))
    assert b"u-1" not in client.get(pages.link(receipt, "Signed JSON")).content
    act = pages.text(client.get(pages.link(receipt, "Order 179 act")))
    assert all(word in act for word in ("ООО «Чай»", "u-1", "Способ уничтожения", "Выгрузка из журнала", "Подпись"))


@pytest.mark.parametrize("file_format", ["json", "csv", "html"])
def test_an_export_has_sources_and_conversations_and_nobody_elses_contact(sign_in, file_format):
    content = sign_in("compliance").post(f"/export/?person=u-1&format={file_format}").content.decode()
    assert all(word in content for word in ("Sister is [another", "chat-1", "Привет", "ann@example.com"))
    assert "walrus" not in content
    assert file_format != "html" or " <b><" not in content


def test_a_workbook_is_previewed_after_asking_for_its_column(agent, sign_in):
    book = openpyxl.Workbook()
    for row in (["from", "to"], ["x", "ANN@example.com"], ["y", "u-1"], ["z", "typo"]):
        book.active.append(row)
    book.save(file := io.BytesIO())
    client = sign_in("compliance")
    question = pages.submit(client, client.get("/erase/list/"), file=SimpleUploadedFile("a.xlsx", file.getvalue()))
    preview = pages.submit(client, question, column=pages.soup(question).select("[name=column]")[1]["value"])
    assert all(
        text in pages.text(preview, "tbody") for text in ("typo Unknown", "ANN@example.com Ann u-1 Will be erased")
    )
    wrong = pages.submit(client, preview, typed="2")
    assert not Request.objects.exists()
    progress = pages.submit(client, wrong, typed="1").url
    erase.execute(ADMIN, [one.pk for one in bulk.in_batch(Request.objects.get().batch, "approved")])
    assert ("Closed: 1" in pages.text(client.get(progress)), agent.addresses()) == (True, {("u-2.profile", "p")})


class TestCustomersPage:
    @pytest.fixture
    def url(self):
        return links.customer_page(customer.issue(ADMIN, "u-1"))

    def test_it_shows_their_memories_and_no_staff_notes_or_other_people(self, url):
        requests.open_request(ADMIN, ["u-1"], requests.Details(), note="Difficult customer")
        shown = pages.text(Client().get(url))
        assert ("Sister is" in shown, "Difficult" in shown, "alrus" in shown) == (True, False, False)
        assert b"Difficult" not in Client().post(url + "download/", {"format": "json"}).content

    def test_it_forgets_only_their_own_facts(self, agent, url):
        assert Client().post(f"{url}forget/?{links.ref_query(ref('u-2.profile', 'p'))}").status_code == 404
        Client().post(f"{url}forget/?{links.ref_query(ref('u-1.facts', 'k'))}")
        assert (agent.addresses(), agent.dump_holds("Sister")) == ({("u-1.profile", "p"), ("u-2.profile", "p")}, [])

    def test_a_hold_stops_it_without_being_named(self, url):
        vault.protect(ADMIN, "u-1", Protection.Kind.HOLD, reason="Lawsuit")
        response = Client().post(f"{url}forget/?{links.ref_query(ref('u-1.facts', 'k'))}")
        assert (response.status_code, "hold" in pages.text(response)) == (400, False)
        assert "set_aside" not in json.dumps(json.loads(Client().post(url + "download/").content))

    def test_asking_twice_opens_one_request(self, url):
        for _twice in range(2):
            Client().post(url + "erase/")
        assert Request.objects.get().people == ["u-1"]

    @pytest.mark.parametrize(
        "end",
        [
            lambda: customer.revoke(ADMIN, "u-1"),
            lambda: CustomerLink.objects.update(expires_at=timezone.now()),
            lambda: configure(LAYOUTS),
            lambda: erase_now("u-1"),
        ],
    )
    def test_a_link_ends(self, agent, url, end):
        assert (Client().get(url).status_code, agent.dump_holds(url.split("/")[2])) == (200, [])
        end()
        assert {Client().get(url).status_code, Client().post(url + "download/").status_code} == {404}


@pytest.mark.parametrize("kind", list(Protection.Kind))
def test_the_audit_log_shows_what_was_lifted(sign_in, kind):
    vault.protect(ADMIN, "u-1", kind, reason="Lawsuit")
    vault.release(ADMIN, "u-1", kind)
    response = sign_in("admin").get("/audit/")
    assert response.status_code == 200 and "Superseded: 0" in pages.text(response)
