import json
import threading

import pytest
from django.apps import apps
from django.db import connection, models
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryadmin.errors import Busy, InvalidInput, SetupError
from memoryadmin.models import Receipt, Request, Revision
from memoryadmin.services import audit, bulk, edit, erasure_plan, export, reattribution, sync
from memoryadmin.services.erasers import ERASERS
from memoryadmin.services.requests import Details
from memoryadmin.store import database, writes
from tests.support import graphs
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now, ref, retype

DOTS = LAYOUTS + '[people]\ndots = "-"'


def status(*people):
    return [line.status for line in bulk.preview(ADMIN, people, Details())]


def test_everything_of_one_person_goes_and_nothing_else(agent):
    for who, word in (("ursula", "quokka"), ("ursula2", "walrus")):
        agent.put(f"{who}.profile", "p", {"name": f"{word}name", "email": f"{word}@example.com"})
        agent.put(f"{who}.facts", f"{word}key", {"text": f"{word} text", "source": f"{word}source"})
        agent.put(f"{who}.facts", "deleted", f"{word} deleted")
        agent.put_raw(f"{who}.odd", "list", json.dumps([word]))
        agent.put(f"memories.acme.{who}", "k", word)
        agent.put("users", who, word)
        agent.put("crm.facts", word, {"customer": {"id": who}})
        agent.talk(f"{word}-thread", word, user_id=who)
        agent.talk(f"{who}@@1", word)
    configure()
    retype(ref("ursula.facts", "quokkakey"), "quokka edited", reason="quokka reason")
    edit.confirm(ADMIN, ref("ursula.facts", "quokkakey"))
    edit.delete(ADMIN, ref("ursula.facts", "deleted"), reason="r")
    agent.sql("ANALYZE")
    others = {
        name: [row for row in rows if "walrus" in row[0] or "ursula2" in row[0]]
        for name, rows in agent.tables().items()
    }

    record = erase_now("ursula")

    assert (record["outcome"], record["deleted"]["memories"], record["deleted"]["conversations"]) == ("erased", 6, 2)
    assert agent.dump_holds("quokka") == []
    assert {name: rows for name, rows in agent.tables().items() if "migrations" not in name} == {
        name: rows for name, rows in others.items() if "migrations" not in name
    }
    erase_now("ursula2")
    assert agent.dump_holds("ursula", "walrus", but_requests=True) == []
    assert (
        agent.sql("SELECT attname FROM pg_stats s WHERE schemaname = 'memoryadmin' AND s::text ~ 'ursula|quokka'") == []
    )
    assert audit.verify(ADMIN).problem == ""


RESERVED = ["handbook", "memories", "users", "crm"]
IDS = st.sampled_from(
    [*RESERVED, "u-1", "u-10", "U-1", "42", "042", "4", "profile", "acme", "facts", "{person}"]
) | st.text("u1-%_*\\'\" /я{}", min_size=1, max_size=3).filter(str.strip)


@settings(max_examples=20)
@given(st.lists(IDS, min_size=2, max_size=4, unique=True))
def test_exactly_one_persons_rows_go(agent, people):
    """The owner of each row is known from how it was written, not from the rules under test."""
    agent.sql("TRUNCATE store, checkpoints, checkpoint_blobs, checkpoint_writes CASCADE")
    Request.objects.all().delete()
    rows, threads = {}, {}
    for number, who in enumerate(people):
        neighbour = people[number - 1]
        places = [(f"memories.{neighbour}.{who}", "k"), ("users", who), ("crm.facts", f"k{number}")]
        if who not in RESERVED:
            places += [(who, neighbour), (f"{who}.profile", "k"), (f"{who}.{neighbour}.x", "k")]
        rows |= dict.fromkeys(places, who) | {(f"handbook.{who}", who): None, (f"memories.{who}", "k"): None}
        for prefix, key in [*places, (f"handbook.{who}", who), (f"memories.{who}", "k")]:
            named = int(who) if who in ("42", "4") else who
            agent.put(prefix, key, {"customer": {"id": named}, "text": neighbour}, index=False)
        threads |= {f"t{number}": who, f"{who}@@x": who, f"user-{neighbour}-session": who}
        agent.talk(f"t{number}", user_id=named)
        agent.talk(f"{who}@@x")
        agent.talk(f"user-{neighbour}-session", user_id=who)
    if not sync.status().confirmed:
        configure()
    sync.sync()

    record = erase_now(people[0])

    # The neighbour's rows mention the id, which is reported and left alone.
    assert set(record["remaining"]) == {"mentions"}
    assert agent.addresses() == {address for address, owner in rows.items() if owner != people[0]}
    assert agent.threads() == {thread for thread, owner in threads.items() if owner != people[0]}


def test_it_decides_from_the_live_tables_not_the_catalog(agent):
    agent.put("crm.facts", "moved", {"customer": {"id": "u"}})
    configure()
    agent.put("crm.facts", "moved", {"customer": {"id": "v"}})
    agent.put("memories.acme.u", "new", "x")
    agent.talk("new", user_id="u")
    erase_now("u")
    assert (agent.addresses(), agent.threads()) == ({("crm.facts", "moved")}, set())


def test_it_is_refused_until_the_layouts_are_confirmed(agent):
    with pytest.raises(SetupError, match="not confirmed"):
        erase_now("u")


@pytest.mark.parametrize("person", ["", "  ", "a\x00"])
def test_an_empty_id_is_refused_before_anyone_is_erased(agent, person):
    agent.put("u.facts", "k", "x")
    configure()
    with pytest.raises(InvalidInput):
        status("u", person)
    assert agent.addresses()


def test_an_unknown_id_is_no_success_and_suggests_people(agent):
    agent.put("u.profile", "p", {"name": "Ann", "email": "ann@example.com"})
    configure()
    [line] = bulk.preview(ADMIN, ["ann@example.com"], Details())
    assert (line.status, [row.person for row in line.plan.suggestions]) == ("nothing_found", ["u"])
    assert agent.addresses()


def test_an_id_with_a_dot_does_not_reach_into_a_namespace(agent):
    agent.put("u.facts", "k", "x")
    configure()
    assert status("u.facts") == ["nothing_found"]


def test_an_escaped_id_is_erased_with_our_rows_under_its_label(agent):
    agent.put("a-b@x-org.facts", "k", "quokka")
    configure(DOTS)
    edit.delete(ADMIN, ref("a-b@x-org.facts", "k"), reason="r")
    agent.put("a-b@x-org.facts", "other", "quokka")
    assert erase_now("a.b@x.org")["outcome"] == "erased"
    assert agent.dump_holds("quokka", "a-b@x") == []


def test_ambiguous_rows_stay_until_somebody_decides(agent):
    agent.put("a-b@x.facts", "k", "x")
    agent.talk("own", user_id="a.b@x")
    agent.talk("both", user_id="a.b@x")
    agent.talk("both", user_id="a-b@x")
    configure(DOTS)
    record = erase_now("a.b@x")
    assert (record["outcome"], record["remaining"]) == (
        "incomplete",
        {"ambiguous_memories": 1, "ambiguous_conversations": 1},
    )
    assert (len(agent.addresses()), agent.threads()) == (1, {"both"})
    assert export.export(ADMIN, ["a-b@x"], now=timezone.now()).document["memories"] == []
    assert erase_now("a.b@x", decide="erase")["outcome"] == "erased"
    assert agent.dump_holds("a.b@x", but_requests=True) == []
    assert Receipt.objects.get().document["deleted"]["conversations"] == 1


def test_a_mistyped_id_does_not_take_rows_that_spell_their_owner(agent):
    agent.put("ann-lee.profile", "p", {"user_id": "ann-lee"})
    agent.put("ann-lee.facts", "k", "x")
    configure(DOTS)
    assert (erase_now("ann.lee")["outcome"], len(agent.addresses())) == ("incomplete", 2)


def test_several_ids_of_one_person_take_what_they_share(agent):
    agent.put("old.facts", "k", "Now called new")
    agent.talk("both", user_id="old")
    agent.talk("both", user_id="new")
    configure()
    assert (erase_now("old", "new")["outcome"], agent.addresses(), agent.threads()) == ("erased", set(), set())


def test_the_owner_table_outranks_an_id_pattern_and_stray_blobs_go(agent):
    agent.talk("u@@1")
    agent.talk("plain")
    agent.talk("u@@stray")
    agent.sql("DELETE FROM checkpoints WHERE thread_id = 'u@@stray'")
    agent.sql("CREATE TABLE chats AS VALUES ('u@@1', 'v'), ('plain', 'u')")
    configure(LAYOUTS + 'owner_table = {name = "public.chats", thread_column = "column1", person_column = "column2"}')
    assert erase_now("u")["outcome"] == "erased"
    assert agent.threads() == {"u@@1"}
    assert any("public.chats" in note for note in erasure_plan.not_reached(ADMIN))


def test_a_shorter_id_does_not_take_the_conversations_of_a_longer_one(agent):
    agent.put("u-1.facts", "k", "x")
    agent.talk("u-1-abc")
    configure(LAYOUTS.replace("{person}@@*", "{person}-*"))
    assert status("u") == ["nothing_found"]
    assert erase_now("u-1")["deleted"]["conversations"] == 1


def test_history_from_before_the_layouts_is_erased(agent):
    agent.put("u.facts", "k", "quokka")
    edit.delete(ADMIN, ref("u.facts", "k"), reason="r")
    configure()
    assert erase_now("u")["outcome"] == "erased"
    assert agent.dump_holds("quokka") == []


def test_history_follows_new_owners_and_is_left_alone_by_other_changes(agent, monkeypatch):
    for prefix, key in (("tenant.u", "by-label"), ("tenant.v", "other"), ("tenant", "by-field")):
        agent.put(prefix, key, {"text": f"quokka {key}", "whose": "u" if key == "by-field" else None})
    configure('[[layouts]]\nnamespace = "{person}.**"')
    for prefix, key in sorted(agent.addresses()):
        edit.delete(ADMIN, ref(prefix, key), reason="r")
    monkeypatch.setattr(reattribution, "BATCH", 2)
    corrected = '[[layouts]]\nnamespace = "tenant"\nperson_field = "whose"\n[[layouts]]\nnamespace = "tenant.{person}"'
    configure(corrected)
    assert dict(Revision.objects.values_list("key", "person")) == {"by-label": "u", "other": "v", "by-field": "u"}
    monkeypatch.delattr(reattribution, "follow")
    configure(f'{corrected}\nkind = "notes"')
    assert erase_now("u")["outcome"] == "erased"
    assert agent.dump_holds("quokka by-") == []
    assert agent.dump_holds("quokka other")


def test_a_new_layout_reads_only_the_history_that_it_may_move(agent, monkeypatch):
    moving = {"100%_a.u.facts": "u", "100%_a.v": "v", "x.notes.w": "w"}
    for prefix in (*moving, "100%-a.u", "x.facts.w", "y"):
        agent.put(prefix, "k", "quokka")
    configure(usual := '[[layouts]]\nnamespace = "{person}.**"\n')
    for prefix, key in sorted(agent.addresses()):
        edit.delete(ADMIN, ref(prefix, key), reason="r")
    owners, read, real = dict(Revision.objects.values_list("prefix", "person")), [], reattribution._moved
    monkeypatch.setattr(reattribution, "BATCH", 2)
    monkeypatch.setattr(reattribution, "_moved", lambda *given: read.extend(given[1]) or real(*given))
    added = "".join(f'[[layouts]]\nnamespace = "{one}"\n' for one in ("100%_a.{person}.**", "*.notes.{person}"))
    for toml, expected in ((usual + added, owners | moving), (usual, owners)):
        configure(toml)
        assert dict(Revision.objects.values_list("prefix", "person")) == expected
    assert {row.prefix for row in read} == set(moving)


def test_the_recount_notices_a_write_in_flight(agent, monkeypatch):
    agent.put("u.facts", "a", "x")
    configure()
    real, keys = writes.delete, iter(["late", "later"])
    monkeypatch.setattr(writes, "delete", lambda *given: real(*given) or agent.put("u.facts", next(keys), "x"))
    record = erase_now("u")
    assert (record["outcome"], record["deleted"]["memories"], record["remaining"]["memories"]) == ("incomplete", 2, 1)
    assert agent.addresses() == {("u.facts", "later")}


def test_it_never_holds_one_row_while_waiting_for_another(agent):
    agent.put("u.facts", "a", "x")
    agent.put("u.facts", "b", "x")
    configure()
    outcome = []
    eraser = threading.Thread(target=lambda: (outcome.append(erase_now("u")), connection.close()))
    with agent.transaction() as other:
        other.execute("SELECT FROM store WHERE key = 'b' FOR UPDATE")
        eraser.start()
        other.execute("SELECT pg_sleep(0.5)")
        assert other.execute("SELECT FROM store WHERE key = 'a' FOR UPDATE").rowcount == 1
    eraser.join()
    assert outcome[0]["outcome"] == "erased"


def test_it_is_all_or_nothing(agent, monkeypatch):
    agent.put("u.facts", "a", "x")
    agent.talk("t", user_id="u")
    configure()
    before = agent.tables()
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.1)
    with agent.transaction() as other, pytest.raises(Busy):
        other.execute("SELECT FROM checkpoint_writes FOR UPDATE")
        erase_now("u")
    assert agent.tables() == before


def test_every_table_with_free_text_has_an_eraser_or_a_reason_not_to():
    without_personal_data = {
        "Account",
        "SignInPolicy",
        "AuditEntry",
        "AuditHead",
        "Configuration",
        "Sweep",
        "ScanState",
        "EmbeddingCheck",
    }
    # What a run looks for is encrypted, and emptied as soon as it has looked.
    without_personal_data |= {"Run"}
    # Keyed hashes only; and the request record, which keeps the id until it expires.
    without_personal_data |= {"LedgerEntry", "Receipt", "Request"}
    # What admins set up, hashes of tokens and keys, and events that name a request by its number.
    without_personal_data |= {"Token", "IdempotencyKey", "Webhook", "Delivery", "Reminder", "AnnouncedReturn"}
    without_personal_data |= {"MailState", "RateWindow", "RefusalCount"}
    # Triggers drop a row with the last of what it counts.
    without_personal_data |= {"Total", "Source", "OldFacts"}
    with_text = {
        model.__name__
        for model in apps.get_app_config("memoryadmin").get_models()
        if any(
            isinstance(field, models.TextField | models.JSONField | models.CharField) for field in model._meta.fields
        )
    }
    assert with_text - {eraser.model.__name__ for eraser in ERASERS} == without_personal_data


def test_an_export_has_the_persons_data_exactly_and_nobody_elses(agent):
    agent.put_raw("u.facts", "k", '{"n": 0.12345678901234567890123}')
    agent.put_raw("u.facts", "odd", '"bare"')
    agent.put("u2.facts", "k", "walrus")
    agent.talk("own", "Привет", user_id="u")
    agent.talk("both", "walrus", user_id="u2")
    agent.talk("both", user_id="u")
    configure()
    copy = export.export(ADMIN, ["u"], now=timezone.now())
    document = json.loads(copy.text)
    assert [(row["namespace"], row["key"]) for row in document["memories"]] == [
        (["u", "facts"], "k"),
        (["u", "facts"], "odd"),
    ]
    assert [message["content"] for message in document["conversations"][0]["state"]["messages"]] == ["Привет", "Noted."]
    assert "0.12345678901234567890123" in copy.text
    assert ("walrus" in copy.text, copy.withheld) == (False, 1)


@pytest.mark.parametrize("snapshot_frequency", [2, 100])
def test_an_export_has_the_messages_that_no_checkpoint_holds_whole(agent, snapshot_frequency):
    graphs.say(graphs.delta(agent.saver, snapshot_frequency), "one", "two", "three", thread_id="user-u-session")
    parts = {"role": "model", "parts": [{"text": "Здравствуйте"}]}
    graphs.say(graphs.listing(agent.saver, "messages", [parts]), "hi", thread_id="u@@1")
    configure()
    copy = export.export(ADMIN, ["u"], now=timezone.now())
    _listed, delta = json.loads(copy.text)["conversations"]
    assert [message["text"] for message in delta["messages"]][-3:] == ["Re: two", "three", "Re: three"]
    assert delta["state"]["seen"] == ["one", "two", "three"]
    said = [(line["kind"], line["text"]) for line in copy.table]
    assert {("human", "one"), ("ai", "Re: three"), ("human", "hi"), ("ai", "Здравствуйте")} <= set(said)
