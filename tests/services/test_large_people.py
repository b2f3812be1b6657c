"""Pages that look at only part of a crowded namespace must show what reading all of it would."""

import pytest

from memoryadmin.rules.recall import RecallSection
from memoryadmin.services import add, connections, owned, recall
from tests.support.crowd import CROWD
from tests.support.staff import ADMIN, LAYOUTS, configure

WITH_REFERENCES = """
[[layouts]]
namespace = "{person}.orders"
reference_fields = ["shop"]
"""


@pytest.fixture
def crowd(agent):
    agent.sql(CROWD, 4, 280)
    agent.sql("UPDATE store SET prefix = 'p1.notes' WHERE prefix = 'p2.facts'")
    agent.sql("UPDATE store SET prefix = 'p1.orders' WHERE prefix = 'p3.facts'")
    agent.put("p1.facts", "job", {"content": {"subject": "user", "predicate": "works_at", "object": "Acme"}})
    agent.put("p1.facts", "word", "Asked what a predicate is")
    agent.put("p1.orders", "tea", {"text": "Ordered tea", "shop": "Teahouse"})
    agent.sql("UPDATE store SET updated_at = '2001-01-01' WHERE key IN ('job', 'tea')")
    configure(LAYOUTS + WITH_REFERENCES)
    agent.put("p1.notes", "unsynced", {"subject": "user", "predicate": "knows", "object": "Olga"})


def both_ways(monkeypatch, show):
    plain = show()
    monkeypatch.setattr(owned, "CROWDED", 5)
    assert show() == plain
    return plain


@pytest.mark.parametrize(
    ("settings", "given"),
    [({}, 10), ({"always": ["notes"], "limit": 3}, 74), ({"never": ["facts"]}, 10), ({"budget_tokens": 12}, 2)],
)
def test_recall_leaves_out_the_same_memories(crowd, monkeypatch, settings, given):
    def show():
        pages = []
        for cursor in (*map(str, range(0, 220, recall.LEFT_OUT_SHOWN)), "5000"):
            shown = recall.simulate(ADMIN, "p1", "", RecallSection(**settings), cursor=cursor)
            picks = [pick for pick, _examined in (*shown.given, *shown.left_out.items)]
            pages.append((len(shown.given), shown.left_out.total, shown.left_out.next_cursor, picks))
        return pages

    assert both_ways(monkeypatch, show)[0][:2] == (given, 214 - given)


def test_the_graph_has_old_new_and_configured_relations(crowd, monkeypatch):
    ends = both_ways(monkeypatch, lambda: [link.end.label for link in connections.graph(ADMIN, "p1").links])
    assert sorted(ends) == ["Acme", "Olga", "Teahouse"]


def test_a_new_fact_is_offered_the_same_places(crowd, monkeypatch):
    monkeypatch.setattr(add, "OWN_ROWS_READ", 8)

    def show():
        targets = add.targets(ADMIN, "p1", expiring=False)
        return [(target.prefix, [one.address for one in target.examples]) for target in targets]

    assert [prefix for prefix, _examples in both_ways(monkeypatch, show)] == ["p1.facts", "p1.orders", "p1.notes"]
