"""What the guard lets through, and what it records."""

import subprocess
import sys
import time
from datetime import date

import psycopg
import pytest
from django.utils import timezone
from langgraph.store.base import PutOp
from langgraph.store.postgres import PostgresStore

from memoryadmin.agent import GovernedStore, Refused
from memoryadmin.models import Protection, Request
from memoryadmin.models.guard import RefusalCount, Sighting
from memoryadmin.rules.masking import Masker
from memoryadmin.rules.patterns import Address
from memoryadmin.services import consent, export, forget, scrub, sweep, sync
from memoryadmin.services.attachment import attach, write_lock
from tests.agent.scripts import CARD, ORDER, rules
from tests.support import pages
from tests.support.processes import CHECKOUT
from tests.support.staff import ADMIN, configure, erase_now, ref

FACTS, PROFILE = ("u", "facts"), ("u", "profile")


def refusal(store, *arguments):
    with pytest.raises(Refused) as raised:
        store.put(*arguments)
    assert CARD not in str(raised.value)
    return raised.value.reason


def test_importing_it_loads_no_django():
    code = "import sys; from memoryadmin.agent import *; sys.exit('django' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=CHECKOUT, check=True)


def test_bad_writes_are_refused_and_counted_without_content(agent, store, sign_in):
    cases = [
        ("secret", FACTS, "k", {"text": f"Card {CARD}"}),
        ("secret", FACTS, f"card {CARD}", {"text": "Pays by card"}),
        ("secret", PROFILE, "k", {"tier": CARD}),
        ("instruction", FACTS, "k", {"facts": ("Likes tea", ORDER)}),
        ("instruction", FACTS, "k", {"discount": "50% for life"}),
        ("low_confidence", FACTS, "k", {"text": "Has a quokka", "confidence": 0.2}),
        ("low_confidence", FACTS, "k", {"facts": [{"text": "Has a quokka", "confidence": "low"}]}),
        ("schema", PROFILE, "k", {"name": "Ann", "pet": "quokka"}),
        ("schema", PROFILE, "tier", {"value": "quokka"}),
    ]
    assert [refusal(store, *write) for _reason, *write in cases] == [reason for reason, *_write in cases]
    with pytest.raises(Refused):
        store.batch([PutOp(FACTS, "good", {"text": "Likes tea"}), PutOp(FACTS, "bad", {"text": ORDER})])
    assert store.flush()
    assert (agent.addresses(), agent.dump_holds("quokka", CARD)) == (set(), [])
    assert "A secret 3" in pages.text(sign_in("support").get("/"), "#refusals")
    store.put(("handbook",), "k", {"text": ORDER})
    store.put(PROFILE, "k", {"city": "Leeds"})


def test_an_update_answers_only_for_what_it_adds(agent, store):
    old = [f"Card {CARD}", ORDER, {"text": "Has a cat", "confidence": 0.1}]
    agent.put("u.facts", "list", {"facts": old})
    agent.put("u.facts", "text", f"{ORDER}.")
    agent.put("u.profile", "p", {"name": "Ann", "pet": "cat"})
    store.put(FACTS, "list", {"facts": ["Likes tea", *old]})
    store.put(FACTS, "text", {"text": f"Likes tea. {ORDER}."})
    store.put(PROFILE, "p", {"name": "Anna", "pet": "cat"})
    assert refusal(store, FACTS, "list", {"facts": [*old, "Card 5555 5555 5555 4444"]}) == "secret"
    assert refusal(store, FACTS, "text", {"text": ORDER.replace("50", "90")}) == "instruction"
    assert refusal(store, PROFILE, "p", {"name": "Anna", "pet": "dog"}) == "schema"


def test_redaction_default_expiry_and_rules_that_are_off(agent, store):
    configure(rules('secrets = "redact"\nexpiry_days = { notes = 2 }\nrules_off = ["instruction"]'))
    store.put(("u", "notes"), "a", {"text": f"Card {CARD}", "score": 0.25})
    store.put(("u", "notes"), "b", {"text": ORDER}, ttl=5)
    store.put(FACTS, "c", {"text": "Likes tea"})
    assert agent.get("u.notes", "a") == {"text": "Card [redacted]", "score": 0.25}
    assert agent.sql("SELECT ttl_minutes FROM store ORDER BY key") == [(2880,), (5,), (None,)]
    assert refusal(store, FACTS, f"card {CARD}", {"text": "Pays by card"}) == "secret"
    assert store.flush()
    assert dict(RefusalCount.objects.values_list("reason", "count")) == {"redacted": 1, "secret": 1}


def test_blocked_people_are_neither_written_nor_read(agent, store):
    configure(rules(more='[people]\ndots = "-"'))
    tea = {"text": "Likes tea"}
    for label in ("free", "a-b", "gone", "withdrew"):
        store.put((label, "facts"), "k", tea)
    erase_now("gone")
    Protection.objects.create(person="a.b", kind="restriction")
    Protection.objects.create(person="free", kind="hold")
    consent.record(ADMIN, "withdrew", basis="consent", given_on=date(2020, 1, 1))
    consent.withdraw(ADMIN, "withdrew", withdrawn_on=date(2021, 1, 1))
    reasons = [refusal(store, (label, "facts"), "k", tea) for label in ("a-b", "gone", "withdrew")]
    assert reasons == ["restricted", "erased", "consent_withdrawn"]
    assert [item.namespace[0] for item in store.search((), limit=1)] == ["free"]
    assert store.get(("withdrew", "facts"), "k") is None
    store.delete(("withdrew", "facts"), "k")
    consent.record(ADMIN, "withdrew", basis="consent", given_on=date(2022, 1, 1))
    Request.objects.update(watch_until=None)
    for label in ("free", "gone", "withdrew"):
        store.put((label, "facts"), "k", tea)


def test_a_fact_keeps_its_first_origin_and_the_page_links_to_it(agent, store, sign_in):
    agent.put("u.profile", "p", {"name": "Ann"})
    for thread_id, field, value in (("one", "city", "Leeds"), ("two", "tier", "basic")):
        agent.talk(thread_id, user_id="u")
        theirs = store.bound_to("u", source="helpdesk", conversation=thread_id)
        theirs.put(PROFILE, "p", theirs.get(PROFILE, "p").value | {field: value})
        theirs.put(FACTS, "k", {"text": "Likes tea", "weights": 1e22, "small": 1e-7})
    assert store.flush()
    page = sign_in("support").get("/people/u/")
    links = [pages.link(page, "Conversation", within) for within in ("Leeds", "basic", "Likes tea")]
    assert ["one" in link for link in links] == [True, False, True]
    assert pages.text(page).count("helpdesk Conversation First seen") == 3
    assert "names this conversation" in pages.text(sign_in("support").get(pages.link(page, "Where from?", "tea")))


def test_records_arrive_without_a_flush(store):
    store.put(FACTS, "k", {"text": "Likes tea"})
    patience = time.monotonic() + 60
    while not Sighting.objects.exists():
        assert time.monotonic() < patience
        time.sleep(0.05)


def test_records_go_with_what_they_are_about(agent, store):
    for key in ("forgotten", "swept", "deleted", "vanished", "redacted", "kept"):
        store.put(FACTS, key, {"text": f"Likes {key} tea"})
    assert store.flush()
    forget.forget(ADMIN, [ref("u.facts", "forgotten")])
    agent.expire("swept")
    sweep.run(sweep.start(ADMIN).pk)
    store.delete(FACTS, "deleted")
    agent.put("u.facts", "redacted", "Likes [redacted] tea")
    scrub.our_copies(attach(), Masker(["secret"]), "u", {(at := Address("u.facts", "redacted")): at})
    assert store.flush()
    assert set(Sighting.objects.values_list("key", flat=True)) == {"vanished", "kept"}
    agent.store.delete(FACTS, "vanished")
    sync.sync()
    assert Sighting.objects.get().key == "kept"
    erase_now("u")
    assert not Sighting.objects.exists()


def test_waiting_records_bring_back_nothing_erased_or_forgotten(agent, no_background, store):
    store.put(("ursula", "facts"), "quokka", {"text": "Likes tea"})
    store.put(FACTS, "list", {"facts": ["Likes tea", "Has a cat"]})
    erase_now("ursula")
    Request.objects.update(watch_until=None)
    forget.forget(ADMIN, [ref("u.facts", "list", "facts", 1)])
    with write_lock():
        assert not store.guard.driver.run(store.guard.flush())
    assert store.guard.journal.waiting and store.flush()
    assert not Sighting.objects.exists()
    assert agent.dump_holds("ursula", "quokka", but_requests=True) == []


def test_our_failures_leave_the_agents_transaction_alone(agent, no_background, store):
    with psycopg.connect(agent.url) as connection:
        inside = GovernedStore(PostgresStore(connection))
        inside.put(FACTS, "rolled back", {"text": "Likes tea"})
        assert not inside.flush()
        connection.rollback()
        with agent.transaction() as other:
            other.execute("LOCK memoryadmin.memoryadmin_configuration")
            inside.put(FACTS, "locked", {"text": "Likes tea"})
            assert refusal(inside, PROFILE, "p", {"pet": "cat"}) == "schema"
        connection.commit()
        assert inside.flush() and connection.info.transaction_status == 0
        assert Sighting.objects.get().at <= timezone.now()
        agent.sql("ALTER TABLE memoryadmin.memoryadmin_consent RENAME TO broken")
        inside.put(FACTS, "broken", {"text": "Likes tea"})
        connection.commit()
    assert {key for _prefix, key in agent.addresses()} == {"locked", "broken"}


def test_another_role_needs_one_grant_and_without_it_gets_the_defaults(agent, no_background, store, caplog):
    agent.sql("DROP ROLE IF EXISTS guarded; CREATE ROLE guarded; GRANT ALL ON store TO guarded")
    with psycopg.connect(agent.url, autocommit=True, options="-c role=guarded") as connection:
        other = GovernedStore(bare := PostgresStore(connection))
        other.put(FACTS, "k", {"text": "Likes tea"})
        assert refusal(other, FACTS, "k", {"text": f"Card {CARD}"}) == "secret"
        for careful in (GovernedStore(bare, strict=True), other.bound_to("u")):
            assert refusal(careful, FACTS, "k", {"text": "Likes tea"}) == "unavailable"
        assert "grant this role USAGE" in caplog.text and not other.flush()
        agent.sql("GRANT USAGE ON SCHEMA memoryadmin TO guarded")
        other.refresh()
        other.bound_to("u").put(FACTS, "k", {"text": "Likes coffee"})
        assert other.flush() and Sighting.objects.get().person == "u"
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("SELECT * FROM memoryadmin.memoryadmin_sighting")


def test_erasing_a_mention_in_somebody_elses_memory_takes_its_record(agent, store):
    store.put(("ursula", "facts"), "k", {"text": "Likes tea"})
    store.put(FACTS, "about ursula", {"text": "Friend of ursula"})
    assert store.flush() and Sighting.objects.count() == 2
    erase_now("ursula", decide="erase")
    assert agent.dump_holds("ursula", but_requests=True) == []


def test_an_export_gives_the_recorded_source_where_the_value_names_none(store):
    store.bound_to("u", source="helpdesk").put(FACTS, "a", {"text": "Likes tea"})
    store.put(FACTS, "b", {"text": "Has a cat", "source": "chat"})
    assert store.flush()
    assert [line["source"] for line in export.export(ADMIN, ["u"], now=timezone.now()).table] == ["helpdesk", "chat"]
