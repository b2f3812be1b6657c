"""Secrets on pages: masked everywhere, kept through forms, revealed by role, and purged by redaction."""

import json
from html import unescape
from urllib.parse import unquote_plus

import pytest

from memoryadmin.models import AuditEntry, Revision
from memoryadmin.services import edit, history, scan, triage
from memoryadmin.web import links
from tests.support import pages
from tests.support.queue import CARD, answer, do, found
from tests.support.staff import ADMIN, configure, ref, retype

MASK = "••••••"
SECRETS = (CARD, "5555555555554444", "Tr0ub4dor&3", "4012888888881881", "378282246310005", "s3cr3t-Pa55", "Zq9-hidden")


def submit(client, route, seen, changes):
    return pages.submit(client, client.get(links.fact(route, seen)), {"Why": "Test", **changes})


def test_no_page_that_can_be_reached_holds_a_secret(agent, sign_in):
    agent.put(
        "u.facts", "a", {"text": f"Pays with {CARD}", "again": f"ref {CARD}", "source": "pg://me:s3cr3t-Pa55@db/x"}
    )
    agent.put("u.facts", "b", f"Pays with {CARD}")
    agent.put("u.facts", "5555555555554444", "The usual one")
    agent.put("u.profile", "p", {"name": "Ann", "password": "Tr0ub4dor&3", "card": 4012888888881881})
    agent.put("u.facts", "list", {"facts": ["Tea", {"378282246310005": "Amex"}]})
    agent.put("u.facts", "gone", "Her password is Zq9-hidden")
    agent.put("v.facts", "k", f"Customer u pays with {CARD}")
    configure()
    retype(ref("u.facts", "b"), f"Usually pays with {MASK}", reason=f"Checked card {CARD}")
    triage.flag(ADMIN, ref("u.facts", "a"), note=f"Is {CARD} hers?")
    do("quarantine", ref("u.facts", "gone"))
    edit.confirm(ADMIN, ref("u.facts", "5555555555554444"))
    scan.scan_now(ADMIN)
    client, seen, masked = sign_in("admin"), set(), 0
    waiting = ["/", "/search/?q=pays", "/audit/export/", "/settings/?propose=1"]
    while waiting and len(seen) < 400:
        response = client.get(url := waiting.pop(0))
        body = unquote_plus(unescape(response.getvalue().decode()))
        assert response.status_code < 400, url
        assert [secret for secret in SECRETS if secret.lower() in body.lower()] == [], url
        masked += "•••" in body
        for link in [] if response.streaming else pages.soup(response).select("a[href^='/']"):
            # Sealed links differ each time.
            place = (
                link["href"].partition("sealed=")[0],
                link.find_parent(class_=["fact", "finding"])
                and link.find_parent(class_=["fact", "finding"]).get_text()[:80],
            )
            place = place if "sealed=" in link["href"] else link["href"]
            if place not in seen and not link["href"].startswith(("/accounts", "/audit/?", "/memories/?")):
                seen.add(place)
                waiting.append(link["href"])
    assert masked > 30
    assert "No memory matches" in pages.text(client.get("/memories/?q=5555555555554444"))


def test_a_masked_form_keeps_the_secret(agent, sign_in):
    agent.put("u.facts", "k", f"Card {CARD}, CVV 737")
    agent.put_raw("u.profile", "p", '{"card": 4012888888881881, "password": "a\\"b\\\\C9x!", "city": "Tver"}')
    configure()
    client, profile = sign_in("support"), agent.get("u.profile", "p")
    shown = pages.fields(client.get(links.fact("memory_edit", ref("u.facts", "k"))))["Text"][1]
    assert shown == "Card •••1•••, CVV •••2•••"
    submit(client, "memory_edit", ref("u.facts", "k"), {"Text": "CVV •••2••• of the card •••1•••"})
    assert agent.get("u.facts", "k") == {"text": f"CVV 737 of the card {CARD}"}
    submit(client, "memory_profile", ref("u.profile", "p"), {"City": "Omsk"})
    assert agent.get("u.profile", "p") == profile | {"city": "Omsk"}
    raw = pages.fields(client.get(links.fact("memory_json", ref("u.profile", "p"))))["Value"][1]
    submit(client, "memory_json", ref("u.profile", "p"), {"Value": raw.replace("Omsk", "Perm")})
    assert agent.get("u.profile", "p") == profile | {"city": "Perm"}
    submit(client, "memory_edit", ref("u.facts", "k"), {"Text": "Pays by card"})
    assert agent.get("u.facts", "k") == {"text": "Pays by card"}


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ("Her PIN is •••", "Part of a mask"),
        ("Her PIN is •••••••", "Part of a mask"),
        (f"Lucky number {MASK}", "uncover"),
    ],
)
def test_a_mask_is_neither_stored_nor_tricked(agent, sign_in, typed, complaint):
    agent.put("u.facts", "k", "Her PIN is 4821")
    agent.put("u.facts", "plain", "Tea")
    configure()
    before, client = agent.tables(), sign_in("support")
    assert complaint in pages.text(submit(client, "memory_edit", ref("u.facts", "k"), {"Text": typed}))
    assert "dots" in pages.text(submit(client, "memory_edit", ref("u.facts", "plain"), {"Text": f"PIN {MASK}"}))
    assert agent.tables() == before


def test_revealing_takes_a_post_and_is_logged(agent, sign_in):
    agent.put("u.facts", "k", f"Card {CARD}")
    configure()
    url, client = links.fact("memory_reveal", ref("u.facts", "k")), sign_in("compliance")
    assert CARD not in pages.text(client.get(url))
    assert not AuditEntry.objects.filter(action="secret.revealed").exists()
    assert CARD in pages.text(client.post(url))
    assert AuditEntry.objects.get(action="secret.revealed").account == "compliance"


def test_redaction_purges_every_copy_of_ours_and_names_the_conversations(agent, sign_in, pgvector):
    agent.put("u.facts", "k", {"text": f"Card {CARD}", "n": 1.5, "also": f"see {CARD}"}, ttl=60)
    agent.put("u.facts", "deleted", f"Old card {CARD}")
    agent.put("u.facts", "quarantined", f"Same card {CARD}")
    agent.talk("said-it", "My card is 4111-1111-1111-1111", user_id="u")
    agent.talk("did-not", "Hello", user_id="u")
    configure()
    first = pages.submit(
        sign_in("admin"), sign_in("admin").get(links.fact("memory_delete", ref("u.facts", "deleted"))), {"Why": "x"}
    )
    assert first.status_code == 302
    do("quarantine", ref("u.facts", "quarantined"))
    [edited] = retype(ref("u.facts", "k"), f"Her card {MASK}").revisions
    row, vector = agent.row("u.facts", "k"), pgvector and agent.embedding_of(f"Card {CARD}")
    dialog = pages.text(sign_in("operator").get(links.fact("memory_redact", ref("u.facts", "k"))))
    assert "said-it" in dialog
    assert "did-not" not in dialog
    [revision] = answer("secret", "redact").revisions
    assert agent.get("u.facts", "k") == {"text": "Her card [redacted]", "n": 1.5, "also": "see [redacted]"}
    assert agent.row("u.facts", "k") | {"value": 0, "raw": 0} == row | {"value": 0, "raw": 0}
    assert agent.dump_holds(CARD, *filter(None, [vector])) == []
    assert not Revision.objects.get(pk=revision.pk).can_undo
    assert "said-it" in pages.text(sign_in("support").get(f"/changes/{revision.pk}/"))
    history.undo(ADMIN, edited.pk)
    assert (agent.get("u.facts", "k")["text"], found()) == ("Card [redacted]", [])
    assert not pgvector or agent.vectors("u.facts", "k") == {"text": agent.embedding_of("Card [redacted]")}


def test_a_short_secret_is_redacted_only_where_it_is_one(agent):
    agent.put("u.facts", "k", {"facts": ["Her PIN is 4821", "Order 4821 was late"]})
    configure()
    answer("secret", "redact")
    assert agent.get("u.facts", "k") == {"facts": ["Her PIN is [redacted]", "Order 4821 was late"]}


def test_a_secret_key_is_redacted_by_moving_the_row(agent):
    agent.put("u.facts", "4111111111111111", "The usual one", ttl=60)
    configure()
    do("pin", ref("u.facts", "4111111111111111"))
    row = agent.row("u.facts", "4111111111111111")
    answer("secret", "redact")
    [(prefix, key)] = agent.addresses()
    assert agent.row(prefix, key) == row | {"key": key}
    assert agent.dump_holds("4111111111111111") == []
    assert not any(revision.can_undo for revision in Revision.objects.filter(action="memory.words_redacted"))
    assert "4111" not in json.dumps(found())


def test_a_secret_that_recurs_without_its_cue_stays_masked_and_is_redacted_everywhere(agent, sign_in):
    secret = "Tr0ub4dor&3"
    agent.put("u.facts", "list", {"facts": [f"Her password is {secret}", f"Typed {secret} at the kiosk"]})
    agent.put("u.profile", "p", {"password": secret, "hint": f"zed77 knows {secret}", "source": secret})
    agent.put("zed77.facts", "k", "Tea")
    configure()
    client = sign_in("admin")
    refused = submit(sign_in("support"), "memory_quarantine", ref("u.profile", "p", "password"), {})
    assert "uncover" in pages.text(refused)
    do("quarantine", ref("u.facts", "list", "facts", 1))
    for url in ("/review/quarantine/", "/erase/?person=zed77", "/people/u/", "/sources/"):
        assert secret not in unquote_plus(unescape(client.get(url).content.decode())), url
    agent.put("u.notes", "later", f"Tried {secret} twice")
    do("redact", ref("u.facts", "list", "facts", 0))
    assert agent.dump_holds(secret) == []
