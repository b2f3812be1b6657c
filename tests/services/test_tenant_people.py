"""A tenant's people come from the indexes of labels, and its findings from their own where they are few."""

import random
from itertools import product

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryadmin.models import Finding, Person
from memoryadmin.rules.ownership import MAX_ID_LENGTH
from memoryadmin.services import browse, census, limits, paging, people, review, scan, tenants
from memoryadmin.services.access import Actor
from memoryadmin.store import database
from tests.support.pages import every_page
from tests.support.plans import rows_read
from tests.support.queue import CARD
from tests.support.staff import configure

BY_FIELD = '[[layouts]]\nnamespace = "*.**"\nperson_field = "whose"'
# The last two are alike as far as the indexes hold them.
LABELS = ["a", "{0}%", "я" * 70 + "1", "я" * 70 + "2"]
TWO_TENANTS = """
    INSERT INTO store (prefix, key, value, created_at, updated_at)
    SELECT %s || '.' || CASE WHEN n > %s THEN 'late' ELSE 'early' END || '.p' || n + 1000, 'k' || k,
           jsonb_build_object('text', CASE WHEN k = 1 AND n %% 100 = 0 THEN %s ELSE 'Order ' || k END), at, at
    FROM generate_series(1, 1000) n, generate_series(1, 4) k,
         LATERAL (SELECT now() - CASE WHEN n > %s THEN interval '0' ELSE interval '5 years' END) dated(at)
"""


def limited_to(*namespaces):
    return Actor("sue", ("support", "operator"), limit=limits.Limit.of(namespaces))


def two_tenants(agent, *, early, head="shop"):
    agent.sql(TWO_TENANTS, head, early, CARD, early)
    configure(f'[[layouts]]\nnamespace = "{head}.*.{{person}}"')


def test_the_pages_of_people_hold_exactly_those_inside(agent, monkeypatch):
    places = [".".join(labels) for depth in (1, 2, 3) for labels in product(LABELS, repeat=depth)]
    places += [f"a.a.{third}.{fourth}" for third, fourth in product(LABELS, repeat=2)]
    stored = [(place, random.Random(place + key).choice(range(10, 50))) for place in places for key in "ab"]
    for number, (place, person) in enumerate(stored):
        agent.sql("INSERT INTO store (prefix, key, value) VALUES (%s, %s, %s)", place, number, f'{{"whose": {person}}}')
    configure(BY_FIELD)
    monkeypatch.setattr(paging, "PAGE_SIZE", 7)
    namespaces = st.lists(st.sampled_from([*LABELS, "*"]), min_size=1, max_size=4).map(".".join)

    @settings(max_examples=50)
    @given(st.lists(namespaces, min_size=1, max_size=3), st.sampled_from([1, 100]), st.booleans())
    def check(chosen, few, estimating):
        monkeypatch.setattr(limits, "FEW", few)
        actor = limited_to(*chosen)
        inside = sorted({str(person) for place, person in stored if actor.limit.covers(place)})
        with limits.applied(actor.limit):
            listed = every_page(lambda at: people.find(actor, "", cursor=at, estimating=estimating))
            assert [one.person for one in listed] == inside
            assert people.find(actor, "", estimating=estimating).total == len(inside)

    check()


@pytest.mark.parametrize(
    ("early", "head", "namespace"),
    [
        (600, "shop", "shop.late"),
        (600, "shop", "shop.late.*"),
        (900, "shop", "shop.late.*"),
        (600, "shop", "*.late"),
        (900, "shop.eu", "*.*.late"),
    ],
)
def test_a_tenant_whose_ids_sort_last_is_listed_without_reading_the_others(agent, monkeypatch, early, head, namespace):
    two_tenants(agent, early=early, head=head)
    agent.sql("ANALYZE")
    monkeypatch.setattr(limits, "LARGE", 100)
    monkeypatch.setattr(census, "count_by_person", lambda rows: 1000 - early)
    actor = limited_to(namespace)
    # In tables this small, the planner would rather read them whole.
    with limits.applied(actor.limit), database.without_table_scans():
        assert actor.limit.is_large and (actor.limit.people_sampled >= limits.FEW) == (early == 600)
        read, page = rows_read("(catalogentry|person)$", lambda: people.find(actor, "", estimating=True))
    assert [one.person for one in page.items] == [f"p{1001 + early + place}" for place in range(paging.PAGE_SIZE)]
    assert paging.PAGE_SIZE <= read < early


@pytest.mark.parametrize("namespace", ["shop", "shop.*.early", "shop.eu.early", "shop.eu.*.*", "*.eu", "*.eu.early"])
def test_finding_the_next_person_does_not_read_all_who_follow(agent, namespace):
    two_tenants(agent, early=1000, head="shop.eu")
    agent.sql("ANALYZE")
    among = tenants.among_people(limits.Limit.of([namespace]).heads, first=100)
    read, found = rows_read("catalogentry$", Person.objects.filter(among.of("person")).count, page_cost=4)
    assert found == 100 <= read < 200


def test_a_large_new_tenants_findings_are_counted_without_reading_the_others(agent, monkeypatch):
    two_tenants(agent, early=700)
    scan.scan()
    agent.sql("ANALYZE")
    monkeypatch.setattr(limits, "LARGE", 100)
    actor = limited_to("shop.late")
    theirs = Finding.objects.filter(prefix__startswith="shop.late.").count()
    with limits.applied(actor.limit), database.without_table_scans():
        assert actor.limit.is_large and not actor.limit.has_many_findings
        read, counts = rows_read("finding$", lambda: review.counts(actor, now=timezone.now()))
    assert (counts[review.OPEN], counts[review.AGE]) == (theirs, 0)
    assert 0 < theirs <= read < Finding.objects.count() / 10


def test_a_limit_of_many_namespaces_takes_no_more_queries_than_one_and_reads_no_others(agent):
    two_tenants(agent, early=1000)
    agent.sql("ANALYZE")
    queries = set()
    for many in (1, limits.MAX_NAMESPACES):
        actor = limited_to(*(f"shop.early.p{1001 + number}" for number in range(many)))
        with limits.applied(actor.limit), CaptureQueriesContext(connection) as asked:
            assert actor.limit.is_tiny
            assert [one.node.count for one in browse.tree_level(actor, "shop.early").items] == [4] * many
            read, _sample = rows_read("catalogentry$", lambda: census.of_catalog(fine=False))
        queries.add(len(asked))
        assert read <= 2 * 4 * many
    assert len(queries) == 1


def test_the_longest_id_is_listed_beside_long_labels(agent):
    letters = random.Random(1)
    person, first, second = (
        "".join(chr(letters.randrange(0x20000, 0x2A000)) for _ in range(length)) for length in (MAX_ID_LENGTH, 300, 300)
    )
    agent.put(f"{first}.{second}", "k", {"whose": person})
    configure(BY_FIELD)
    actor = limited_to(first)
    with limits.applied(actor.limit):
        assert [one.person for one in people.find(actor, "").items] == [person]
