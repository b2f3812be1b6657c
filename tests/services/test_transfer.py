import gzip
import json

import pytest

from memoryadmin.errors import Busy, InvalidInput, NotAllowed, SetupError
from memoryadmin.models import Action, AuditEntry, Finding, Protection, Revision
from memoryadmin.services import aftercare, export_store, forget, history, vault
from memoryadmin.services.access import Actor
from memoryadmin.store import bulk_rows, database
from tests.support import queue
from tests.support.queue import CARD, DISCOUNT
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now, ref
from tests.support.transfer import exported, imported, line

ROWS = "SELECT prefix, key, value::text, created_at, updated_at, expires_at, ttl_minutes FROM store ORDER BY 1, 2"
PAST, FUTURE = "2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"


@pytest.fixture
def agent(agent):
    configure()
    return agent


def once(action):
    """As progress, it runs after the plan was made and before it is written."""
    pending = [action]
    return lambda done, total: pending and pending.pop()()


def test_a_round_trip_keeps_everything_and_an_export_changes_nothing(agent):
    agent.put("u.facts", "tea", "Tea\u2028with milk", ttl=60)
    agent.put_raw(
        "u.facts", "exact", '{"n": 0.10000000000000000000001, "m": 1.10, "big": 123456789012345678901234567890}'
    )
    agent.put_raw("u_1", "odd", '["not", "an object"]')
    agent.put("u1.facts", "k", "Jam")
    rows, before = agent.sql(ROWS), agent.tables()
    text = exported()
    assert agent.tables() == before
    assert sorted(json.loads(one)["key"] for one in exported("u").splitlines()) == ["exact", "tea"]
    assert imported(text).unchanged == 4
    assert "cut short" in imported(*text.splitlines(keepends=True)[:-1]).errors[0].cause
    agent.sql("DELETE FROM store")
    report = imported(text)
    assert (report.new, report.people, len(report.notes)) == (4, 3, 1)
    assert agent.sql(ROWS) == rows
    assert agent.get("u1.facts", "k") == {"text": "Jam"}
    logged = AuditEntry.objects.filter(action__startswith="store.").order_by("id").values_list("action", "counts")
    assert (logged[0], logged.last()) == (
        ("store.exported", {"memories": 4}),
        ("store.imported", {"new": 4, "people": 3}),
    )
    with pytest.raises(NotAllowed):
        export_store.export(Actor("olga", ("compliance", "operator")))


def test_a_file_is_whole_or_absent(agent, tmp_path, monkeypatch):
    agent.put("u.facts", "k", "Tea")
    export_store.save(ADMIN, path := tmp_path / "store.jsonl.gz")
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(InvalidInput, match="holds no memories"):
        export_store.save(ADMIN, path, "nobody")
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(bulk_rows, "stream", lambda *given: (1 / 0 for _ in [1]))
        export_store.save(ADMIN, path)
    assert list(tmp_path.iterdir()) == [path]
    assert gzip.decompress(path.read_bytes()).decode() == exported()


def test_errors_and_previews_write_nothing(agent):
    good = line("u.facts", "k", "Tea")
    report = imported(good, line("u.facts", "k", "Jam"), *["{\n"] * 200)
    assert (len(report.errors), report.more_errors, report.errors[0].line) == (100, True, 2)
    assert "Line 1 has the same" in report.errors[0].cause
    lines = [good, good, line("u.facts", "old", "x", expires_at=PAST), line("u1.facts", "k", "x")]
    preview = imported(*lines, namespace="u", dry_run=True)
    assert (preview.new, preview.skipped) == (1, {"repeated": 1, "expired": 1, "outside_namespace": 1})
    assert not imported(*lines, previewed=preview.seal).imported
    assert not agent.addresses()
    assert imported(*lines, namespace="u", previewed=preview.seal).imported


def test_conflict_policies_and_undo(agent):
    for key in "abc":
        agent.put("u.facts", key, "Tea", ttl=60)
    before = agent.row("u.facts", "a")
    lines = [line("u.facts", "a", "Jam", updated_at=PAST), line("u.facts", "b", "Figs", updated_at=FUTURE)]
    lines += [line("u.facts", "c", "Tea"), line("u.facts", "d", "Rye")]

    def texts():
        return [agent.get("u.facts", key)["text"] for key in "abcd"]

    report = imported(*lines)
    assert (report.imported, report.conflicting, report.unchanged, len(agent.addresses())) == (False, 2, 1, 3)
    assert imported(*lines, conflict="skip").skipped == {"conflict": 2}
    assert texts() == ["Tea", "Tea", "Tea", "Rye"]
    assert imported(*lines, conflict="newer").skipped == {"not_newer": 1}
    assert texts() == ["Tea", "Figs", "Tea", "Rye"]
    assert imported(*lines, conflict="overwrite").overwritten == 1
    assert (texts()[0], agent.row("u.facts", "a")["expires_at"]) == ("Jam", before["expires_at"])
    history.undo(ADMIN, Revision.objects.get(key="a", action=Action.IMPORTED).pk)
    assert agent.row("u.facts", "a") == before


def test_overwriting_does_not_inherit_an_expiry_that_has_passed(agent):
    agent.put("u.facts", "k", "Tea", ttl=60)
    agent.sql("UPDATE store SET expires_at = now() - interval '1 day'")
    assert imported(line("u.facts", "k", "Jam"), conflict="overwrite").overwritten == 1
    assert agent.sql("SELECT expires_at, ttl_minutes FROM store") == [(None, None)]


def test_embeddings_follow_the_text(agent, needs_vectors, settings):
    agent.put("u.facts", "a", "Tea")
    imported(line("u.facts", "a", "Jam"), line("u.facts", "b", "Rye"), conflict="overwrite")
    assert [agent.vectors("u.facts", key) for key in "ab"] == [{"text": agent.embedding_of(t)} for t in ("Jam", "Rye")]
    lines = [line("u.facts", "a", "Figs"), line("u.facts", "c", "Oats")]
    settings.EMBEDDINGS = "tests.support.embedders:short"
    with pytest.raises(SetupError):
        imported(*lines, conflict="overwrite")
    settings.EMBEDDINGS = ""
    assert imported(*lines, conflict="overwrite").unembedded == 2
    assert agent.vectors("u.facts", "a") == {}


def test_a_locked_row_imports_nothing_and_a_late_write_is_not_overwritten_unseen(agent, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0)
    agent.put("u.facts", "a", "Tea")
    lines, before = [line("u.facts", "new", "Rye"), line("u.facts", "a", "Jam")], agent.tables()
    with agent.transaction() as other, pytest.raises(Busy):
        other.execute("SELECT FROM store FOR UPDATE")
        imported(*lines, conflict="overwrite")
    assert agent.tables() == before
    assert not AuditEntry.objects.filter(action=Action.IMPORTED).exists()
    assert imported(lines[0], progress=once(lambda: agent.put("u.facts", "new", "Oats"))).stopped
    imported(lines[1], conflict="overwrite", progress=once(lambda: agent.put("u.facts", "a", "Figs")))
    assert "Figs" in Revision.objects.get().before["raw"]


def test_detectors_report_skip_and_redact(agent):
    def lines(person):
        listed = {"facts": [{"text": "Allergic to nuts"}, {"text": DISCOUNT}]}
        return [line(person, "card", f"My card is {CARD}"), line(person, "list", listed), line(person, CARD, "Tea")]

    report = imported(*lines("kept"))
    assert report.findings == {"secret": 2, "instruction": 1}
    assert "4111" not in repr(report.first_findings)
    assert sorted(Finding.objects.values_list("rule", flat=True)) == ["instruction", "secret", "secret"]
    assert imported(*lines("skipped"), finding="skip").skipped == {"finding": 2}
    assert agent.get("skipped", "list") == {"facts": [{"text": "Allergic to nuts"}]}
    assert imported(*lines("redacted"), finding="redact").skipped == {"finding": 1}
    assert agent.get("redacted", "card") == {"text": "My card is [redacted]"}
    assert "[redacted]" in agent.get("redacted", "list")["facts"][1]["text"]
    assert imported(*lines("redacted"), finding="redact").unchanged == 2


def test_erased_people_and_forgotten_facts_stay_gone(agent):
    agent.put("u-1.facts", "k", "quokka")
    agent.put("users", "u-1", "quokka")
    agent.put("crm.facts", "both", {"customer": {"id": ["u-1", "u-10"]}, "text": "quokka"})
    agent.put("u-10.facts", "mention", "Came with u-1 and a quokka")
    agent.put("u-10.facts", "whole", "wombat")
    agent.put("u-10.facts", "list", {"facts": [{"text": "wombat"}, {"text": "Tea"}]})
    text = exported()
    erase_now("u-1", decide="erase")
    forget.forget(ADMIN, [ref("u-10.facts", "whole"), ref("u-10.facts", "list", "facts", 0)])
    agent.sql("DELETE FROM store")
    report = imported(text)
    assert (report.skipped, report.cleaned, report.complete) == ({"erased": 4, "forgotten": 1}, 1, True)
    assert agent.get("u-10.facts", "list") == {"facts": [{"text": "Tea"}]}
    assert agent.dump_holds("quokka", "wombat") == []
    since = line("u-1.facts", "since", "Jam", created_at=FUTURE)
    assert imported(since).skipped == {"erased": 1}
    aftercare.accept_return(ADMIN, "u-1")
    assert imported(since, line("u-1.facts", "undated", "Rye")).skipped == {"erased": 1}


def test_an_erasure_is_seen_behind_a_shared_label_and_at_the_last_moment(agent):
    configure(LAYOUTS + '[people]\ndots = "-"')
    for person in ("a.b-c@x", "a-b-c@x", "v"):
        agent.put("users", person, "Tea")
    erase_now("a.b-c@x")
    lines = [line("a-b-c@x.facts", "k", "quokka"), line("users", "a.b-c@x", "quokka"), line("v.facts", "k", "quokka")]
    report = imported(*lines, line("w.facts", "k", "Jam"), progress=once(lambda: erase_now("v")))
    assert (report.skipped, report.new) == ({"erased": 3}, 1)
    assert agent.addresses() == {("users", "a-b-c@x"), ("w.facts", "k")}


def test_protected_memories_are_left_alone(agent):
    agent.put("held.facts", "k", "Tea")
    agent.put("u.facts", "k", "Tea")
    agent.put("crm.facts", "k", {"customer": {"id": "v"}})
    queue.do("pin", ref("u.facts", "k"))
    vault.protect(ADMIN, "held", Protection.Kind.HOLD, reason="Asked")
    before = agent.tables()
    lines = [line(f"{person}.facts", "k", "Jam") for person in ("held", "restricted", "u")]
    lines.append(line("crm.facts", "k", {"customer": {"id": "w"}}))
    late = once(lambda: vault.protect(ADMIN, "restricted", Protection.Kind.RESTRICTION, reason="Asked"))
    report = imported(*lines, conflict="overwrite", progress=late)
    assert report.skipped == {"on_hold": 1, "restricted": 1, "pinned": 1, "other_owner": 1}
    assert not report.complete
    assert agent.tables() == before


def test_the_old_schema(agent):
    agent.sql("DROP TABLE IF EXISTS store_vectors; ALTER TABLE store DROP expires_at, DROP ttl_minutes")
    assert "predate expiry" in imported(line("u", "k", "Tea", ttl_minutes=5)).errors[0].cause
    imported(line("u", "k", "Tea"))
    imported(line("u", "k", "Jam"), conflict="overwrite")
    agent.sql("UPDATE store SET created_at = 'infinity', updated_at = NULL")
    undated = dict.fromkeys(["created_at", "updated_at", "expires_at", "ttl_minutes"])
    assert exported() == line("u", "k", "Jam", **undated, format=1, first=True, last=True)
