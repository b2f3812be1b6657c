"""The ways that only a large store takes, made to apply to a small one. Each must agree with the plain way."""

import threading
from collections import Counter
from datetime import timedelta
from itertools import product
from random import Random

import pytest
from django.core.management import call_command
from django.db import DataError, OperationalError, connection, transaction
from django.db.models import Count, Sum
from django.utils import timezone
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from memoryadmin.backend import arrays
from memoryadmin.errors import Busy
from memoryadmin.models import (
    AuditEntry,
    CatalogEntry,
    Conversation,
    Finding,
    LedgerEntry,
    OldFacts,
    Person,
    Protection,
    Receipt,
    Source,
    Sweep,
    Total,
)
from memoryadmin.rules.patterns import Address
from memoryadmin.services import (
    approval,
    background,
    browse,
    bulk,
    catalog,
    erase,
    failures,
    indexes,
    limits,
    owned,
    paging,
    people,
    requests,
    review,
    scan,
    sources,
    sweep,
    sync,
    totals,
    triage,
    vault,
)
from memoryadmin.services.access import Actor
from memoryadmin.services.attachment import attach
from memoryadmin.store import database
from tests.support.crowd import CROWD
from tests.support.queue import CARD, backdate
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now


def scan_and_decide(random, each):
    configure()
    scan.scan()
    ids = list(Finding.objects.order_by("id").values_list("id", flat=True))
    triage.dismiss(ADMIN, review.Filters(ids=random.sample(ids, each)))
    triage.snooze(ADMIN, review.Filters(ids=random.sample(ids, each)), until=timezone.now() + timedelta(days=1))
    return ids


def test_totals_stay_exact_through_writes_decisions_sweeps_and_erasures(agent):
    random = Random(1)
    agent.sql(CROWD, 9, 120)
    agent.put("p1.facts", "own", {"text": f"Card {CARD}", "source": "letter-from-quokka"})
    agent.talk("t", user_id="p1")
    backdate(agent, 400, "k1%")
    scan_and_decide(random, 5)
    agent.expire("k2%")
    sweep.run(sweep.start(ADMIN).pk)
    agent.put("p2.notes", "k", "Away")
    agent.sql("DELETE FROM store WHERE prefix = 'p3.facts' OR key = 'k4'")
    sync.sync(thorough=False)
    assert OldFacts.by_kind.filter(person="p1", kind="facts").exists()
    erase_now("p1")
    assert not OldFacts.by_kind.filter(person="p1").exists()

    now, entries = timezone.now(), CatalogEntry.objects.all()
    assert totals.by_name(totals.Facet.KIND) == dict(entries.values_list("kind").annotate(Count("id")))
    assert totals.people() == Person.objects.count() == 7
    assert dict(Person.objects.values_list("person", "memories")) == dict(
        entries.values_list("person").annotate(Count("id"))
    )
    assert dict(sources.by_age(now)) == {
        age: entries.filter(q).count() for age, q in sources.age_conditions(now).items()
    }
    assert [(one.name, one.memories, one.people) for one in sources.largest(ADMIN).items] == [
        ("chat", entries.count() - 1, 7)
    ]
    counts = review.counts(ADMIN, now=now)
    assert all(counts[tab] == review.matching(review.Filters(tab), now).count() > 0 for tab in review.TABS[1:])
    assert OldFacts.objects.aggregate(n=Sum("number"))["n"] == Finding.objects.filter(state="open", severity=0).count()
    assert agent.dump_holds("quokka", "letter-from") == []
    agent.sql("DELETE FROM store")
    sync.sync(thorough=False)
    assert not (Total.objects.exists() or Source.objects.exists() or OldFacts.by_kind.exists())


def test_the_queues_kept_counts_agree_with_counting_under_each_filter(agent):
    random = Random(2)
    agent.sql(CROWD, 6, 60)
    agent.sql("UPDATE store SET prefix = replace(prefix, 'facts', 'notes') WHERE key ~ '[05]$'")
    for namespace in ("p1.facts", "p1.notes", "p2.notes"):
        agent.put(namespace, "own", {"text": f"Card {CARD}", "source": "letter"})
    backdate(agent, 400, "k%")
    ids = scan_and_decide(random, 9)
    Finding.objects.filter(id__in=random.sample(ids, 20)).update(assignee="somebody")
    now, seen = timezone.now(), set()
    for tab, kind, assignee in product(review.TABS, ("", "facts", "notes", "profile"), ("", review.NOBODY)):
        filters = review.Filters(tab, kind=kind, assignee=assignee)
        found = review.matching(filters, now)
        assert review.by_rule(ADMIN, filters, now=now) == Counter(one.rule for one in found)
        seen.add(len(found))
        if tab == review.AGE:
            page = review.ageing(ADMIN, filters, now=now)
            assert {one.person: one.facts for one in page.items} == Counter(one.person for one in found)
            assert page.facts == len(found)
    assert len(seen) > 8
    assert review.by_rule(ADMIN, review.Filters(source="letter", rule="secret"), now=now)["secret"] >= 1


def test_an_upgrade_counts_what_is_there_already(agent):
    def kept():
        tables = ("total t", "source t", "oldfacts t", "persontrigrams t")
        return [
            sorted(agent.sql(f"SELECT (to_jsonb(t) - 'id')::text FROM memoryadmin.memoryadmin_{one}")) for one in tables
        ]

    agent.sql(CROWD, 5, 40)
    agent.talk("t", user_id="p1")
    backdate(agent, 400, "k1%")
    configure()
    scan.scan()
    before = kept()
    call_command("migrate", "memoryadmin", "0008", verbosity=0)
    call_command("migrate", verbosity=0)
    assert all(before) and kept() == before


def test_the_people_of_a_large_source_are_an_estimate_until_they_are_recounted(agent, monkeypatch):
    monkeypatch.setattr(sources, "COUNTED_BY_A_PAGE", 0)
    agent.sql(CROWD, 3, 6)
    configure()
    agent.put("new.facts", "k", {"text": "Tea", "source": "chat"})
    sync.sync(thorough=False)
    assert isinstance(sources.largest(ADMIN).items[0].people, paging.Estimate)
    sync.sync()
    assert repr(sources.largest(ADMIN).items[0].people) == "4" and Source.objects.get().recounted


def test_an_erasure_takes_what_the_catalog_does_not_know_and_spares_what_it_has_wrong(agent, monkeypatch):
    monkeypatch.setattr(owned, "SCANNED_UP_TO", 0)
    agent.put("u.facts", "k", "Tea")
    agent.put("crm.facts", "moved", {"customer": {"id": "u"}})
    configure()
    agent.put("crm.facts", "moved", {"customer": {"id": "v"}})
    agent.put("crm.facts", "unseen", {"customer": {"id": "u"}, "text": "quokka"})
    agent.put("users", "u", {"email": "quokka@example.com"})
    agent.put("v.facts", "friend", "Knows QUOKKA@example.com")
    agent.talk("unseen", user_id="u")
    receipt = erase_now("u")
    assert agent.addresses() == {("crm.facts", "moved"), ("v.facts", "friend")} and not agent.threads()
    assert (receipt["deleted"]["memories"], receipt["deleted"]["conversations"]) == (3, 1)
    assert receipt["remaining"] == {"mentions": 1}


def test_conversations_named_by_their_id_are_judged_before_the_lock_and_before_the_rows_go(agent, monkeypatch):
    monkeypatch.setattr(owned, "SCANNED_UP_TO", 0)
    agent.put("u-1.facts", "k", "Tea")
    agent.put("v.facts", "k", "Tea")
    agent.put("crm.facts", "moved", {"customer": {"id": "v"}})
    configure(LAYOUTS.replace("{person}@@*", "{person}-*"))
    agent.put("crm.facts", "moved", {"customer": {"id": "u-1"}})
    agent.talk("u-1-x")
    real, locked = database.patiently, []
    monkeypatch.setattr(
        database, "patiently", lambda *arguments, **more: locked.append(is_locked()) or real(*arguments, **more)
    )

    def is_locked():
        return bool(agent.sql("SELECT FROM pg_locks WHERE locktype = 'advisory'"))

    real_delete, before_the_recount = erase.delete, []
    monkeypatch.setattr(
        erase, "delete", lambda *arguments: before_the_recount.append(any(locked)) or real_delete(*arguments)
    )
    assert erase_now("u-1")["deleted"]["conversations"] == 1
    assert locked and before_the_recount[0] is False
    assert dict(Person.objects.values_list("person", "memories")) == {"v": 1}


def test_a_restriction_is_kept_up_without_scanning_the_agents_tables(agent, monkeypatch):
    monkeypatch.setattr(owned, "SCANNED_UP_TO", 0)
    configure()
    agent.put("crm.facts", "unlisted", {"customer": {"id": "u"}})
    vault.protect(ADMIN, "u", Protection.Kind.RESTRICTION, reason="Asked")
    assert not agent.addresses()
    agent.put("u.facts", "k", "Tea")
    agent.put("crm.facts", "later", {"customer": {"id": "u"}})
    agent.talk("t", user_id="u")

    def collect():
        with monkeypatch.context() as patched:
            patched.delattr(database, "patiently")
            vault.collect()
        return agent.addresses(), set(agent.threads())

    assert collect() == ({("crm.facts", "later")}, {"t"})
    sync.sync_recent()
    assert collect() == (set(), set())


@pytest.mark.parametrize("few", [0, limits.SAMPLED + 1], ids=["probed", "narrowed"])
def test_a_tenant_gets_the_same_lists_whether_it_counts_as_small_or_large(agent, monkeypatch, few):
    monkeypatch.setattr(limits, "FEW", few)
    for prefix in ("acme.ann", "acme.sam", "other.sam", "other.bob"):
        agent.put(prefix, "k", "Tea")
    for person in ("ann", "sam", "bob"):
        agent.talk(f"of-{person}", user_id=person)
    configure('[[layouts]]\nnamespace = "*.{person}"')
    actor = Actor("sue", ("support",), limit=limits.Limit.of(["acme"]))
    with limits.applied(actor.limit):
        assert [one.person for one in people.find(actor, "").items] == ["ann", "sam"]
        assert [one.thread_id for one, _person in browse.conversations(actor).items] == ["of-ann"]
        assert browse.conversation_counts(actor)["all"] == 1


def test_a_limited_erasure_stops_at_data_elsewhere_that_the_catalog_lacks(agent, monkeypatch):
    monkeypatch.setattr(owned, "SCANNED_UP_TO", 0)
    agent.put("memories.a.u", "k", "Tea")
    configure()
    actor = Actor("cleo", ("compliance",), limit=limits.Limit.of(["memories.a"]))
    with limits.applied(actor.limit):
        [request] = approval.approve(actor, approval.drafts(actor, ["u"], requests.Details()))
    agent.put("memories.b.u", "k", "Another brand's")
    erase.execute(ADMIN, [request.pk])
    assert len(agent.addresses()) == 2 and not LedgerEntry.objects.exists()


def test_a_note_written_after_the_deletion_goes_too_and_each_approval_reaches_the_ledger(agent):
    agent.put("u.facts", "k", "Tea")
    agent.put("v.facts", "k", "Friend of u")
    configure(LAYOUTS + "[privacy]\nrecheck_minutes = 60")
    [request] = approval.approve(ADMIN, approval.drafts(ADMIN, ["u"], requests.Details()))
    erase.delete_ahead(ADMIN, [request.pk])
    requests.add_note(ADMIN, request.pk, "She rang about a quokka")
    erase.execute(ADMIN, [request.pk])
    assert agent.dump_holds("quokka") == []
    configure(LAYOUTS + "[privacy]\nrecheck_minutes = 10")
    assert erase_now("u", decide="erase")["outcome"] == "erased"
    assert LedgerEntry.objects.filter(decisions__has_key="erase").exists()


def test_a_row_erased_between_reading_and_writing_does_not_return_to_the_catalog(agent):
    agent.put("u.facts", "k", "quokka")
    agent.put("v.facts", "k", "Tea")
    configure()
    attachment, addresses = attach(), [Address("u.facts", "k"), Address("v.facts", "k")]
    read = catalog.read(attachment, [one.memory for one in attachment.read(addresses)], lambda label: ())
    erase_now("u")
    agent.put("v.facts", "k", "Кофе")
    with attachment.writing():
        catalog.write(attachment, addresses, read, lambda label: ())
    assert agent.dump_holds("quokka") == []
    assert len(browse.memories(ADMIN, browse.Filters(q="кофе"), now=timezone.now()).items) == 1


def test_recent_writes_are_found_alone_with_or_without_the_optional_indexes(agent):
    def definitions():
        return agent.sql("SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1")

    agent.sql(CROWD, 3, 30)
    configure()
    scan.scan()
    before = definitions()
    for on in (True, False):
        indexes.switch(ADMIN, on=on)
        assert len(definitions()) == len(before) + 2 * on
        agent.put(f"{on}.facts", "k", "Tea")
        agent.talk(str(on), user_id="p1")
        assert sync.sync_recent() == sync.Synced(indexed=1)
        assert Conversation.objects.filter(thread_id=str(on)).exists()
        assert scan.scan() == scan.Scanned(memories=1, people=1)
    assert definitions() == before


def test_the_index_of_checkpoints_has_statistics_at_once_and_no_memory_is_sampled(agent):
    agent.put("ann.facts", "k", "Tea")
    agent.talk("talk", user_id="ann")
    configure()
    indexes.switch(ADMIN, on=True)
    assert agent.sql("SELECT FROM pg_stats WHERE tablename = 'memoryadmin_checkpoint_time'")
    assert not agent.sql("SELECT FROM pg_stats WHERE tablename = 'store'")


def test_parts_that_are_run_twice_and_at_once_take_effect_once(agent, monkeypatch):
    for module, name in ((scan, "PEOPLE_IN_A_PART"), (bulk, "REQUESTS_IN_A_PART"), (sweep, "ROWS_IN_A_PART")):
        monkeypatch.setattr(module, name, 3)
    agent.sql(CROWD, 12, 24)
    agent.sql("UPDATE store SET value = %s WHERE prefix = 'p11.facts'", f'{{"text": "Card {CARD}"}}')
    agent.sql("UPDATE store SET expires_at = created_at - interval '1 day' WHERE prefix ~ '^p[6-9]'")
    configure()
    approval.approve_in_background(ADMIN, approval.drafts(ADMIN, [f"p{n}" for n in range(6)], requests.Details()))
    sweep.start(ADMIN)
    background.request(background.SCAN)

    def work(jobs):
        for job in jobs:
            app.tasks[job.task_name].func(**job.args)
        connection.close()

    work(list(ProcrastinateJob.objects.filter(task_name__in=[background.ERASE, background.SWEEP, background.SCAN])))
    handed_out = list(ProcrastinateJob.objects.filter(queue_name=background.BULK_QUEUE).order_by("-priority", "id"))
    assert tuple(dict.fromkeys(job.task_name for job in handed_out)) == background.BULK_ORDER
    other = threading.Thread(target=work, args=[handed_out])
    other.start()
    work(handed_out)
    other.join()
    assert {prefix for prefix, _key in agent.addresses()} == {"p10.facts", "p11.facts"}
    assert [one.document["deleted"]["memories"] for one in Receipt.objects.all()] == [2] * 6
    assert AuditEntry.objects.filter(action="erasure.executed").count() == 6
    assert Sweep.objects.values_list("state", "deleted").get() == ("done", 8)
    assert Finding.objects.filter(rule="secret").count() == 2


def test_a_large_sweep_leaves_the_catalog_to_the_sync_that_it_asks_for(agent, monkeypatch):
    monkeypatch.setattr(sweep, "CATALOGUED_UP_TO", 1)
    agent.sql(CROWD, 3, 3)
    configure()
    agent.expire()
    assert sweep.run(sweep.start(ADMIN).pk).deleted == 3
    assert browse.memories(ADMIN, browse.Filters(), now=timezone.now()).items == []
    app.tasks[ProcrastinateJob.objects.get(task_name=background.SYNC).task_name].func()
    assert not (CatalogEntry.objects.exists() or Person.objects.exists())


def test_a_statement_that_takes_too_long_is_explained(agent):
    with transaction.atomic():
        with database.patiently():
            assert database.scalar("SHOW statement_timeout") == "30min"
        assert database.scalar("SHOW statement_timeout") == "2min"
    assert database.rows("SELECT current_setting('statement_timeout'), current_setting('lock_timeout')") == [
        ("2min", "15s")
    ]
    with pytest.raises(OperationalError) as raised, database.patiently():
        database.execute("SET LOCAL statement_timeout = 1")
        database.execute("SELECT pg_sleep(1)")
    assert isinstance(failures.explain(raised.value), Busy)


def test_a_list_of_texts_reaches_the_database_as_it_is(agent):
    for texts in ([], [""], ["NULL", 'a"b\\', "{x, y}", " \n", '\\"', "чай", ""]):
        assert database.scalar("SELECT %s::text[]", [arrays.texts(texts)]) == texts
    with pytest.raises(DataError):
        database.scalar("SELECT %s::text[]", [arrays.texts(["a\0b"])])
