"""What is done to one fact, as the agent then finds it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Finding, Mark, Protection, Quarantined, Revision
from memoryadmin.rules.review import Act
from memoryadmin.services import actions, export, forget, history, marks, person, quarantine, triage, vault
from memoryadmin.services.attachment import attach
from memoryadmin.services.protections import Protected
from memoryadmin.services.revise import Conflict
from tests.support.queue import DISCOUNT, answer, backdate, do, finding, found
from tests.support.staff import ADMIN, configure, erase_now, ref, retype

TOMORROW = timezone.now() + timedelta(days=1)


def restore(**options):
    return quarantine.restore(ADMIN, Quarantined.objects.latest("id").pk, **options)


def content(agent):
    """Without the vectors' own dates."""
    rows = agent.sql("SELECT prefix, key FROM store")
    has_vectors = agent.sql("SELECT to_regclass('store_vectors')")[0][0]
    return agent.tables()["store"], {row: agent.vectors(*row) for row in rows} if has_vectors else None


@pytest.mark.parametrize(
    ("prefix", "raw", "path", "left"),
    [
        ("u.facts", '{"text": "quokka", "n": 0.12345678901234567890}', (), None),
        (
            "u.facts",
            '{"facts": ["nuts", "quokka", "tea"], "n": 1.10}',
            ("facts", 1),
            {"facts": ["nuts", "tea"], "n": 1.1},
        ),
        ("u.facts", '{"facts": ["quokka", "quokka"]}', ("facts", 1), {"facts": ["quokka"]}),
        ("u.profile", '{"name": "Ann", "home": {"pet": "quokka"}}', ("home", "pet"), {"name": "Ann"}),
    ],
)
@pytest.mark.parametrize("way", ["restore", "undo"])
def test_quarantine_hides_one_fact_and_gives_back_the_very_row(agent, prefix, raw, path, left, way):
    agent.put(prefix, "k", "quokka", ttl=90)
    agent.sql("UPDATE store SET value = %s", raw)
    backdate(agent, 3)
    configure()
    before, row = agent.tables()["store"], agent.row(prefix, "k")
    [revision] = do("quarantine", ref(prefix, "k", *path)).revisions
    assert agent.get(prefix, "k") == left
    assert left is None or agent.row(prefix, "k")["updated_at"] == row["updated_at"]
    restore() if way == "restore" else history.undo(ADMIN, revision.pk)
    assert agent.tables()["store"] == before
    assert not Quarantined.objects.exists()
    assert Revision.objects.get(pk=revision.pk).undone


def test_quarantine_keeps_the_vectors_with_no_embedder(agent, needs_vectors, settings):
    settings.EMBEDDINGS = ""
    agent.put("u.facts", "k", DISCOUNT)
    configure()
    before = content(agent)
    answer("instruction", "quarantine")
    assert agent.store.search(("u",), query="discount") == []
    restore()
    assert content(agent) == before


def test_a_restore_fits_in_with_what_the_agent_did_meanwhile(agent):
    agent.put("u.facts", "k", {"facts": ["a", "b", "c"], "owner": "bot"})
    configure()
    do("quarantine", ref("u.facts", "k", "facts", 1))
    agent.put("u.facts", "k", {"facts": ["a", "d"]})
    restore()
    assert agent.get("u.facts", "k") == {"facts": ["a", "b", "d"]}
    do("quarantine", ref("u.facts", "k", "facts", 1))
    agent.put("u.facts", "k", {"facts": ["b"]})
    restore()
    assert agent.get("u.facts", "k") == {"facts": ["b"]}
    agent.put("u.facts", "k", {"facts": ["a", "b"]})
    do("quarantine", ref("u.facts", "k", "facts", 1))
    agent.store.delete(("u", "facts"), "k")
    restore()
    assert agent.get("u.facts", "k") == {"facts": ["b"]}


def test_a_restore_never_overwrites_unseen(agent):
    agent.put("u.profile", "p", {"name": "Ann", "city": "Tver"})
    configure()
    do("quarantine", ref("u.profile", "p", "city"))
    agent.put("u.profile", "p", {"name": "Anna", "city": "Omsk"})
    seen = quarantine.seen(attach().read_one(ref("u.profile", "p").address))
    agent.put("u.profile", "p", {"name": "Anna", "city": "Perm"})
    with pytest.raises(quarantine.Taken):
        restore(overwrite=seen)
    restore(overwrite=quarantine.seen(attach().read_one(ref("u.profile", "p").address)))
    assert agent.get("u.profile", "p") == {"name": "Anna", "city": "Tver"}


def test_purging_leaves_no_copy_and_forgetting_a_neighbour_spares_the_quarantine(agent):
    agent.put("u.facts", "k", {"facts": ["quokka", "walrus", "tea"]})
    configure()
    do("quarantine", ref("u.facts", "k", "facts", 0))
    forget.forget(ADMIN, [ref("u.facts", "k", "facts", 0)])
    assert agent.dump_holds("quokka", "walrus") == ["quokka"]
    restore()
    do("quarantine", ref("u.facts", "k", "facts", 0))
    quarantine.purge(ADMIN, Quarantined.objects.get().pk)
    assert agent.dump_holds("quokka") == []


def test_export_and_erasure_reach_everything_of_the_queue(agent):
    agent.put("ursula.facts", "quokka1", "quokka " + DISCOUNT)
    agent.put("ursula.facts", "quokka2", {"text": "quokka two", "source": "quokka source", "confidence": 0.1})
    agent.put("ursula.profile", "p", {"email": "quokka@example.com"})
    agent.put("v.facts", "k", "Shares a flat with quokka@example.com")
    agent.put("v.facts", "flagged", "Likes tea")
    configure()
    answer("instruction", "quarantine")
    answer("foreign_person", "quarantine")
    triage.flag(ADMIN, ref("ursula.facts", "quokka2"), note="quokka note")
    triage.flag(ADMIN, ref("v.facts", "flagged"), note="That was ursula")
    do("ask", ref("ursula.facts", "quokka2"))
    do("quarantine", ref("ursula.profile", "p"))
    copy = export.export(ADMIN, ["ursula"], now=timezone.now()).document
    assert [one["key"] for one in copy["memories"] if one.get("set_aside") == "quarantine"] == ["quokka1", "p"]
    receipt = erase_now("ursula", decide="erase")
    assert (receipt["outcome"], receipt["deleted"]["quarantine"], receipt["deleted"]["findings"]) == ("erased", 2, 2)
    assert agent.dump_holds("quokka", "ursula", but_requests=True) == []
    assert agent.addresses() == {("v.facts", "flagged")}


def test_superseding_keeps_the_old_fact_and_its_source_in_the_history(agent):
    agent.put("u.facts", "a", {"text": "Lives in Samara", "source": "chat-1"})
    agent.put("u.facts", "b", {"text": "Has moved to Kazan", "source": "call-2"})
    configure()
    [revision] = answer("contradiction", "supersede").revisions
    assert agent.addresses() == {("u.facts", "b")}
    assert (revision.summary, revision.source) == ("Lives in Samara → Has moved to Kazan", "chat-1")
    assert not Finding.objects.exists()


@pytest.mark.parametrize("act", [Act.MERGE, Act.SUPERSEDE])
def test_a_pair_is_not_settled_when_the_fact_to_stay_has_gone(agent, act):
    agent.put("u.facts", "a", "Likes tea")
    agent.put("u.facts", "b", "Likes tea")
    configure()
    order = actions.answering(finding("duplicate"), act)
    agent.store.delete(("u", "facts"), "a")
    with pytest.raises(Conflict):
        actions.perform(ADMIN, order)
    assert agent.addresses() == {("u.facts", "b")}


def test_a_merged_fact_is_as_fresh_lasting_and_pinned_as_either(agent):
    agent.put("u.notes", "a", "Likes green tea", ttl=60)
    agent.put("u.facts", "b", "Likes green tea")
    backdate(agent, 300, "a")
    configure()
    do("pin", ref("u.facts", "b"))
    answer("duplicate", "merge")
    assert agent.addresses() == {("u.notes", "a")}
    assert agent.row("u.notes", "a")["expires_at"] is None
    [line] = person.detail(ADMIN, ref("u.notes", "a").address, cursors={}).card.lines.items
    assert "pin" in line.marks
    assert timezone.now() - line.confirmed < timedelta(days=1)


def test_merging_within_a_list_with_new_words(agent):
    agent.put("u.facts", "k", {"facts": ["Likes tea", "Has a cat", "likes tea."]})
    configure()
    do("merge", ref("u.facts", "k", "facts", 0), other=ref("u.facts", "k", "facts", 2), text="Likes black tea")
    assert agent.get("u.facts", "k") == {"facts": ["Has a cat", "Likes black tea"]}


def test_an_expiry_takes_one_fact_out_of_a_list_and_a_whole_row_by_the_stores_own_means(agent):
    agent.put("u.facts", "list", {"facts": ["Is allergic to nuts", "Has a headache today"]})
    agent.put("u.facts", "row", "Is stuck in traffic right now")
    configure()
    for seen in (ref("u.facts", "list", "facts", 1), ref("u.facts", "row")):
        do("expire", seen, expires_at=TOMORROW)
    assert found() == []
    assert [agent.row("u.facts", key)["expires_at"] for key in ("list", "row")] == [None, TOMORROW]
    assert actions.remove_expired_facts() == 0
    retype(ref("u.facts", "list", "facts", 1), "Has a bad headache today")
    Mark.objects.update(until=timezone.now())
    assert actions.remove_expired_facts() == 1
    assert agent.get("u.facts", "list") == {"facts": ["Is allergic to nuts"]}
    assert not Mark.objects.exists()


def test_a_question_for_the_customer_waits_on_their_page_until_answered(agent):
    agent.put("u.facts", "k", {"text": "Is a student", "confidence": "low"})
    configure()
    before = agent.tables()
    answer("low_confidence", "ask")
    assert found() == []
    assert [line.fact.text for line in person.dossier(ADMIN, "u", cursors={}).to_ask] == ["Is a student"]
    marks.remove(ADMIN, Mark.objects.get().pk)
    answer("low_confidence", "ask")
    do("confirm", ref("u.facts", "k"))
    assert (found(), person.dossier(ADMIN, "u", cursors={}).to_ask) == ([], [])
    assert agent.tables() == before


def test_another_persons_contact_is_redacted_and_can_be_put_back(agent):
    agent.put("bob.profile", "p", {"email": "bob@example.com"})
    agent.put("ann.facts", "k", {"facts": ["Tea", {"text": "Referred by bob@example.com in May"}]})
    configure()
    [revision] = answer("foreign_person", "redact").revisions
    assert agent.get("ann.facts", "k") == {"facts": ["Tea", {"text": "Referred by [redacted] in May"}]}
    history.undo(ADMIN, revision.pk)
    assert found() == [("foreign_person", "k", "facts", 1)]


def test_a_hold_stops_every_action_but_a_flag(agent):
    agent.put("u.facts", "k", "Likes tea")
    agent.put("u.facts", "q", "Has a cat")
    configure()
    do("quarantine", ref("u.facts", "q"))
    vault.protect(ADMIN, "u", Protection.Kind.HOLD, reason="Court")
    for act in ("quarantine", "delete", "pin"):
        with pytest.raises(Protected):
            do(act, ref("u.facts", "k"))
    with pytest.raises(Protected):
        quarantine.purge(ADMIN, Quarantined.objects.get().pk)
    with pytest.raises(InvalidInput):
        triage.flag(ADMIN, ref("u.facts", "k"), note=" ")
    triage.flag(ADMIN, ref("u.facts", "k"), note="Wrong")
    assert found() == [("stale", "k")]


@pytest.mark.parametrize("act", ["confirm", "pin", "delete", "quarantine"])
def test_undo_brings_back_a_flag_and_a_question(agent, act):
    agent.put("u.facts", "k", "Likes tea")
    configure()
    do("ask", ref("u.facts", "k"))
    triage.flag(ADMIN, ref("u.facts", "k"), note="Wrong")
    history.undo(ADMIN, do(act, ref("u.facts", "k")).revisions[0].pk)
    assert (Finding.objects.get().note, Mark.objects.get().kind) == ("Wrong", "ask")


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_list_gets_its_order_back_however_it_is_restored(agent, order):
    agent.put("u.facts", "k", {"facts": ["a", "b", "c"]})
    configure()
    for _ in range(2):
        do("quarantine", ref("u.facts", "k", "facts", 0))
    do("quarantine", ref("u.facts", "k"))
    items = list(Quarantined.objects.order_by("id"))
    for index in (2, *order):
        quarantine.restore(ADMIN, items[index].pk)
    assert agent.get("u.facts", "k") == {"facts": ["a", "b", "c"]}


def test_a_whole_list_is_restored_around_an_item_that_came_back_first(agent):
    agent.put("u.facts", "k", {"facts": ["a", "b"]})
    configure()
    do("quarantine", ref("u.facts", "k", "facts", 0))
    do("quarantine", ref("u.facts", "k"))
    for item in Quarantined.objects.order_by("id"):
        quarantine.restore(ADMIN, item.pk)
    assert agent.get("u.facts", "k") == {"facts": ["a", "b"]}


def test_purging_an_item_leaves_the_undo_of_its_neighbour(agent):
    agent.put("u.facts", "k", {"facts": ["quokka", "tea", "nuts"]})
    configure()
    [deleted] = do("delete", ref("u.facts", "k", "facts", 1)).revisions
    do("quarantine", ref("u.facts", "k", "facts", 0))
    quarantine.purge(ADMIN, Quarantined.objects.get().pk)
    history.undo(ADMIN, deleted.pk)
    assert (agent.get("u.facts", "k"), agent.dump_holds("quokka")) == ({"facts": ["tea", "nuts"]}, [])


def test_a_merge_does_not_trade_a_lasting_fact_for_an_expiring_item(agent):
    agent.put("u.facts", "list", {"facts": ["Has a cat", "Likes tea"]})
    agent.put("u.facts", "row", "Has a cat")
    configure()
    do("expire", ref("u.facts", "list", "facts", 0), expires_at=TOMORROW)
    with pytest.raises(InvalidInput, match="expires sooner"):
        answer("duplicate", "merge")
