import pytest

from memoryadmin.services import connections
from tests.support import pages
from tests.support.queue import CARD
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now

REFERENCES = (
    LAYOUTS + '[[layouts]]\nnamespace = "{person}.orders"\nreference_fields = ["order_id", "lines.seller", "gift_for"]'
)


def triple(subject, predicate, thing):
    return {"kind": "Triple", "content": {"subject": subject, "predicate": predicate, "object": thing}}


@pytest.fixture
def people(agent):
    agent.put("u-1.profile", "p", {"name": "Анна Петрова"})
    agent.put("u-2.profile", "p", {"name": "Bob Hale"})
    agent.put("u-1.relations", "a", triple("Анна", "works_at", "Acme <i>"))
    agent.put("u-1.relations", "b", triple("acme <I>", "paid for", "order 77"))
    agent.put("u-1.relations", "c", triple("User", "card number", CARD))
    agent.put("u-1.orders", "o", {"order_id": 4410, "lines": [{"seller": "Tea Ltd"}], "gift_for": "u-2"})
    agent.put(
        "u-2.relations", "a", {"facts": [triple("User", "married_to", "петрова анна"), triple("User", "likes", "tea")]}
    )
    agent.put("u-2.relations", "b", triple("User", "knows", "Анна"))
    configure(REFERENCES)


def test_the_graph_joins_triples_references_and_edges_from_elsewhere(people, sign_in):
    found = connections.graph(ADMIN, "u-1").links
    assert sorted((one.start.label, one.predicate, one.end.label, one.end.kind) for one in found) == [
        ("Acme <i>", "paid for", "order 77", "order"),
        ("Bob Hale", "married to", "Анна Петрова", "self"),
        ("Анна Петрова", "card number", "••••••", "thing"),
        ("Анна Петрова", "gift for", "Bob Hale", "person"),
        ("Анна Петрова", "lines › seller", "Tea Ltd", "company"),
        ("Анна Петрова", "order", "4410", "order"),
        ("Анна Петрова", "works at", "Acme <i>", "company"),
    ]
    client = sign_in("support")
    page = client.get("/person/connections/?person=u-1")
    edges = pages.soup(page).select("svg a.edge")
    assert (len(edges), len(pages.soup(page).select("svg a.elsewhere")), b"<i>" in page.content) == (7, 1, False)
    assert {client.get(edge["href"]).status_code for edge in edges} == {200}
    assert "No connections" in pages.text(client.get("/person/connections/?person=nobody"))


@pytest.mark.parametrize(
    ("decide", "outcome", "left"),
    [
        (None, "incomplete", ["петрова анна", "tea"]),
        ("erase", "erased", ["tea"]),
        ("redact", "erased", ["[erased]", "tea"]),
    ],
)
def test_erasure_finds_the_edges_that_point_at_the_person(people, agent, decide, outcome, left):
    assert erase_now("u-1", decide=decide)["outcome"] == outcome
    assert [one["content"]["object"] for one in agent.get("u-2.relations", "a")["facts"]] == left
    assert agent.get("u-2.relations", "b")
    assert decide is None or agent.dump_holds("петрова") == []
