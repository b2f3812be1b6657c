"""Each way to page a long list must agree with the plain query."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from memoryadmin.models import CatalogEntry
from memoryadmin.services import (
    browse,
    capture,
    limits,
    listing,
    owned,
    paging,
    people,
    run_targets,
    timeline,
)
from memoryadmin.services.attachment import attach
from memoryadmin.store import database
from tests.support.crowd import CROWD
from tests.support.pages import every_page
from tests.support.staff import ADMIN, configure


def test_walking_crossing_and_sorting_give_the_same_lists_as_the_plain_query(agent, monkeypatch):
    agent.sql(CROWD, 70, 500)
    agent.put("p1.profile", "me", {"name": "Фёдор Орлов", "phone": "+7 900 000-12-34"})
    agent.put("p2.facts", "both", {"facts": [{"text": "Jam", "source": one} for one in ("call", "chat")]})
    configure()
    agent.sql("DELETE FROM store WHERE substr(key, 2) ~ '^1[0-9][0-9]$'")
    wanted = [{}, {"q": "tea"}, {"q": "quince"}, {"source": "import"}, {"person": "p3"}, {"kind": "notes"}]
    wanted += [{"namespace": "p1"}, {"q": "tea", "expiry": "never", "source": "import"}]
    wanted += [{"source": "chat"}, {"expiry": "expired"}, {"expiry": "soon"}, {"q": "quince", "channel": "chat"}]
    wanted += [{"kind": "facts", "channel": "chat"}, {"kind": "profile", "channel": "chat"}]
    wanted += [{"kind": "facts", "channel": "import", "person": "p3"}]
    wanted += [{"age": "week"}, {"dated_by": "created", "until": timezone.localdate() - timedelta(days=70)}]
    agent.sql("UPDATE store SET expires_at = now() + (length(key) - 3.5) * interval '1 day' WHERE key ~ '^k[4-9].'")

    def lists():
        def memories(filters):
            return lambda cursor: browse.memories(ADMIN, filters, cursor=cursor, now=timezone.now(), estimating=True)

        found = [[one.examined.key for one in every_page(memories(browse.Filters(**one)))] for one in wanted]
        for query in ("", "p", "p1", "орлов фед", "8 900 000 12 34", "nobody"):
            found.append([one.person for one in every_page(lambda at: people.find(ADMIN, query, cursor=at))])  # noqa: B023
        return found

    plain = lists()
    assert list(map(len, plain)) == [
        402,
        396,
        4,
        200,
        7,
        0,
        8,
        98,
        201,
        60,
        101,
        2,
        201,
        0,
        3,
        22,
        291,
        70,
        70,
        11,
        1,
        1,
        0,
    ]
    monkeypatch.setattr(listing, "SMALL", 0)
    monkeypatch.setattr(listing, "LOOKED_UP", 60)
    assert lists() == plain
    tea = browse.Filters(q="tea")
    assert isinstance(browse.memories(ADMIN, tea, now=timezone.now(), estimating=True).total, paging.Estimate)
    assert browse.memories(ADMIN, tea, now=timezone.now()).total == 396

    real, crossed = listing._crossed, []
    monkeypatch.setattr(listing, "_crossed", lambda *arguments: crossed.append(real(*arguments)) or crossed[-1])
    monkeypatch.setattr(listing, "ROWS_A_SPAN", 0)
    assert lists() == plain and any(crossed) and not all(crossed)

    monkeypatch.setattr(listing, "ROWS_A_SPAN", 1000)
    monkeypatch.setattr(listing, "SAMPLED", 0.001)
    assert browse.memories(ADMIN, tea, now=timezone.now(), estimating=True).total == 495
    monkeypatch.setattr(listing, "FINER", 1_000_000)
    assert browse.memories(ADMIN, tea, now=timezone.now(), estimating=True).total == paging.Estimate.of(495)


def test_nobodys_memories_are_paged_straight_from_their_index(agent, monkeypatch):
    agent.sql(CROWD, 7, 900)
    agent.sql("UPDATE store SET prefix = 'some.where.else.entirely' WHERE key ~ '7$'")
    configure("[[layouts]]\nnamespace = '{person}.facts'")
    agent.sql("DELETE FROM store WHERE key = 'k17'")
    agent.sql("ANALYZE")
    monkeypatch.setattr(listing, "SMALL", 0)
    nobodys, now = browse.Filters(owner="unassigned"), timezone.now()

    with CaptureQueriesContext(connection) as queries:
        listed = every_page(lambda at: browse.memories(ADMIN, nobodys, cursor=at, now=now, estimating=True))
    newest = agent.sql("SELECT key FROM store WHERE key ~ '7$' ORDER BY updated_at DESC")
    assert len(listed) == 89 and [(one.examined.key,) for one in listed] == newest
    asked = [one["sql"].replace("%", "%%") for one in queries if "FROM memoryadmin_catalogentry" in one["sql"]]
    with database.without_table_scans(enable_bitmapscan="off"):
        plans = [str(database.rows(f"EXPLAIN {sql}")) for sql in asked]
    assert len(plans) == 2 and all("catalog_not_owned_newest" in plan and "Sort" not in plan for plan in plans)


def test_a_walk_goes_on_while_it_is_filling_the_page(agent):
    agent.sql(CROWD, 3, 400)
    configure()
    rows = CatalogEntry.objects.filter(person="p1")
    wanted = listing.Wanted(rows, "updated_at", 400)
    assert every_page(lambda cursor: listing._walked(wanted, cursor, 60)) == list(rows.order_by("-updated_at", "-id"))
    assert listing._walked(wanted, "", 30) is None


@pytest.mark.parametrize("scanned_up_to", [0, 20_000])
def test_crowded_namespaces_give_the_same_pages_as_reading_every_row(agent, monkeypatch, scanned_up_to):
    monkeypatch.setattr(owned, "SCANNED_UP_TO", scanned_up_to)
    monkeypatch.setattr(owned, "CROWDED", 5)
    agent.sql(CROWD, 8, 120)
    agent.sql("UPDATE store SET prefix = 'p1.notes' WHERE prefix = 'p2.facts'")
    agent.sql("UPDATE store SET prefix = 'memories.likes.p1' WHERE prefix = 'p3.facts'")
    agent.sql("""UPDATE store SET prefix = 'crm.facts', value = '{"customer": {"id": "p1"}}' WHERE prefix ~ '^p4'""")
    agent.put("p1.few", "k", "Tea")
    configure()
    agent.put("p1.facts", "unsynced", "Coffee")
    agent.sql("DELETE FROM store WHERE key = 'k9'")
    agent.sql("UPDATE store SET updated_at = NULL WHERE key = 'k1'")

    def pages(kind):
        return every_page(lambda cursor: owned.pages_of(attach(), "p1", {kind: cursor}, 4)[0][kind])

    plain, _ambiguous = owned.addresses_of(attach(), "p1")
    assert {kind: len(addresses) for kind, addresses in plain.items()} == {"facts": 46, "notes": 15}
    assert {kind: pages(kind) for kind in plain} == plain
    past_the_end, _ambiguous = owned.pages_of(attach(), "p1", {"notes": "400"}, 4)
    assert (past_the_end["facts"].total, past_the_end["notes"].items) == (46, plain["notes"][12:])
    with limits.applied(limits.Limit.of(["memories"])):
        assert pages("facts") == [one for one in plain["facts"] if one.prefix == "memories.likes.p1"]


@pytest.mark.parametrize("crowded", [5, 1000])
def test_a_persons_past_is_paged_in_order_whether_or_not_a_namespace_is_crowded(agent, monkeypatch, crowded):
    monkeypatch.setattr(owned, "CROWDED", crowded)
    agent.sql(CROWD, 1, 130)
    agent.put("p0.notes", 'я "1"', "Tea")
    agent.put("p0.profile", "me", {"name": "Ann"})
    configure()
    capture.switch_on(ADMIN)
    then = database.now()
    agent.sql("UPDATE store SET created_at = now() WHERE key ~ '^k.*[13579]$'")
    agent.sql("UPDATE store SET created_at = NULL WHERE key = 'k6'")
    agent.put("p0.facts", "k2", "Changed")
    agent.store.delete(("p0", "facts"), "k4")

    def versions(part):
        return every_page(lambda cursor: getattr(timeline.as_of(ADMIN, "p0", then, cursors={part: cursor}), part))

    changed, same = versions("changed"), versions("same")
    assert [one.address.key for one in changed] == sorted(f"k{n}" for n in (2, 4, *range(1, 131, 2)))
    assert [one.address.key for one in same] == ["me", *sorted(f"k{n}" for n in range(6, 131, 2)), 'я "1"']
    assert all(one.differs for one in changed) and not any(one.differs or one.unknown for one in same)


def test_a_list_by_expiry_keeps_its_order_though_the_agent_has_written_since_the_sync(agent, monkeypatch):
    agent.sql(CROWD, 7, 900)
    agent.sql("UPDATE store SET expires_at = now() + interval '1 day' WHERE key ~ '[02468]$'")
    configure()
    agent.sql("UPDATE store SET updated_at = now() WHERE key ~ '^k[3-7].0$'")

    def keys():
        soon, now = browse.Filters(expiry="soon"), timezone.now()
        listed = every_page(lambda at: browse.memories(ADMIN, soon, cursor=at, now=now, estimating=True))
        return [one.examined.key for one in listed]

    plain, real, found = keys(), listing._among_the_newest, []
    monkeypatch.setattr(listing, "SMALL", 0)
    monkeypatch.setattr(listing, "ROWS_A_PROBE", 100)
    monkeypatch.setattr(listing, "_among_the_newest", lambda *arguments: found.append(real(*arguments)) or found[-1])
    assert len(plain) == 450 and keys() == plain
    assert [bool(page) for page in found] == [True] * 8 + [False]


def test_a_search_crosses_days_and_does_not_show_a_guess_as_its_length(agent, monkeypatch):
    agent.sql(CROWD, 7, 900)
    agent.sql("""UPDATE store SET value = '{"text": "Plum jam"}' WHERE key ~ '[05]$'""")
    configure()
    agent.sql("ANALYZE")

    def pages(cursor, **options):
        return browse.memories(ADMIN, browse.Filters(q="plum"), cursor=cursor, now=timezone.now(), **options)

    plain, real, spans = [one.examined.key for one in every_page(pages)], listing._span, []
    monkeypatch.setattr(listing, "_span", lambda *arguments: spans.append(real(*arguments)) or spans[-1])
    wanted = {"SMALL": 0, "SAMPLED": 899, "TELLING": 500, "SORTED_QUICKLY": 0, "ROWS_A_SPAN": 0, "LONG_SPAN": 0}
    for name, value in (wanted | {"PAGES_A_SPAN": 1.2}).items():
        monkeypatch.setattr(listing, name, value)
    assert [one.examined.key for one in every_page(lambda at: pages(at, estimating=True))] == plain
    assert len(plain) == 180 and "::date" in spans[0].sql and "<=" not in spans[0].sql and spans[-1] is None
    monkeypatch.setattr(listing, "LONG_SPAN", 900)
    short = len(spans)
    assert [one.examined.key for one in every_page(lambda at: pages(at, estimating=True))] == plain
    assert "::date" in spans[short].sql and "<=" in spans[short].sql
    shown, counted = pages("", estimating=True), pages("")
    assert shown.capped and 50 <= shown.total < 70
    assert (counted.total, counted.capped) == (180, False)
    with database.without_table_scans():
        plan = CatalogEntry.objects.filter(spans[0]).explain()
    assert "catalog_terms" in plan and "Index Cond" in plan


@pytest.mark.parametrize("filters", [{"q": "tea"}, {"expiry": "never"}, {"kind": "facts"}])
def test_an_exact_count_stops_at_its_cap_and_below_it_leaves_out_what_is_gone(agent, monkeypatch, filters):
    agent.sql(CROWD, 7, 900)
    configure()
    agent.sql("DELETE FROM store WHERE key ~ '^k[5-9]..$'")
    live = 494 if "q" in filters else 499
    monkeypatch.setattr(listing, "SMALL", 0)
    monkeypatch.setattr(browse, "_quick_count", lambda *arguments: None)
    for cap in (2, 100, 600):
        monkeypatch.setattr(paging, "MAX_COUNTED", cap)
        page = browse.memories(ADMIN, browse.Filters(**filters), now=timezone.now())
        assert (page.total, page.capped) == (min(live, cap), live > cap)


@pytest.mark.parametrize("wanted", [{"source": "chat"}, {"channel": "chat"}, {"source": "chat", "channel": "chat"}])
def test_a_retraction_finds_the_same_facts_by_walking_as_by_an_index(agent, monkeypatch, wanted):
    agent.sql(CROWD, 7, 400)
    configure()
    for batch in (40, 500):
        monkeypatch.setattr(run_targets, "BATCH", batch)
        batches = run_targets.of_retraction(attach(), run_targets.Retraction(**wanted))
        assert sorted(item.key for items in batches for item in items) == sorted(f"k{n}" for n in range(1, 301))
