from datetime import date, timedelta

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryadmin.models import CatalogEntry, Conversation, Person
from memoryadmin.services import browse, limits, owned, paging, people, person, sources, sync
from memoryadmin.services.access import Actor
from memoryadmin.store import namespaces
from tests.support.staff import ADMIN, LAYOUTS, configure


def keys(**filters):
    page = browse.memories(ADMIN, browse.Filters(**filters), now=timezone.now())
    return {row.examined.address.key for row in page.items}


def every(fetch):
    page = fetch("")
    items = list(page.items)
    while page.next_cursor:
        page = fetch(page.next_cursor)
        items += page.items
    return items


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("ОРЕХ", {"ru"}),
        ("аллергии орехов", {"ru"}),
        ("зеленого чая", {"tea"}),
        ("run allergy", {"en"}),
        ("example", {"mail"}),
        ("shellfish", {"shellfish"}),
        ("орех running", set()),
        ("'); & | ! :* \\", set()),
    ],
)
def test_text_search_knows_word_forms(agent, query, expected):
    texts = {"ru": "Аллергия на орехи", "tea": "Любит зелёный чай", "en": "Allergies; goes running"}
    for key, text in {**texts, "mail": "ann@example.com", "shellfish": "yes"}.items():
        agent.put("u.facts", key, text)
    configure()
    assert keys(q=query) == expected


def test_filters(agent):
    agent.put("u.facts", "dated", {"text": "a", "source": "chat-2020-10-04"})
    agent.put("u.notes", "soon", "b", ttl=60)
    agent.put("u.notes", "old", "c")
    agent.put("u_.facts", "list", {"facts": [{"text": "d", "source": "crm"}, {"text": "e"}]})
    agent.put("memories.x", "stray", "f")
    configure()
    agent.expire("old")
    assert keys(namespace="u") == keys(person="u") == {"dated", "soon", "old"}
    assert keys(namespace="u_") == keys(source="crm") == {"list"}
    assert keys(kind="notes") == keys(expiry="set") == {"soon", "old"}
    assert (keys(expiry="expired"), keys(expiry="soon"), keys(owner="unassigned")) == ({"old"}, {"soon"}, {"stray"})
    assert keys(missing="source") == keys(missing="date") == {"soon", "old", "list", "stray"}
    assert keys(channel="chat") == keys(age="older") == keys(dated_by="known", until=date(2020, 10, 4)) == {"dated"}
    assert keys(since=timezone.now().date() + timedelta(days=2)) == set()
    summary = sources.summary(ADMIN, now=timezone.now())
    assert [(one.name, one.memories, dict(one.by_age)["older"]) for one in summary.channels] == [
        *(("chat", 1, 1), ("crm", 1, 0), ("", 4, 0))
    ]


def test_what_the_agent_deleted_never_shows_even_before_a_sync(agent):
    agent.put("u.facts", "k", "Tea")
    configure()
    agent.store.delete(("u", "facts"), "k")
    page = browse.memories(ADMIN, browse.Filters(), now=timezone.now())
    assert (page.items, page.total) == ([], 0)


def test_paging_loses_nothing_when_dates_tie(agent):
    agent.sql("INSERT INTO store (prefix, key, value) SELECT 'u', n, '{}' FROM generate_series(1, 120) n")
    configure()
    rows = every(lambda cursor: browse.memories(ADMIN, browse.Filters(), cursor=cursor, now=timezone.now()))
    assert sorted(int(row.examined.address.key) for row in rows) == list(range(1, 121))


@settings(max_examples=40)
@given(st.sets(st.lists(st.text("a-/%_я ", min_size=1, max_size=2), min_size=1, max_size=3).map(".".join), max_size=12))
def test_the_tree_counts_every_row_once(agent, monkeypatch, prefixes):
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    agent.sql("DELETE FROM store")
    for prefix in prefixes:
        agent.put(prefix, "k", "x", index=False)

    def walk(parent):
        for branch in every(lambda cursor: browse.tree_level(ADMIN, parent, cursor=cursor)):
            yield branch.node.prefix, branch.node.count
            yield from walk(branch.node.prefix) if branch.node.has_children else ()

    nodes = {".".join(prefix.split(".")[:depth]) for prefix in prefixes for depth in (1, 2, 3)}
    assert sorted(walk("")) == sorted((node, sum(f"{p}.".startswith(f"{node}.") for p in prefixes)) for node in nodes)


def dotted(labels):
    return st.lists(st.sampled_from(labels), min_size=1, max_size=4).map(".".join)


@settings(max_examples=40)
@given(
    st.sets(dotted(["a", "a-", "%", "я{0}"]), min_size=8, max_size=20),
    st.sets(dotted(["a", "%", "я{0}", "*", "*"]).filter(lambda one: one.strip("*.")), min_size=1, max_size=2),
    st.sampled_from([0, limits.TINY]),
)
def test_a_limited_tree_counts_the_rows_inside_and_no_others(agent, monkeypatch, prefixes, allowed, tiny):
    monkeypatch.setattr(limits, "TINY", tiny)
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    agent.sql("DELETE FROM store")
    for prefix in prefixes:
        agent.put(prefix, "k", "x", index=False)
    configure()
    sync.sync()
    limit = limits.Limit.of(allowed)
    actor, inside = Actor("olga", ADMIN.roles, limit=limit), set(filter(limit.covers, prefixes))

    def walk(parent):
        for branch in every(lambda cursor: browse.tree_level(actor, parent, cursor=cursor)):
            yield branch.node.prefix, branch.node.count
            yield from walk(branch.node.prefix) if branch.node.has_children else ()

    nodes = {".".join(prefix.split(".")[:depth]) for prefix in inside for depth in range(1, 5)}
    with limits.applied(limit):
        assert sorted(walk("")) == sorted((node, sum(f"{p}.".startswith(f"{node}.") for p in inside)) for node in nodes)
    for condition in (limit.condition(), limit.by_labels()):
        assert set(CatalogEntry.objects.filter(condition).values_list("prefix", flat=True)) == inside


@pytest.mark.parametrize(("few", "expected"), [(2, ["2", "4", "5+"]), (1, ["2", "3+", "3+"])])
def test_a_level_of_many_large_branches_is_counted_less_far_and_says_so(agent, monkeypatch, few, expected):
    for name, value in {"FIRST_COUNTED": 3, "MAX_COUNTED": 5, "FEW_LARGE": few}.items():
        monkeypatch.setattr(namespaces, name, value)
    for branch, size in {"a": 2, "b": 4, "c": 6}.items():
        for number in range(size):
            agent.put(f"{branch}.{number}", "k", "x", index=False)
    nodes = [branch.node for branch in browse.tree_level(ADMIN, "").items]
    assert [f"{node.count}{'+' * node.count_capped}" for node in nodes] == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("u-1", ["u-1", "u-10"]),
        ("иванов петр", ["u-1"]),
        ("PETR@example", ["u-1"]),
        ("8 (900) 000-12-34", ["u-1"]),
        ("smith", ["u-10"]),
        ("listed@example.org", ["77"]),
        ("%", []),
    ],
)
def test_people_are_found_by_id_name_or_contact(agent, query, expected):
    agent.put(
        "u-1.profile",
        "p",
        {"name": "Пётр Иванов", "contact": {"email": "petr@example.com", "phone": "+7 900 000 12 34"}},
    )
    agent.put("u-10.profile", "name", {"value": "Jo Smith"})
    agent.talk("t", user_id=77)
    agent.sql("CREATE TABLE customers AS SELECT 77 AS id, 'Lee' AS name, 'listed@example.org' AS email")
    configure(LAYOUTS + '[people]\ndirectory = {name = "customers", name_column = "name", contact_columns = ["email"]}')
    assert [row.person for row in people.find(ADMIN, query).items] == expected


def test_sync_follows_late_commits_silent_changes_and_deletions(agent, monkeypatch):
    monkeypatch.setattr(sync, "BATCH", 2)
    for key in "abcdefg":
        agent.put("u.facts", key, "Tea")
    agent.talk("t", user_id="w")
    configure()
    agent.sql("INSERT INTO store VALUES ('v.facts', 'late', '{}', '2020-01-01', '2020-01-01')")
    agent.sql("DELETE FROM store WHERE key IN ('a', 'b', 'c', 'd', 'g')")
    agent.saver.delete_thread("t")
    sync.sync(thorough=False)
    assert set(CatalogEntry.objects.values_list("key", flat=True)) == {"e", "f", "late"}
    assert dict(Person.objects.values_list("person", "memories")) == {"u": 2, "v": 1}
    assert not Conversation.objects.exists()
    agent.sql("""UPDATE store SET value = '{"text": "Кофе"}' WHERE key = 'e'""")
    assert sync.sync() == sync.Synced(indexed=1)
    assert keys(q="кофе") == {"e"}


def test_a_row_changes_owner_when_a_twin_id_becomes_known(agent):
    def catalogued():
        sync.sync()
        return CatalogEntry.objects.values_list("person", "candidates").get()

    agent.put("a-b@x.facts", "k", "Tea")
    configure(LAYOUTS + '[people]\ndots = "-"')
    assert person.dossier(ADMIN, "a.b@x", cursors={}).memories == 1
    agent.talk("one", user_id="a.b@x")
    assert catalogued() == ("a.b@x", [])
    agent.talk("two", user_id="a-b@x")
    assert catalogued() == ("", ["a-b@x", "a.b@x"])
    assert person.dossier(ADMIN, "a.b@x", cursors={}).ambiguous == 1


def test_in_a_large_store_a_person_is_found_through_the_catalog_and_rechecked(agent, monkeypatch):
    monkeypatch.setattr(owned, "SCANNED_UP_TO", 1)
    agent.put("memories.acme.7", "by-label", "a")
    agent.put("crm.facts", "moved", {"customer": {"id": 7}})
    configure()
    agent.put("crm.facts", "moved", {"customer": {"id": 8}})
    agent.put("7.facts", "probed", "b")
    cards = person.dossier(ADMIN, "7", cursors={}).sections["facts"].items
    assert [card.examined.address.key for card in cards] == ["probed", "by-label"]
