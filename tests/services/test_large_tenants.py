"""A limit that holds much of a store takes other plans, and estimates. Each must agree with the plain way."""

from functools import partial
from itertools import product

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryadmin.models import CatalogEntry, Finding, Person, samples
from memoryadmin.services import (
    browse,
    census,
    conversation_list,
    limits,
    listing,
    overview,
    paging,
    people,
    review,
    scan,
    sources,
    sync,
)
from memoryadmin.services.access import Actor
from memoryadmin.store import database
from tests.support.crowd import CROWD
from tests.support.pages import every_page
from tests.support.plans import rows_read
from tests.support.queue import CARD
from tests.support.staff import configure

TENANTS = """
    INSERT INTO store (prefix, key, value)
    SELECT CASE WHEN n %% 3 = 0 THEN 'other' ELSE 'acme' END || '.p' || n, 'profile',
           jsonb_build_object('name', 'Anna ' || n, 'note', CASE WHEN n %% 10 = 1 THEN %s ELSE 'Tea' END)
    FROM generate_series(1, 300) n
"""


@pytest.fixture
def tenants(agent):
    agent.sql(TENANTS, CARD)
    agent.put("other.p1", "profile", {"name": "Berta Elsewhere"})
    agent.talk("theirs", user_id="p2")
    agent.talk("not-only-theirs", user_id="p1")
    configure('[[layouts]]\nnamespace = "*.{person}"\nkind = "profile"')
    agent.sql("ANALYZE")


def in_acme(read):
    actor = Actor("sue", ("support", "operator"), limit=limits.Limit.of(["acme"]))
    with limits.applied(actor.limit):
        return actor.limit.is_large, read(actor)


def everything(actor):
    now = timezone.now()
    return (
        [row.examined.address for row in browse.memories(actor, browse.Filters(), now=now).items],
        [one.thread_id for one, _person in browse.conversations(actor, estimating=True).items],
        [one.name for one in people.find(actor, "anna 1", estimating=True).items[:2]],
        people.find(actor, "berta").total,
        review.counts(actor, now=now)[review.OPEN],
        overview.overview(actor, now=now).people,
    )


def test_a_large_tenant_sees_what_a_small_one_does(tenants, monkeypatch):
    scan.scan()
    is_large, plain = in_acme(everything)
    assert (is_large, *plain[1:]) == (False, ["theirs"], ["Anna 1", "Anna 10"], 0, 20, 200)
    monkeypatch.setattr(limits, "LARGE", 100)
    assert in_acme(everything) == (True, plain)


def test_the_people_on_a_page_are_checked_without_reading_the_whole_catalog(tenants, monkeypatch):
    monkeypatch.setattr(limits, "LARGE", 100)
    scans = "SELECT pg_stat_get_xact_numscans('memoryadmin_catalogentry'::regclass), current_setting('enable_seqscan')"

    def look(_actor):
        with transaction.atomic():
            before = database.rows(scans)
            seen = people.visible(Person.objects.all())
            assert database.rows(scans) == before
        return seen

    is_large, seen = in_acme(look)
    assert (is_large, len(seen)) == (True, 200)


def test_a_search_for_people_is_checked_only_as_far_as_the_page_needs(tenants, monkeypatch):
    monkeypatch.setattr(people, "RECHECKED_AT_ONCE", 30)
    _is_large, exact = in_acme(lambda actor: people.find(actor, "anna", cursor="50"))
    _is_large, quick = in_acme(lambda actor: people.find(actor, "anna", cursor="50", estimating=True))
    assert [one.person for one in quick.items] == [one.person for one in exact.items]
    assert (exact.total, exact.capped, quick.total, quick.capped, quick.next_cursor) == (200, False, 119, True, "100")


@pytest.mark.parametrize("large", [100, 20_000])
def test_counts_past_the_exact_ones_are_close_and_marked(tenants, monkeypatch, large):
    monkeypatch.setattr(limits, "LARGE", large)
    monkeypatch.setattr(census, "THINNED_UP_TO", 100)
    for name, value in {"EXACT_UP_TO": 100, "SAMPLED": 100, "FINELY_SAMPLED": 100, "COSTLIER": 1}.items():
        monkeypatch.setattr(census, name, value)
    _is_large, seen = in_acme(lambda actor: overview.overview(actor, now=timezone.now()))
    for count in (seen.memory_count, seen.people):
        assert isinstance(count, paging.Estimate) and 160 <= count <= 240


def test_a_tenant_of_middling_size_is_sampled_among_its_own_memories(tenants, monkeypatch):
    for name, value in {"EXACT_UP_TO": 100, "THINNED_TO": 50, "FINELY_SAMPLED": 1}.items():
        monkeypatch.setattr(census, name, value)
    is_large, seen = in_acme(lambda _actor: census.of_memories())
    assert (is_large, seen.weight) == (False, 4) and 40 <= len(seen.entries) <= 60
    assert all(int(entry.person[1:]) % 3 for entry in seen.entries)


def test_a_small_limit_that_begins_with_a_star_is_found_in_an_index(tenants, agent):
    scan.scan()
    agent.sql("VACUUM ANALYZE")
    with limits.applied(limits.Limit.of(["*.p1"])), database.without_table_scans():
        entries, findings = limits.inside(CatalogEntry.objects.all()), limits.findings()
        assert {row.prefix for row in (*entries, *findings)} == {"acme.p1", "other.p1"} and findings
        assert "catalog_labels" in entries.explain() and "finding_labels" in findings.explain()


def test_conversations_that_few_pass_are_estimated_only_on_the_overview(tenants, agent, monkeypatch):
    for number in range(30):
        agent.talk(f"shared-{number}", user_id="p1")
    sync.sync()
    agent.sql("ANALYZE")
    monkeypatch.setattr(limits, "LARGE", 100)

    def counts(actor):
        in_all = browse.conversation_counts(actor)["all"]
        listed = browse.conversations(actor, estimating=True, in_all=in_all).items
        return overview.overview(actor, now=timezone.now()).conversation_count, in_all, len(listed)

    assert [(count, type(count)) for count in in_acme(counts)[1]] == [(1, int)] * 3
    monkeypatch.setattr(census, "SAMPLED", 10)
    monkeypatch.setattr(census, "CHECKED_UP_TO", 20)
    for number in range(6):
        agent.talk(f"theirs-{number}", user_id="p2")
    sync.sync()
    rough, *exact = in_acme(counts)[1]
    assert (type(rough), exact) == (paging.Estimate, [7, 7]) and 3 <= rough <= 12
    agent.put("other.p2", "profile", {"name": "Elsewhere too"})
    sync.sync()
    assert in_acme(counts)[1] == (0, 0, 0)


def test_a_sources_people_are_not_multiplied_like_its_memories(agent, monkeypatch):
    agent.sql(CROWD, 10, 300)
    agent.sql("UPDATE store SET prefix = 'acme.' || prefix")
    configure('[[layouts]]\nnamespace = "acme.{person}.facts"')
    agent.sql("ANALYZE")
    [exact] = in_acme(sources.largest)[1].items
    monkeypatch.setattr(limits, "LARGE", 100)
    monkeypatch.setattr(census, "FINELY_SAMPLED", 30)
    [sampled] = in_acme(sources.largest)[1].items
    assert (exact.memories, type(exact.memories), exact.people) == (300, int, 10)
    assert (sampled.memories, type(sampled.memories), sampled.people) == (300, paging.Estimate, None)


def test_a_sample_is_spread_over_the_ids_whatever_their_gaps(tenants, agent):
    agent.sql("DELETE FROM memoryadmin.memoryadmin_catalogentry WHERE id BETWEEN 51 AND 250")
    agent.sql("ANALYZE")
    sample, weight = samples.drawn(CatalogEntry.objects.all(), 20)
    assert weight == 5 and sample.filter(id__lte=50).count() == sample.filter(id__range=(251, 300)).count() == 10


def paths(labels):
    return st.lists(st.sampled_from(labels), min_size=1, max_size=3).map(".".join)


def test_a_limit_counts_what_it_covers_in_each_branch(agent):
    stored = [".".join(labels) for depth in (1, 2, 3) for labels in product(["a", "a-b", "*"], repeat=depth)]
    agent.sql("INSERT INTO store (prefix, key, value) SELECT unnest(%s::text[]), 'k', '{}'", stored)
    configure()

    @settings(max_examples=60)
    @given(st.lists(paths(["a", "a-b", "*"]), min_size=1, max_size=3), paths(["a", "a-b", "*"]), st.integers(1, 20))
    def check(namespaces, branch, at_most):
        limit = limits.Limit.of(namespaces)
        covered = [one for one in stored if limit.covers(one) and f"{one}.".startswith(f"{branch}.")]
        assert limit.count(at_most, branch) == min(len(covered), at_most)

    check()


def test_a_tiny_tenant_finds_what_a_larger_one_does(tenants, monkeypatch):
    def search(actor):
        found = browse.memories(actor, browse.Filters(q="tea", kind="profile"), now=timezone.now())
        return actor.limit.is_tiny, found.total, [row.examined.address for row in found.items]

    monkeypatch.setattr(listing, "SMALL", 0)
    is_tiny, *found = in_acme(search)[1]
    assert (is_tiny, found[0]) == (True, 180)
    monkeypatch.setattr(limits, "TINY", 200)
    assert in_acme(search)[1] == (False, *found)


def test_a_tenants_overview_counts_its_own_expiries_and_ages(tenants, agent):
    agent.sql("UPDATE store SET expires_at = now() - interval '1 day' WHERE prefix ~ 'p1.$'")
    agent.sql("UPDATE store SET expires_at = now() + interval '1 day' WHERE prefix ~ 'p2[0-4]$'")
    agent.sql("UPDATE store SET expires_at = now() + interval '1 year' WHERE prefix ~ 'p3.$'")
    _is_large, seen = in_acme(lambda actor: overview.overview(actor, now=timezone.now()))
    assert (seen.expired, seen.expiring_soon, dict(seen.ages)["week"]) == (7, 3, 200)


def test_only_a_long_review_tab_is_estimated(tenants, agent, monkeypatch):
    scan.scan()
    agent.sql("ANALYZE")
    Finding.objects.filter(prefix="acme.p1").update(state=Finding.State.DISMISSED)
    monkeypatch.setattr(limits, "LARGE", 100)
    for name, value in {"EXACT_UP_TO": 50, "SAMPLED": 15, "TELLING": 3}.items():
        monkeypatch.setattr(census, name, value)
    _is_large, counts = in_acme(lambda actor: review.counts(actor, now=timezone.now()))
    assert isinstance(counts[review.OPEN], paging.Estimate) and 12 <= counts[review.OPEN] <= 30
    assert (counts[review.DISMISSED], type(counts[review.DISMISSED])) == (1, int)


COPIED_TALKS = """
    INSERT INTO checkpoints SELECT 'talk-' || n, checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint,
                                   metadata || jsonb_build_object('user_id', 'p' || n %% 300 + 1)
    FROM generate_series(1, %s) n, (SELECT * FROM checkpoints WHERE thread_id = 'theirs' LIMIT 1) one
"""
# Enough for the planner to expect a short page of anybody's among the newest.
MANY_LISTED = """
    INSERT INTO memoryadmin_conversation (person, candidates, thread_id, status, checkpoints, size, last_active)
    SELECT 'q' || n, '{}', 'listed-' || n, 'owned', 1, 1, now() + n * interval '1 ms' FROM generate_series(1, 50000) n
"""


def test_a_small_tenants_conversations_are_found_without_walking_everybodys(tenants, agent, monkeypatch):
    monkeypatch.setattr(paging, "newest_first", partial(paging.newest_first, size=1))
    agent.sql(COPIED_TALKS, 600)
    sync.sync()
    database.execute(MANY_LISTED)
    agent.sql("ANALYZE")
    actor = Actor("sue", ("support",), limit=limits.Limit.of(["acme.p2"]))
    with limits.applied(actor.limit), transaction.atomic():
        walked = "SELECT pg_stat_get_xact_tuples_returned('conversation_newest'::regclass)"
        before, page = database.scalar(walked), browse.conversations(actor, estimating=True)
        assert database.scalar(walked) == before
    assert page.total == 3 and [row.person for row, _person in page.items] == ["p2"]


def test_a_tenant_with_a_small_share_of_very_many_people_is_estimated_and_listed_whole(tenants, agent, monkeypatch):
    agent.sql("UPDATE store SET prefix = replace(prefix, 'other', 'shop') WHERE prefix ~ '^other.*[05]$'")
    agent.sql(COPIED_TALKS, 3000)
    sync.sync()
    agent.sql("ANALYZE")
    monkeypatch.setattr(limits, "SAMPLED", 300)
    monkeypatch.setattr(limits, "FEW", 30)
    monkeypatch.setattr(census, "SAMPLED", 500)
    monkeypatch.setattr(census, "EXACT_UP_TO", 500)
    actor = Actor("sue", ("support",), limit=limits.Limit.of(["shop"]))

    def listed():
        with limits.applied(actor.limit):
            rows = every_page(lambda at: browse.conversations(actor, cursor=at, estimating=True))
            return browse.conversation_counts(actor)["all"], [row.thread_id for row, _person in rows]

    counted, plain = listed()
    monkeypatch.setattr(census, "PEOPLE_CHECKED", 10)
    estimated, walked = listed()
    assert (type(counted), counted, len(plain)) == (int, 200, 200)
    assert type(estimated) is paging.Estimate and 140 <= estimated <= 260 and walked == plain


def test_a_sample_with_too_few_of_a_tenants_rows_is_followed_by_a_larger_one(tenants, agent, monkeypatch):
    """Two thirds of the people are inside, but a ninth of the conversations."""
    agent.sql(COPIED_TALKS, 1800)
    sync.sync()
    database.execute(MANY_LISTED.replace("50000", "9000"))
    agent.sql("ANALYZE")
    monkeypatch.setattr(census, "SAMPLED", 600)
    monkeypatch.setattr(census, "EXACT_UP_TO", 5000)
    _is_large, (exact, counts) = in_acme(
        lambda actor: (limits.conversations().count(), browse.conversation_counts(actor))
    )
    assert type(counts["all"]) is paging.Estimate and counts["all"] == pytest.approx(exact, rel=0.3)


@pytest.mark.parametrize("typed", ["TALK-", "talk-12", "talk-3", "_", "%", "\\", "not-only", "nobody's"])
def test_a_large_tenants_search_of_conversations_agrees_with_the_plain_way(tenants, agent, monkeypatch, typed):
    agent.sql(COPIED_TALKS, 600)
    agent.talk("100%_\\", user_id="p2")
    sync.sync()
    agent.sql("ANALYZE")
    monkeypatch.setattr(conversation_list, "FEW_FOUND", 50)
    monkeypatch.setattr(census, "PEOPLE_CHECKED", 10)

    def found(actor):
        plain = [row for row in limits.conversations() if typed.lower() in row.thread_id]
        listed = every_page(lambda at: browse.conversations(actor, q=typed, cursor=at, estimating=True))
        assert [row for row, _person in listed] == sorted(plain, key=lambda row: (row.last_active, row.pk))[::-1]
        assert browse.conversations(actor, q=typed, estimating=True).total == len(plain)
        return bool(plain)

    assert in_acme(found)[1] == (typed not in ("not-only", "nobody's"))


def test_a_part_that_all_ids_have_does_not_check_every_conversation(tenants, agent, monkeypatch):
    agent.sql(COPIED_TALKS, 6000)
    sync.sync()
    agent.sql("ANALYZE")
    for name, value in {"PEOPLE_CHECKED": 10, "SAMPLED": 500}.items():
        monkeypatch.setattr(census, name, value)
    searching = partial(browse.conversations, q="alk", estimating=True)
    _is_large, (read, page) = in_acme(lambda actor: rows_read("catalogentry$", partial(searching, actor)))
    assert len(page.items) == paging.PAGE_SIZE and page.total == pytest.approx(4000, rel=0.3)
    assert read < 1000
