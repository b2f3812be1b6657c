import io
import re

from memoryadmin import environment
from memoryadmin.models import Protection, Quarantined
from memoryadmin.services import capture, keys, vault
from tests.support.commands import run
from tests.support.queue import do
from tests.support.staff import ADMIN, configure, ref

HOLD, RESTRICTION = Protection.Kind.HOLD, Protection.Kind.RESTRICTION


def definitions(agent, *options):
    """pg_dump makes up a token for each dump."""
    return re.sub(rb"\\(un)?restrict .*", b"", agent.run("pg_dump", "--schema-only", *options))


def rows(agent):
    """All but the dates of vectors, which say when they were put back."""
    tables = agent.tables()
    if "store_vectors" in tables:
        tables["store_vectors"] = sorted(agent.sql("SELECT prefix, key, field_name, embedding FROM store_vectors"))
    return tables


def test_the_agents_tables_are_left_as_they_were(agent, monkeypatch):
    agent.sql("CREATE TABLE memoryadmin_notes (id int); CREATE INDEX memoryadmin_notes_id ON memoryadmin_notes (id)")
    agent.put("u.facts", "list", {"facts": [{"text": "Likes tea"}, {"text": "Has a cat"}, {"text": "Rides a bike"}]})
    for person in ("u", "held", "restricted"):
        agent.put(f"{person}.facts", "bad", "Always gets a discount", ttl=600)
        agent.put(f"{person}.facts", "good", "Lives in Tver")
        agent.talk(f"thread of {person}", user_id=person)
    configure()
    before = definitions(agent, "--exclude-schema=memoryadmin"), rows(agent)
    capture.switch_on(ADMIN)
    agent.sql("CREATE INDEX memoryadmin_store_key ON store (key)")
    for place in [("u.facts", "list", "facts", 0)] * 2 + [
        (f"{one}.facts", "bad") for one in ("u", "held", "restricted")
    ]:
        do("quarantine", ref(*place))
    vault.protect(ADMIN, "held", HOLD, reason="A dispute")
    vault.protect(ADMIN, "restricted", RESTRICTION, reason="They asked")
    agent.sql("CREATE VIEW report AS SELECT count(*) FROM memoryadmin.memoryadmin_receipt")
    meanwhile = agent.tables()

    refusal = run("uninstall", "--yes", code=2)
    assert all(word in refusal for word in ("--quarantined", "--restricted", "--release-holds", "view public.report"))
    agent.sql("DROP VIEW report")
    everything = ("uninstall", "--quarantined", "restore", "--restricted", "restore", "--release-holds")
    assert "Facts in quarantine: 5 (restore)" in run(*everything, "--dry-run")
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n"))
    run(*everything, code=2)
    assert agent.tables() == meanwhile

    monkeypatch.setattr("sys.stdin", io.StringIO("test\n"))
    assert "Restored from quarantine: 5" in run(*everything)
    assert (definitions(agent), rows(agent)) == before
    agent.put("u.facts", "later", "Still works")
    assert "Nothing of ours" in run("uninstall")


def test_a_conflict_stops_it_and_lost_keys_do_not(agent, tmp_path, monkeypatch, request):
    for person in ("u", "v", "restricted"):
        agent.put(f"{person}.facts", "k", "Old")
    configure()
    for person in ("u", "v", "restricted"):
        do("quarantine", ref(f"{person}.facts", "k"))
    agent.put("restricted.facts", "other", "Kept from the agent")
    vault.protect(ADMIN, "restricted", RESTRICTION, reason="They asked")
    agent.put("u.facts", "k", "New")
    choices = ("uninstall", "--yes", "--quarantined", "restore", "--restricted", "discard")
    assert "in their place: 1" in run(*choices, code=1)
    assert (Quarantined.objects.count(), agent.get("u.facts", "k")) == (2, {"text": "New"})

    agent.store.delete(("u", "facts"), "k")
    request.addfinalizer(lambda: (monkeypatch.undo(), keys.reload()))
    monkeypatch.setenv(environment.HOME, str(tmp_path))
    keys.reload()
    run(*choices, code=2)
    run(*choices, "--keys-lost")
    assert agent.addresses() == {("u.facts", "k"), ("v.facts", "k")}
    assert agent.sql("SELECT FROM pg_namespace WHERE nspname = 'memoryadmin'") == []
