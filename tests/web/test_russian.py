import re
from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client
from django.utils import timezone, translation
from jsonschema import Draft202012Validator
from pydantic import PositiveInt, TypeAdapter, ValidationError

from memoryadmin.models import AuditEntry, Receipt, Request
from memoryadmin.rules import library_messages
from memoryadmin.services import customer, export, paging, scan
from memoryadmin.services.access import COMMAND_LINE
from memoryadmin.web import charts, moments, stored_words
from tests.support import pages
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now

RUSSIAN = {"Accept-Language": "ru-RU,ru;q=0.9"}
NOW = datetime(2026, 5, 31, 22, 30, tzinfo=UTC)
NAMES = {"CCPA", "GDPR", "JSON", "PostgreSQL", "CSV", "HTML", "UTC", "API", "memoryadmin", "capture", "worker", "admin"}


@pytest.fixture(autouse=True)
def english_afterwards():
    """A request leaves its language active in the thread."""
    yield
    translation.deactivate()


@pytest.fixture
def shop(agent):
    agent.put("1.profile", "1", {"имя": "Анна", "рассылка": True})
    agent.put("1.facts", "1", {"text": "Пьёт чай"})
    agent.put("2.facts", "1", {"text": "Пьёт кофе"})
    agent.put("7", "1", {"text": "Ничья запись"})
    agent.talk("5", "Привет", user_id="1")
    configure(LAYOUTS.replace("{person}.**", "{person}.facts") + "[privacy]\ncustomer_page = true\n")
    scan.scan_now(ADMIN)


@pytest.mark.parametrize(
    ("offset", "english", "russian"),
    [
        (timedelta(seconds=-59), "just now", "только что"),
        (timedelta(seconds=-119), "1 minute ago", "1 минуту назад"),
        (timedelta(minutes=21), "in 21 minutes", "через 21 минуту"),
        (timedelta(hours=-23, minutes=-59), "23 hours ago", "23 часа назад"),
        (timedelta(days=-13), "1 week ago", "1 неделю назад"),
        (timedelta(days=-5 * 366), "5 years ago", "5 лет назад"),
    ],
)
def test_relative_times_take_the_right_case(offset, english, russian):
    assert moments.relative(NOW + offset, NOW) == english
    with translation.override("ru"):
        assert moments.relative(NOW + offset, NOW) == russian


def test_dates_follow_the_language_and_the_zone():
    assert moments.exactly(NOW) == "31 May 2026, 22:30:00 UTC"
    with translation.override("ru"), timezone.override("Asia/Yekaterinburg"):
        assert moments.exactly(NOW) == "1 июн. 2026, 03:30:00 UTC+05"
        assert (moments.long_day(NOW.isoformat()), moments.day("2026-05-31")) == ("1 июня 2026", "31 мая 2026")
        assert charts.by_month([(NOW.date(), 1)]).columns[0].label == ("май 2026", "май")
        assert moments.day(datetime.max.replace(tzinfo=UTC)) == "31 дек. 9999"
    with timezone.override("America/New_York"):
        assert moments.own_day(datetime(2026, 5, 1, tzinfo=UTC)) == "1 May 2026"
        assert (moments.day("2026-05-01"), moments.day("None")) == ("1 May 2026", "None")


def test_stored_english_and_the_libraries_complaints_are_retold():
    with pytest.raises(ValidationError) as pydantic:
        TypeAdapter(PositiveInt).validate_python(0)
    [jsonschema] = Draft202012Validator({"maximum": 5}).iter_errors(7)
    with translation.override("ru"):
        assert library_messages.translated(pydantic.value.errors()[0]["msg"]) == "значение должно быть больше 0"
        assert library_messages.translated(jsonschema.message) == "значение 7 больше максимального (5)"
        assert [stored_words.sentence(text) for text in ("Request 7", "Request 7%", "Save")] == [
            *("Обращение № 7", "Request 7%", "Save")
        ]
        assert [stored_words.actor(name) for name in ("token 3 (crm)", "Admin")] == ["токен 3 (crm)", "Admin"]


def test_russian_pages_hold_no_english_and_a_receipt_stays_as_signed(shop, sign_in):
    signed = erase_now("2", actor=COMMAND_LINE)
    client, receipt = sign_in("admin", headers=RUSSIAN), f"/receipts/{Receipt.objects.get().pk}/"
    lists = ("people", "people/1", "conversations", "review", "requests", "receipts", "sweeps", "policies", "audit")
    for url in ("/", receipt, f"{receipt}act/", *(f"/{name}/" for name in lists)):
        page = pages.soup(client.get(url))
        for code in page.select("code, .unprinted"):
            code.decompose()
        english = set(re.findall(r"[A-Za-z]{3,}", page.main.get_text(" "))) - NAMES
        assert (url, page.html["lang"], english - {"ada"}) == (url, "ru", set())
    assert "1 запись без владельца" in pages.text(client.get(receipt))
    assert client.get(pages.link(client.get(receipt), "JSON с подписью")).json() == signed
    request = client.get(f"/requests/{signed['request']}/?reply=en")
    assert pages.text(request, "main [aria-current]") == "Английский"
    reply = pages.text(request, "textarea")
    assert "we erased" in reply and not re.search("[а-я]", reply)


def test_the_customers_page_follows_the_browser_until_it_is_switched(shop):
    url, client = f"/me/{customer.issue(ADMIN, '1').token}/", Client(headers=RUSSIAN)
    page = client.get(f"{url}?lang=xx")
    assert pages.text(page, "h1") == "Что помощник помнит о вас"
    readable = client.post(f"{url}download/", {"format": "html"})
    assert re.search(r"Создано \d+ [а-я]+\.? \d{4}", readable.text)
    client.get(url + pages.link(page, "English"))
    assert pages.text(client.get(url), "h1") == "What the assistant remembers about you"
    assert '<html lang="en">' in client.post(f"{url}download/", {"format": "html"}).text
    assert "This link has expired" in pages.text(client.get("/me/gone/"))


def test_what_is_stored_signed_or_exported_is_english_whoever_caused_it(agent, shop):
    agent.put("3.profile", "1", {"email": "three@example.com"})
    agent.put("1.facts", "2", {"text": "Сестра: three@example.com"})
    scan.scan_now(ADMIN)
    english = export.export(ADMIN, ["1"], now=NOW).text
    assert stored_words.MASKED_CONTACT in english
    with translation.override("ru"):
        assert export.export(ADMIN, ["1"], now=NOW).text == english
        customer.ask_for_erasure(customer.issue(ADMIN, "1").token)
        assert not re.search("[а-я]", Request.objects.get().reference + str(erase_now("2")))
    days = [
        AuditEntry.objects.earliest("at").at.astimezone(timezone.get_fixed_timezone(hours * 60)) for hours in (14, -12)
    ]
    for here, there in (days, days[::-1]):
        with timezone.override(here.tzinfo):
            first = AuditEntry.objects.filter(at=here)
            found = [paging.between(first, "at", one.date(), one.date()).exists() for one in (here, there)]
        assert found == [True, False]
