import csv
import io
import logging
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryadmin.logs import DiscreetFormatter
from memoryadmin.models import AuditEntry
from memoryadmin.services import people, requests, scan, sync
from memoryadmin.services.attachment import attach
from memoryadmin.web import links
from tests.support import pages
from tests.support.queue import backdate
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now, ref, retype

LISTS = [
    "/",
    "/people/",
    "/people/u/",
    "/memories/",
    "/namespaces/",
    "/sources/",
    "/conversations/",
    "/audit/",
    "/sweeps/",
]
MARKUP = "<img src=x onerror=alert(1)>"


def test_following_every_link_changes_nothing_and_shows_content_as_text(agent, sign_in):
    odd = ["42", "null", '"bare"', '["a", 1, null, {"b": []}]', "{}", "[" * 500 + "]" * 500, '{"value": {}}']
    for number, raw in enumerate(odd):
        agent.put_raw("u.facts", f"odd/{number}\n", raw)
        agent.put_raw("u.profile", f"odd{number}", raw)
    agent.put(f"{MARKUP}.profile", MARKUP, {"name": MARKUP, MARKUP: MARKUP, "source": MARKUP})
    agent.put("u.notes", "k", MARKUP, ttl=60)
    agent.sql("INSERT INTO store VALUES ('u.facts', '', '{}', NULL, NULL)")
    agent.sql("INSERT INTO store VALUES ('u.facts', 'endless', '{}', now(), now(), 'infinity')")
    agent.talk(MARKUP, user_id=MARKUP)
    configure()
    retype(ref("u.notes", "k"), MARKUP + "!", reason=MARKUP)
    agent.expire("k")
    agent.put("gone.facts", "k", "x")
    agent.put("handbook", "k", f"gone {MARKUP}")
    erase_now("gone", decide=MARKUP)
    requests.open_request(ADMIN, [MARKUP], requests.Details(reference=MARKUP), note=MARKUP)
    backdate(agent, 400, "odd%")
    scan.scan_now(ADMIN)
    before, client = agent.tables(), sign_in("admin")
    seen, queue = set(), ["/", "/search/?q=img"]
    while queue:
        if (url := queue.pop()) not in seen:
            seen.add(url)
            response = client.get(url)
            assert response.status_code == 200, url
            if "html" in response["Content-Type"]:
                assert b"<img src=x" not in response.content, url
                # Sealed links differ each time, and have a test of their own.
                targets = pages.link_targets(response)
                queue += [target for target in targets if target.startswith("/") and "sealed=" not in target]
                queue += [f"/review/{target}" for target in targets if target.startswith("?tab=age")]
    assert len(seen) > 100
    assert agent.tables() == before


@pytest.mark.parametrize("person", ["a/b", "..", "a?b#c", "100%", "Пётр И.", "a\nb", "+7 900", " x ", "-"])
def test_any_id_has_a_page(agent, sign_in, person):
    agent.put("users", person, "quokka")
    configure()
    assert "quokka" in pages.text(sign_in("support").get(links.person(person)))


@pytest.mark.parametrize(
    "url",
    [
        *("/memories/?after=x", "/memories/?q=%00", "/people/a%00/", "/people/u/?facts=-1", "/memory/", "/erase/"),
        *("/memory/edit/?namespace=a&key=b&path=[[]]", "/memory/forget/?namespace=a&key=b", "/audit/export/?since=x"),
        *(
            "/changes/99999999999999999999999/",
            "/memory/?namespace=a&key=b",
            "/memory/add/",
            "/people/" + "x" * 600 + "/",
        ),
    ],
)
def test_a_bad_address_gets_an_explanation(agent, sign_in, url):
    agent.put("u.facts", "k", "x")
    configure()
    response = sign_in("admin").get(url)
    assert 400 <= response.status_code < 500
    assert pages.text(response, "h1")


def test_a_malformed_filter_is_named_not_ignored(agent, sign_in):
    agent.put("u.facts", "k", "quokka")
    configure()
    response = sign_in("support").get("/memories/?since=yesterday")
    assert ("valid date" in pages.text(response), "quokka" in pages.text(response)) == (True, False)


def test_a_persons_page_is_in_order_and_says_what_expiry_means(agent, sign_in):
    agent.put("u.notes", "old", "Away")
    agent.put("u.facts", "k", {"text": "Tea", "source": "chat-1", "confirmed_at": "04.10.2020"})
    agent.put("u.profile", "p", {"name": "Ann"})
    agent.expire("old")
    configure()
    shown = pages.text(sign_in("support").get("/people/u/"))
    assert re.search(
        "Profile.*Ann.*Facts.*Tea.*chat-1 Created.*Changed.*No expiry Confirmed.*Notes.*until it is swept", shown
    )
    assert AuditEntry.objects.filter(action="person.viewed", account="support").count() == 1


def test_a_person_with_ten_thousand_memories_pages(agent, sign_in):
    configure()
    agent.sql(
        "INSERT INTO store SELECT 'u.facts', n, json_build_object('text', 'fact ' || n) "
        "FROM generate_series(1, 10000) n"
    )
    client = sign_in("support")
    first = client.get("/people/u/")
    second = client.get("/people/u/" + pages.link(first, "Next page").partition("#")[0])
    shown = [set(re.findall(r"fact \d+", pages.text(page))) for page in (first, second)]
    assert (len(shown[0]), len(shown[0] | shown[1])) == (25, 50)
    assert "25 of 10,000" in pages.text(first)
    assert "Next page" not in pages.text(client.get("/people/u/?facts=9975"))


def test_more_rows_take_no_more_queries(agent, sign_in):
    def grow(numbers):
        for number in numbers:
            for prefix in ("u.facts", f"p-{number}.facts"):
                agent.put(prefix, f"k{number}", {"text": "x", "source": f"s{number}"})
            agent.talk(f"t{number}", user_id=f"p-{number}")
            retype(ref("u.facts", f"k{number}"), "y")
        agent.expire()
        sync.sync()
        counts = {}
        for url in LISTS:
            with CaptureQueriesContext(connection) as queries:
                client.get(url)
                counts[url] = len(queries)
        return counts

    configure(LAYOUTS + '[people]\ndots = "-"')
    client = sign_in("admin")
    assert grow(range(2)) == grow(range(2, 8))


def test_the_audit_export_is_filtered_inert_and_logged(agent, sign_in):
    agent.put("=u.facts", "k", "Tea")
    agent.put("v.facts", "k", "Tea")
    configure()
    retype(ref("=u.facts", "k"), "Coffee", reason="@SUM(1) почему")
    retype(ref("v.facts", "k"), "Coffee")
    content = sign_in("admin").get("/audit/export/", {"person": "=u", "action": "memory.edited"}).getvalue()
    [row] = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert (row["person"], row["reason"], row["account"]) == ("'=u", "'@SUM(1) почему", "ada")
    assert AuditEntry.objects.filter(action="audit.exported").exists()


def test_the_first_run_proposes_previews_and_confirms(agent, sign_in):
    for number in range(1, 4):
        agent.put(f"memories.{number}00", "k", "Tea")
        agent.talk(f"t{number}", user_id=f"{number}00")
    client = sign_in("admin")
    assert "3 memories" in pages.text(client.get("/namespaces/"))
    assert "not confirmed" in pages.text(client.get("/erase/?person=100"))
    page = client.get("/", follow=True)
    assert "3 people" in pages.text(page, "#preview")
    pages.submit(client, page)
    assert "Tea" in pages.text(client.get("/people/100/"))


def test_the_guided_form_keeps_what_it_does_not_show(agent, sign_in):
    configure('[[layouts]]\nnamespace = "{person}"\nsource_field = "via"\n[privacy]\nsecond_approver = true')
    client = sign_in("admin")
    pages.submit(client, client.get("/settings/"), customer_page="on", kind="notes")
    saved = attach().config
    assert (saved.layouts[0].kind, saved.layouts[0].source_field) == ("notes", "via")
    assert (saved.privacy.second_approver, saved.privacy.customer_page) == (True, True)


def test_settings_keep_the_typing_when_they_are_wrong(agent, sign_in):
    configure()
    response = sign_in("admin").post("/settings/", {"toml": "[peple]"})
    assert "Unknown key peple" in pages.text(response, ".problem")
    assert pages.text(response, "textarea") == "[peple]"


def test_a_store_that_went_missing_is_explained(agent, sign_in):
    configure()
    agent.sql("ALTER TABLE store RENAME TO elsewhere")
    client = sign_in("admin")
    assert all("PostgresStore.setup()" in pages.text(client.get(url)) for url in ("/", "/memories/", "/settings/"))


def test_the_log_names_the_route_and_not_the_person(agent, sign_in, monkeypatch, caplog):
    agent.put("ursula.facts", "k", "x")
    monkeypatch.setattr(people, "suggest", lambda _attachment, person: {}[person])
    with caplog.at_level(logging.ERROR):
        assert sign_in("admin", raise_request_exception=False).get("/people/ursula/").status_code == 500
    [line] = map(DiscreetFormatter().format, caplog.records)
    assert ("GET person answered 500" in line, "KeyError" in line, "ursula" in line) == (True, True, False)
