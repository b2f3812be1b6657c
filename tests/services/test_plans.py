"""Pages whose plans must not read a whole source, tree or tenant, whatever a scattered read is taken to cost."""

from django.utils import timezone

from memoryadmin.models import Finding
from memoryadmin.rules.review import Rule
from memoryadmin.services import add, browse, census, limits, old_facts, origins, paging, review, scan, sync
from memoryadmin.services.access import Actor
from memoryadmin.services.attachment import attach
from memoryadmin.store import database, sampling
from tests.support.plans import rows_read
from tests.support.staff import ADMIN, configure, ref

PAGE_COSTS = (1.1, 4)
MEMORIES = 12_000
# One in five is a note. A person's rows are scattered, as an agent leaves them.
SHOP = """
    INSERT INTO store (prefix, key, value, created_at, updated_at)
    SELECT 'shop.p' || n %% 499 || CASE WHEN n %% 5 = 0 THEN '.notes' ELSE '.facts' END, 'k' || n,
           '{"text": "Tea", "source": "import"}', at, at
    FROM generate_series(1, %s) n, LATERAL (SELECT now() - interval '5 years' + n * interval '1 minute') dated(at)
"""
CONVERSATIONS = """
    INSERT INTO memoryadmin_conversation
        (thread_id, status, person, candidates, checkpoints, size, started, last_active)
    SELECT 't' || n, CASE WHEN n %% 20 = 0 THEN 'unassigned' ELSE 'owned' END,
           CASE WHEN n %% 20 = 0 THEN '' ELSE 'q' || n END, '{}', 1, 1, at, at
    FROM generate_series(1, 10000) n, LATERAL (SELECT now() + (n - 5000.5) * interval '3 hours') dated(at)
"""
LAYOUTS = """
[[layouts]]
namespace = "shop.{person}.notes"
kind = "notes"
[[layouts]]
namespace = "shop.{person}.**"
"""


def shop(agent, memories):
    agent.sql(SHOP, memories)
    configure(LAYOUTS)
    sync.sync()
    agent.sql("VACUUM ANALYZE")


def test_our_connections_take_a_scattered_read_to_be_cheap(agent):
    assert (database.scalar("SHOW random_page_cost"), agent.sql("SHOW random_page_cost")) == ("1.1", [("4",)])


def test_a_large_source_tree_or_tenant_is_not_read_whole_for_a_page(agent, monkeypatch):
    shop(agent, MEMORIES)
    monkeypatch.setattr(census, "SAMPLED", 300)
    monkeypatch.setattr(limits, "LARGE", 1000)
    attachment, now = attach(), timezone.now()
    tenant = Actor("sue", ("support",), limit=limits.Limit.of(["*.*.facts"]))

    def listed():
        return browse.memories(ADMIN, browse.Filters(source="import"), now=now, estimating=True).items

    def sampled():
        return sampling.sample_fields(attachment.store, attachment.rules, limit=100)[0]

    for cost in PAGE_COSTS:
        read, page = rows_read("catalogentry$", listed, page_cost=cost)
        assert [one.examined.key for one in page] == [f"k{MEMORIES - back}" for back in range(paging.PAGE_SIZE)]
        assert read < 200
        read, sample = rows_read("store$", sampled, page_cost=cost)
        assert len(sample) >= sampling.ROWS_PER_ROOT and read < 1000
        with limits.applied(tenant.limit):
            read, places = rows_read("catalogentry$", lambda: add.targets(tenant, "new", expiring=True), page_cost=cost)
            assert [(place.prefix, bool(place.examples)) for place in places] == [("shop.new.facts", True)]
            assert read < MEMORIES / 10


def test_old_facts_are_not_read_for_a_rule_that_has_none(agent):
    shop(agent, 2000)
    scan.scan()

    def of_rule(rule):
        return old_facts.ageing(ADMIN, review.Filters(review.AGE, rule, namespace="shop"), now=timezone.now()).facts

    assert of_rule(Rule.STALE) == Finding.objects.filter(severity=0).count() > 1000
    assert rows_read("finding$", lambda: of_rule(Rule.SECRET)) == (0, 0)


def test_a_facts_origin_is_found_without_reading_everybodys_conversations(agent):
    agent.put("shop.p1.facts", "k", "Drinks green tea every morning")
    agent.talk("theirs", "Drinks green tea every morning", user_id="p1")
    agent.talk("nobodys")
    configure(LAYOUTS)
    database.execute(CONVERSATIONS)
    database.execute("ANALYZE memoryadmin_conversation")
    fact = ref("shop.p1.facts", "k")
    read, origin = rows_read("conversation$", lambda: origins.trace(ADMIN, fact))
    assert origin.thread_id == "theirs" and read < 1000


def test_a_limited_account_has_only_owned_conversations(agent):
    agent.put("shop.p1.facts", "k", "Likes tea")
    agent.talk("theirs", user_id="p1")
    agent.talk("nobodys")
    configure(LAYOUTS)
    actor = Actor("sue", ("support",), limit=limits.Limit.of(["shop"]))
    with limits.applied(actor.limit):
        assert [row.thread_id for row, _person in browse.conversations(actor, owner="owned").items] == ["theirs"]
        assert rows_read("conversation$", lambda: browse.conversations(actor, owner="unassigned").items) == (0, [])
