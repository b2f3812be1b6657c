"""Search by meaning, embedding health and the recall preview."""

import pytest
from langgraph.store.postgres import PostgresStore

from memoryadmin.demo.embedder import embed
from memoryadmin.services import embeddings, meaning, recall
from memoryadmin.store import vectors
from tests.support import local_model, pages
from tests.support.agent import DIMENSIONS
from tests.support.processes import command
from tests.support.staff import ADMIN, LAYOUTS, configure

FACTS = {"nuts": "Is allergic to peanuts", "bike": "Cycles to work every day", "tea": "Drinks green tea"}


def fill(agent, **options):
    for key, text in FACTS.items():
        agent.put("u.facts", key, text, **options)


def test_a_real_model_finds_by_meaning_and_says_when_nothing_is_similar(agent, needs_vectors, settings, sign_in):
    settings.EMBEDDINGS = f"local:{local_model.small_model()}"
    model = vectors.load_embedder(settings.EMBEDDINGS)
    agent.sql("DROP TABLE store_vectors, vector_migrations")
    agent.store = PostgresStore(agent.connection, index={"dims": model.dimensions, "embed": model, "fields": ["text"]})
    agent.store.setup()
    fill(agent, ttl=60)
    agent.put("v.facts", "nuts", "Cannot eat hazelnuts because of an allergy")
    configure()
    before, client = agent.tables(), sign_in("support")
    [(score, row)] = meaning.search(ADMIN, "food allergies", person="u").similar
    [theirs] = agent.store.search(("u",), query="food allergies", limit=1, refresh_ttl=False)
    assert (row.examined.address.key, score) == (theirs.key, pytest.approx(theirs.score))
    everywhere = pages.text(client.get("/memories/meaning/?q=food+allergies"), "#similar")
    assert ("peanuts" in everywhere, "hazelnuts" in everywhere, "Cycles" in everywhere) == (True, True, False)
    assert "Nothing is similar" in pages.text(client.get("/memories/meaning/?q=quantum+chromodynamics"))
    assert agent.tables() == before
    settings.EMBEDDINGS = "memoryadmin.demo.embedder:embed"
    assert "gives 64 dimensions and the store has 384" in pages.text(client.get("/memories/meaning/?q=tea"))


def test_with_no_embedder_the_pages_say_how_to_add_one(agent, settings, sign_in):
    settings.EMBEDDINGS = ""
    fill(agent)
    configure()
    client = sign_in("operator")
    for url in (
        "/memories/meaning/?q=tea",
        "/memories/embeddings/",
        "/person/recall/?person=u&strategy=meaning&message=x",
    ):
        assert "MEMORYADMIN_EMBEDDINGS" in pages.text(client.get(url))
    assert "peanuts" in pages.text(client.get("/person/recall/?person=u"), "#given")


def test_embedding_health_and_repair(agent, needs_vectors, sign_in):
    fill(agent, ttl=60)
    agent.put("u.facts", "missing", "Never embedded", index=False)
    PostgresStore(agent.connection).put(("u", "facts"), "tea", {"text": "Drinks cocoa"})
    lists = PostgresStore(agent.connection, index={"dims": DIMENSIONS, "embed": embed, "fields": ["lines[*]"]})
    for lines in (["a", "b", "c"], ["a", "b"]):
        lists.put(("u", "facts"), "list", {"lines": lines})
    configure()
    rows, client = agent.tables()["store"], sign_in("operator")
    before = agent.tables()
    client.post("/memories/embeddings/check/")
    check, examples = embeddings.latest(ADMIN)
    assert {name: [row.examined.address.key for row in rows] for name, rows in examples.items()} == {
        "missing": ["missing"],
        "outdated": ["tea"],
        "orphaned": ["list"],
    }
    assert (check.counts["checked"], agent.tables()) == (5, before)
    assert "Never embedded" in pages.text(client.get("/memories/embeddings/"))
    assert sign_in("support").post("/memories/embeddings/check/").status_code == 403
    client.post("/memories/embeddings/check/", {"repair": "", "problem": ["outdated", "orphaned"]})
    embeddings.advance()
    assert agent.vectors("u.facts", "tea") == {"text": agent.embedding_of("Drinks cocoa")}
    assert (sorted(agent.vectors("u.facts", "list")), agent.vectors("u.facts", "missing")) == (
        ["lines[*].0", "lines[*].1"],
        {},
    )
    assert command("embeddings").stdout == "Checked: 5, missing: 1, outdated: 0, orphaned: 0\n"
    embeddings.start(ADMIN, repair=embeddings.PROBLEMS, here=True)
    assert (list(agent.vectors("u.facts", "missing")), agent.tables()["store"]) == (["text"], rows)


@pytest.mark.parametrize("strategy", ["newest", "meaning"])
def test_the_preview_agrees_with_langgraphs_own_search_and_renews_nothing(agent, needs_vectors, strategy):
    fill(agent, ttl=60)
    agent.put("v.facts", "tea", "Drinks green tea")
    configure(LAYOUTS + f'[recall]\nstrategy = "{strategy}"\nlimit = 2')
    before = agent.tables()
    found = recall.simulate(ADMIN, "u", "allergic to tea", recall.configured(ADMIN))
    assert agent.tables() == before
    real = agent.store.search(("u",), query="allergic to tea" if strategy == "meaning" else None, limit=3)
    picks = [pick for pick, _examined in (*found.given, *found.left_out.items)]
    assert [(pick.candidate.address.key, pick.candidate.score) for pick in picks] == [
        (item.key, item.score and pytest.approx(item.score)) for item in real
    ]
    assert [pick.why for pick in picks] == ["chosen", "chosen", "beyond_limit"]


def test_the_preview_shows_what_is_always_given_and_why_the_rest_is_cut(agent, sign_in):
    agent.put("u.profile", "p", {"name": "Ann"})
    fill(agent)
    agent.put("u.facts", "long", "word " * 100)
    agent.put("u.notes", "n", "A note")
    configure(LAYOUTS + '[recall]\nlimit = 2\nalways = ["profile"]\nnever = ["notes"]\nbudget_tokens = 20')
    page = sign_in("support").get("/person/recall/?person=u&message=hello")
    assert "A simulation" in pages.text(page)
    assert pages.text(page, "#given .stored") == "Name: Ann Drinks green tea"
    assert "About 7 tokens of 20" in pages.text(page, "#given header")
    cut = [badge.get_text() for badge in pages.soup(page).select("#left-out tbody .badge")]
    assert cut == ["Over the budget", "Beyond the limit", "Beyond the limit", "This kind is not recalled"]
