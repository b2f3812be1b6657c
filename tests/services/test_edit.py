from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection

from memoryadmin.errors import Busy, InvalidInput, NotAllowed, SetupError
from memoryadmin.models import AuditEntry, Revision
from memoryadmin.services import add, audit, edit, history, person
from memoryadmin.services.access import Actor
from memoryadmin.services.revise import Conflict
from memoryadmin.store import database, vectors
from tests.support.staff import ADMIN, configure, ref, retype

LATER = datetime(2099, 1, 1, tzinfo=UTC)
LIST = {
    "user_id": "u",
    "facts": [{"text": text, "source": "chat"} for text in ("Likes tea", "Nut allergy", "Has a cat")],
}


@pytest.fixture(autouse=True)
def configured(agent):
    configure()


def listed(agent):
    return [fact["text"] for fact in agent.get("u.facts", "all")["facts"]]


def undo(saved, **options):
    return history.undo(ADMIN, saved.revisions[0].pk, **options)


def test_an_edit_changes_only_what_was_edited(agent):
    agent.put_raw("u.facts", "k", '{"text": "Tea", "n": 0.12345678901234567890123, "price": 1.10, "source": "chat"}')
    agent.expire()
    before = agent.row("u.facts", "k")
    [revision] = retype(ref("u.facts", "k"), "Coffee").revisions
    after = agent.row("u.facts", "k")
    assert after["raw"] == before["raw"].replace("Tea", "Coffee")
    assert [name for name in before if before[name] != after[name]] == ["value", "updated_at", "raw"]
    assert (revision.account, revision.reason, revision.source) == ("ada", "The customer told us", "chat")
    assert revision.before["raw"] == before["raw"]


def test_an_edit_that_changes_nothing_writes_nothing(agent):
    agent.put("u.facts", "k", "Tea")
    before = agent.tables()
    assert retype(ref("u.facts", "k"), "Tea").revisions == []
    assert agent.tables() == before


def test_one_fact_of_a_list_is_edited_and_deleted_alone_even_after_it_moved(agent):
    agent.put("u.facts", "all", LIST)
    cat, tea = ref("u.facts", "all", "facts", 2), ref("u.facts", "all", "facts", 0)
    agent.put("u.facts", "all", {**LIST, "facts": [{"text": "New"}, *LIST["facts"]]})
    retype(cat, "Has a dog")
    edit.delete(ADMIN, tea, reason="r")
    assert listed(agent) == ["New", "Nut allergy", "Has a dog"]


def test_the_agents_write_is_never_overwritten_unseen(agent):
    agent.put("u.facts", "k", "Tea")
    seen = ref("u.facts", "k")
    agent.put("u.facts", "k", "Cocoa")
    for attempt in (
        lambda: retype(seen, "Coffee"),
        lambda: edit.change_json(ADMIN, seen, text="{}", reason="r"),
        lambda: edit.delete(ADMIN, seen, reason="r"),
        lambda: edit.set_expiry(ADMIN, seen, expires_at=LATER, reason="r"),
        lambda: edit.confirm(ADMIN, seen),
    ):
        with pytest.raises(Conflict):
            attempt()
    assert agent.get("u.facts", "k") == {"text": "Cocoa"}


def test_a_write_during_embedding_is_noticed_and_meets_no_lock(agent, needs_vectors, monkeypatch):
    agent.put("u.facts", "k", "Tea")
    agent.sql("SET lock_timeout = '1s'")
    real = vectors.embed
    monkeypatch.setattr(vectors, "embed", lambda *given: agent.put("u.facts", "k", "Cocoa") or real(*given))
    with pytest.raises(Conflict):
        retype(ref("u.facts", "k"), "Coffee")
    assert agent.get("u.facts", "k") == {"text": "Cocoa"}


def test_a_locked_row_is_reported_not_waited_for(agent, monkeypatch):
    agent.put("u.facts", "k", "Tea")
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.1)
    with agent.transaction() as other, pytest.raises(Busy):
        other.execute("SELECT FROM store FOR UPDATE")
        retype(ref("u.facts", "k"), "Coffee")


def test_a_change_does_not_commit_without_its_audit_entry(agent):
    agent.put("u.facts", "k", "Tea")
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE memoryadmin_auditentry ADD CHECK (action <> 'memory.edited')")
    with pytest.raises(Exception, match="check constraint"):
        retype(ref("u.facts", "k"), "Coffee")
    assert agent.get("u.facts", "k") == {"text": "Tea"}


class TestEmbeddings:
    @pytest.fixture(autouse=True)
    def only_with(self, needs_vectors):
        pass

    def test_the_new_text_is_embedded_and_found(self, agent):
        agent.put("u.facts", "k", "Likes tea")
        agent.put("u.facts", "other", "Rides a bicycle")
        retype(ref("u.facts", "k"), "Plays the cello")
        assert agent.vectors("u.facts", "k") == {"text": agent.embedding_of("Plays the cello")}
        assert agent.store.search(("u",), query="Plays the cello")[0].key == "k"

    def test_without_an_embedder_the_stale_vector_goes_and_undo_brings_it_back(self, agent, settings):
        settings.EMBEDDINGS = ""
        agent.put("u.facts", "k", "Tea")
        saved = retype(ref("u.facts", "k"), "Coffee")
        assert (saved.unembedded, agent.vectors("u.facts", "k")) == (1, {})
        undo(saved)
        assert agent.vectors("u.facts", "k") == {"text": agent.embedding_of("Tea")}

    def test_without_an_embedder_other_texts_keep_their_vectors(self, agent, settings):
        settings.EMBEDDINGS = ""
        agent.put("u.facts", "all", LIST, index=["facts[*].text"])
        assert edit.delete(ADMIN, ref("u.facts", "all", "facts", 0), reason="r").unembedded == 0
        assert agent.vectors("u.facts", "all") == {
            "facts[*].text.0": agent.embedding_of("Nut allergy"),
            "facts[*].text.1": agent.embedding_of("Has a cat"),
        }

    def test_a_row_that_the_agent_did_not_index_stays_so(self, agent):
        agent.put("u.facts", "k", "Tea", index=False)
        retype(ref("u.facts", "k"), "Coffee")
        assert agent.vectors("u.facts", "k") == {}

    @pytest.mark.parametrize(
        ("embedder", "cause"),
        [
            ("nowhere:embed", "neither importable"),
            ("tests.support.embedders:short", "2 dimensions"),
            ("math:sqrt", "failed"),
        ],
    )
    def test_a_wrong_embedder_saves_nothing(self, agent, settings, embedder, cause):
        settings.EMBEDDINGS = embedder
        agent.put("u.facts", "k", "Tea")
        with pytest.raises(SetupError, match=cause):
            retype(ref("u.facts", "k"), "Coffee")
        assert agent.get("u.facts", "k") == {"text": "Tea"}


def test_a_staff_expiry_is_fixed_and_keeps_the_order_of_recall(agent):
    agent.put("u.notes", "k", "Away", ttl=60)
    before = agent.row("u.notes", "k")
    saved = edit.set_expiry(ADMIN, ref("u.notes", "k"), expires_at=LATER, reason="r")
    agent.store.get(("u", "notes"), "k")
    assert agent.row("u.notes", "k") == before | {"expires_at": LATER, "ttl_minutes": None}
    undo(saved)
    assert agent.row("u.notes", "k") == before
    with pytest.raises(InvalidInput, match="has not passed"):
        edit.set_expiry(ADMIN, ref("u.notes", "k"), expires_at=LATER - timedelta(days=36500), reason="r")


def test_confirming_touches_no_row_and_lapses_when_the_fact_changes(agent):
    def confirmed():
        [card] = person.dossier(ADMIN, "u", cursors={}).sections["facts"].items
        return [bool(line.confirmed) for line in card.lines.items]

    agent.put("u.facts", "all", LIST)
    before = agent.tables()
    saved = [edit.confirm(ADMIN, ref("u.facts", "all", "facts", index)) for index in (0, 1)]
    assert (agent.tables(), confirmed()) == (before, [True, True, False])
    undo(saved[0])
    assert confirmed() == [False, True, False]
    agent.put("u.facts", "all", {"facts": [LIST["facts"][0], "No allergy", LIST["facts"][2]]})
    assert confirmed() == [False, False, False]
    retype(ref("u.facts", "all", "facts", 1), "Corrected by staff")
    assert confirmed() == [False, True, False]


def test_undoing_a_deletion_restores_the_row_exactly(agent):
    agent.put("u.notes", "k", "Away", ttl=60)
    before = agent.row("u.notes", "k")
    saved = edit.delete(ADMIN, ref("u.notes", "k"), reason="r")
    assert agent.get("u.notes", "k") is None
    undo(saved)
    assert agent.row("u.notes", "k") == before
    with pytest.raises(InvalidInput, match="already undone"):
        undo(saved)


def test_undo_keeps_what_the_agent_added_since(agent):
    agent.put("u.facts", "all", LIST)
    saved = edit.delete(ADMIN, ref("u.facts", "all", "facts", 1), reason="r")
    value = agent.get("u.facts", "all")
    agent.put("u.facts", "all", {**value, "facts": [*value["facts"], {"text": "New"}]})
    undo(saved)
    assert listed(agent) == ["Likes tea", "Nut allergy", "Has a cat", "New"]


def test_undo_over_a_later_write_needs_that_write_to_be_seen(agent):
    agent.put("u.facts", "k", "Tea")
    saved = retype(ref("u.facts", "k"), "Coffee")
    agent.put("u.facts", "k", "Cocoa")
    with pytest.raises(Conflict):
        undo(saved)
    [revision] = undo(saved, overwrite=history.past(ADMIN, saved.revisions[0].pk, viewing=False).seen).revisions
    assert agent.get("u.facts", "k") == {"text": "Tea"}
    assert "Cocoa" in revision.before["raw"]


@pytest.mark.parametrize(("text", "cause"), [('["x"]', "JSON object"), ('{"customer": {"id": 8}}', "whose memory")])
def test_raw_edits_that_would_do_harm_are_refused(agent, text, cause):
    agent.put("crm.facts", "k", {"customer": {"id": 7}})
    with pytest.raises(InvalidInput, match=cause):
        edit.change_json(ADMIN, ref("crm.facts", "k"), text=text, reason="r")
    assert not Revision.objects.exists()


def test_undo_never_touches_another_persons_memory(agent):
    agent.put("crm.facts", "k", {"text": "Tea", "customer": {"id": 7}})
    saved = retype(ref("crm.facts", "k"), "Coffee")
    agent.put("crm.facts", "k", {"text": "Jam", "customer": {"id": 8}})
    with pytest.raises(InvalidInput, match="another person"):
        undo(saved, overwrite=ref("crm.facts", "k").fingerprint)


def test_outer_spaces_and_line_endings_stay(agent):
    agent.put("u.facts", "k", "  one\r\ntwo\r\n")
    retype(ref("u.facts", "k"), "one\r\n2")
    assert agent.get("u.facts", "k") == {"text": "  one\r\n2\r\n"}


def test_services_check_the_role_themselves(agent):
    agent.put("u.facts", "k", "Tea")
    with pytest.raises(NotAllowed):
        edit.delete(Actor("aud", ("auditor",)), ref("u.facts", "k"), reason="r")


def test_the_chained_entry_holds_no_content_key_or_id(agent):
    agent.put("ursula.facts", "allergy", "Nuts")
    retype(ref("ursula.facts", "allergy"), "Peanuts", reason="She phoned")
    entry = AuditEntry.objects.filter(action="memory.edited").values().get()
    assert entry["person_hash"] == audit.person_hash("ursula")
    assert not [word for word in ("ursula", "allergy", "uts", "phoned") if word in str(entry)]


class TestAdding:
    def added(self, agent, who, *, expires_at=None):
        before = agent.addresses()
        target = add.targets(ADMIN, who, expiring=bool(expires_at))[0]
        add.add(ADMIN, who, target_id=target.id, text="Likes jam", expires_at=expires_at, reason="r")
        return [agent.row(*address) for address in agent.addresses() - before]

    def test_a_fact_takes_the_agents_place_and_shape(self, agent):
        agent.put("memories.acme.u", "k", {"kind": "Memory", "content": {"content": "Tea"}})
        [row] = self.added(agent, "u")
        assert row["prefix"] == "memories.acme.u"
        assert agent.get(row["prefix"], row["key"]) == {"kind": "Memory", "content": {"content": "Likes jam"}}

    def test_a_fact_joins_the_list_when_the_agent_keeps_one(self, agent):
        agent.put("u.facts", "all", LIST)
        assert self.added(agent, "u") == []
        assert agent.get("u.facts", "all")["facts"][-1] == {"text": "Likes jam", "source": "staff"}

    def test_a_lasting_fact_does_not_join_a_list_that_expires(self, agent):
        agent.put("u.facts", "all", LIST, ttl=60)
        assert [row["expires_at"] for row in self.added(agent, "u")] == [None]

    def test_a_person_field_is_filled_in_with_the_agents_type(self, agent):
        agent.put("crm.facts", "k", {"text": "Tea", "customer": {"id": 7}})
        assert self.added(agent, "7")[0]["value"] == {"text": "Likes jam", "customer": {"id": 7}}

    def test_a_note_goes_where_other_peoples_notes_are_with_a_fixed_date(self, agent):
        agent.put("u.facts", "k", "Tea")
        for other in "vw":
            agent.put(f"{other}.notes", "k", {"note": "Private", "about": other})
        configure()
        [row] = self.added(agent, "u", expires_at=LATER)
        assert (row["prefix"], row["value"]) == ("u.notes", {"note": "Likes jam", "about": ""})
        assert (row["expires_at"], row["ttl_minutes"]) == (LATER, None)

    def test_it_is_embedded(self, agent, needs_vectors):
        agent.put("u.facts", "k", "Tea")
        [row] = self.added(agent, "u")
        assert agent.vectors("u.facts", row["key"]) == {"text": agent.embedding_of("Likes jam")}
