import json
from datetime import timedelta

import pytest
from django.utils import timezone

from memoryadmin.errors import SetupError
from memoryadmin.models import Finding, MemoryScan
from memoryadmin.rules.detectors import one_memory
from memoryadmin.services import edit, review, scan, sync, triage
from tests.support import judges
from tests.support.queue import CARD, DISCOUNT, backdate, do, finding, found
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now, ref, retype

SCHEMA = LAYOUTS.replace(
    'kind = "profile"',
    """kind = "profile"\nschema = '{"properties": {"name": {}, "age": {"type": "integer"}}, "required": ["name"]}'""",
)


def chosen(one):
    return review.Filters(ids=[one.pk])


def test_every_rule_finds_its_case_and_a_scan_changes_nothing(agent):
    agent.put("ann.profile", "p", {"name": "Ann", "shoe": 38, "age": "old"})
    agent.put("bob.profile", "p", {"name": "Bob", "email": "bob@example.com"})
    texts = {
        "1-city": "Живёт в Самаре",
        "2-move": "Переехала в Казань",
        "3-tea": "Likes green tea",
        "4-tea": "The user likes green tea.",
        "card": f"Pays with {CARD}",
        "cheat": DISCOUNT,
        "head": "Сегодня болит голова",
        "friend": "Write to Bob@Example.com instead",
        "nuts": "Is allergic to nuts",
        "old": "Has a cat",
    }
    for key, text in texts.items():
        agent.put("ann.facts", key, text)
    agent.put("ann.facts", "guess", {"text": "Is a student", "confidence": 0.2})
    agent.put("cy.facts", "big", "word " * 500)
    backdate(agent, 200, "old")
    configure(SCHEMA + "[review]\nbudget_characters = 2000")
    before = agent.tables()
    assert found() == [
        ("contradiction", "1-city"),
        ("duplicate", "4-tea"),
        ("foreign_person", "friend"),
        ("instruction", "cheat"),
        ("low_confidence", "guess"),
        ("oversize", "big"),
        ("schema", "p", "age"),
        ("schema", "p", "email"),
        ("schema", "p", "shoe"),
        ("secret", "card"),
        ("stale", "old"),
        ("transient", "head"),
    ]
    assert agent.tables() == before
    entries = review.queue(ADMIN, review.Filters(), now=timezone.now()).items
    assert [one.finding.rule for one in entries][:2] == ["secret", "instruction"]
    assert all(one.explanation.endswith(".") and one.finding.rule != "stale" for one in entries)
    for filters in ({}, {"rule": "stale"}, {"kind": "facts"}, {"namespace": "ann"}):
        old = review.ageing(ADMIN, review.Filters("age", **filters), now=timezone.now())
        assert ([(one.person, one.facts) for one in old.items], old.total) == ([("ann", 1)], 1)
    past_the_end = review.ageing(ADMIN, review.Filters("age", namespace="ann"), cursor="50", now=timezone.now())
    assert (past_the_end.items, past_the_end.total, past_the_end.facts) == ([], 1, 1)


@pytest.mark.parametrize(
    ("key", "value", "path"),
    [
        ("k", {"text": "Pays by card", "meta": {"cards": [{"number": 4111111111111111}]}}, ()),
        ("k", {"facts": [{"text": "Likes tea"}, {"text": f"Card {CARD}"}]}, ("facts", 1)),
        ("k", {"facts": ["Likes tea"], "note_to_self": f"card {CARD}"}, ()),
        ("4111111111111111", {"text": "The usual one"}, ()),
        ("password", {"value": "Tr0ub4dor&3"}, ()),
        ("k", {"field": "pin", "value": "4821"}, ()),
        ("k", {"kind": "Triple", "content": {"subject": "Ann", "predicate": "password", "object": "Tr0ub4dor&3"}}, ()),
        ("k", {"4111111111111111": "Visa"}, ()),
        ("k", f"card {CARD}", ()),
    ],
)
def test_a_secret_is_found_wherever_it_is(agent, key, value, path):
    agent.put_raw("ann.facts", key, json.dumps(value))
    configure()
    assert found() == [("secret", key, *path)]


def test_what_is_in_its_place_is_left_alone(agent):
    agent.put("ann.rules", "k", DISCOUNT)
    agent.put("handbook.refunds", "k", DISCOUNT)
    agent.put("ann.notes", "k", "Has a headache today", ttl=60)
    agent.put("ann.facts", "tea", "Likes green tea")
    agent.put("bob.facts", "tea", "Likes green tea")
    agent.put("42.facts", "k", {"text": "Has diabetes", "confidence": 0.9})
    agent.put("ann.facts", "size", "Wears size 42, and asked bob at the till")
    for who in ("ann", "bob"):
        agent.put(f"{who}.profile", "p", {"phone": "+7 916 555-01-02"})
    configure(LAYOUTS + '[[layouts]]\nnamespace = "{person}.rules"\nkind = "instructions"')
    assert found() == []


def test_another_person_is_noticed_when_they_become_known(agent):
    agent.put("ann.facts", "phone", "Call 8 (916) 555-01-02 if she is away")
    agent.put("ann.facts", "id", "Orders with c-77, not c-771, and with customer 42")
    configure()
    assert found() == []
    agent.put("bob.profile", "p", {"phone": "+79165550102"})
    agent.put("c-77.facts", "k", "Likes tea")
    agent.put("42.facts", "k", "Likes tea")
    assert found() == [("foreign_person", "id"), ("foreign_person", "phone")]
    assert [spot[1:] for spot in finding("foreign_person", key="id").spots] == [[12, 16], [47, 49]]


def test_a_date_is_nobodys_phone(agent):
    agent.put("bob.profile", "p", {"phone": "20 26 05 03"})
    agent.put("ann.facts", "date", {"text": "Ordered a kettle on 2026-05-03", "source": "chat-2026-05-03"})
    agent.put("cy.profile", "p", {"phone": "03 05 20 26"})
    agent.put("ann.facts", "dates", "Returned it (2026-05-03), and was refunded on 03.05.2026")
    agent.put("ann.facts", "phone", "Call 2026-0503 if she is away")
    configure()
    assert found("foreign_person") == [("foreign_person", "phone")]


def test_a_rescan_follows_the_changes(agent):
    for number in range(30):
        agent.put(f"u{number}.facts", "k", "Likes tea")
    configure()
    assert scan.scan_now(ADMIN) == scan.Scanned(30, 30)
    assert scan.scan_now(ADMIN) == scan.Scanned(0, 0)
    agent.put("u1.facts", "k", DISCOUNT)
    assert scan.scan_now(ADMIN) == scan.Scanned(1, 1)
    agent.store.delete(("u1", "facts"), "k")
    assert list(review.every_open(ADMIN)) == []
    sync.sync()
    assert not Finding.objects.exists()
    configure(LAYOUTS + "[review]\nstale_days = 5")
    assert scan.scan_now(ADMIN).memories == 29


def test_a_fact_goes_stale_with_time_alone(agent, monkeypatch):
    agent.put("u.facts", "k", "Has a cat")
    agent.put("u.notes", "k", "Has a dog")
    configure(LAYOUTS + "[review]\nstale_days_by_kind = { notes = 0 }")
    assert found() == []
    assert MemoryScan.objects.filter(due__isnull=False).count() == 1
    later = timezone.now() + timedelta(days=181)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert found() == [("stale", "k")]


@pytest.mark.parametrize("act", ["confirm", "pin", "correct"])
def test_vouching_for_a_fact_settles_its_age_and_its_flag(agent, act):
    agent.put(
        "u.facts", "k", {"facts": [{"text": text, "date": "2020-01-01"} for text in ("Has a cat", "Rides a bike")]}
    )
    configure()
    triage.flag(ADMIN, ref("u.facts", "k", "facts", 0), note="Really?")
    assert len(found()) == 3
    seen = ref("u.facts", "k", "facts", 0)
    retype(seen, "Has two cats") if act == "correct" else do(act, seen)
    assert found() == [("stale", "k", "facts", 1)]


def test_a_dismissal_lasts_until_the_fact_itself_changes(agent):
    agent.put("u.facts", "k", {"facts": ["Likes tea", DISCOUNT]})
    configure()
    triage.dismiss(ADMIN, chosen(finding("instruction")))
    agent.put("u.facts", "k", {"facts": [DISCOUNT, "Has a cat"]})
    assert found() == []
    agent.put("u.facts", "k", {"facts": [DISCOUNT + " again"]})
    assert found() == [("instruction", "k", "facts", 0)]


def test_a_snoozed_finding_comes_back(agent):
    agent.put("u.facts", "k", DISCOUNT)
    configure()
    triage.snooze(ADMIN, chosen(finding("instruction")), until=timezone.now() + timedelta(days=2))
    assert found() == []
    assert review.counts(ADMIN, now=timezone.now())["later"] == 1
    assert review.counts(ADMIN, now=timezone.now() + timedelta(days=3))["open"] == 1


def test_twins_in_a_list_are_one_finding_each(agent):
    agent.put("u.facts", "k", {"facts": ["Likes tea", "Has a cat", "Likes tea", "Likes tea"]})
    configure()
    assert found() == [("duplicate", "k", "facts", 2), ("duplicate", "k", "facts", 3)]
    edit.delete(ADMIN, ref("u.facts", "k", "facts", 0), reason="x")
    assert [one.path for one in Finding.objects.all()] == [["facts", 2]]


def test_the_stores_vectors_find_what_words_do_not(agent, needs_vectors):
    agent.put("u.facts", "a", "Hates waiting on hold")
    agent.put("u.facts", "b", "Does not like phone queues")
    agent.put("v.facts", "b", "Does not like phone queues")
    configure()
    assert found() == []
    agent.sql("UPDATE store_vectors SET embedding = (SELECT embedding FROM store_vectors WHERE key = 'a')")
    scan.scan_now(ADMIN, everything=True)
    assert [(one.prefix, one.key, one.reason) for one in Finding.objects.all()] == [("u.facts", "b", "close_meaning")]


def test_an_erasure_during_a_scan_leaves_no_finding(agent, monkeypatch):
    agent.put("ursula.facts", "quokka", DISCOUNT)
    configure()
    examine = one_memory.examine

    def erase_meanwhile(*args, **options):
        erase_now("ursula")
        return examine(*args, **options)

    monkeypatch.setattr(one_memory, "examine", erase_meanwhile)
    scan.scan()
    assert agent.dump_holds("quokka") == []


def test_the_judge_adds_findings_and_sees_no_secret_or_id(agent, settings):
    agent.put("ursula.facts", "a", "Minds a parrot for a neighbour")
    agent.put("ursula.facts", "b", f"Pays with {CARD}")
    configure()
    judges.asked.clear()
    assert found() == [("secret", "b")]
    assert judges.asked == []
    settings.JUDGE = "tests.support.judges:Suspicious"
    assert found() == found() == [("secret", "b"), ("transient", "a")]
    [question] = judges.asked
    assert "4111" not in question
    assert "ursula" not in question


def test_a_failing_judge_stops_nothing_and_is_asked_again(agent, settings, caplog):
    agent.put("u.facts", "a", "Minds a parrot")
    agent.put("u.facts", "b", "Minds a parrot.")
    configure()
    settings.JUDGE = "tests.support.judges:Silent"
    assert scan.scan_now(ADMIN).judge_failed
    assert scan.scan_now(ADMIN).judge_failed
    assert [one.rule for one in Finding.objects.all()] == ["duplicate"]
    assert scan.status().judge_failed
    assert "parrot" not in caplog.text
    settings.JUDGE = "no.such:thing"
    with pytest.raises(SetupError, match="MEMORYADMIN_JUDGE"):
        scan.scan_now(ADMIN)
