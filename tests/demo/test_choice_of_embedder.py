from datetime import UTC, datetime
from random import Random

import pytest
from langgraph.store.postgres import PostgresStore

from memoryadmin import local_model
from memoryadmin.demo import database, embedder
from memoryadmin.demo.shop import Shop
from memoryadmin.errors import SetupError
from tests.support.local_model import small_model

FACTS = ["Is allergic to hazelnuts", "Has a beagle", "Collects orders on Fridays"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMORYADMIN_HOME", str(tmp_path))
    monkeypatch.delenv("MEMORYADMIN_EMBEDDINGS")


def write(url):
    shop, said = Shop(datetime(2026, 10, 4, tzinfo=UTC), Random(1)), []
    for fact in FACTS:
        shop.add(("facts",), {"text": fact}, shop.now, key=fact)
    database.write(url, shop, said.append)
    return "\n".join(said)


def nearest(url, query):
    index = {"dims": len(embedder.as_stored([query])[0]), "embed": embedder.as_stored}
    with PostgresStore.from_conn_string(url, index=index) as store:
        return store.search(("facts",), query=query)[0].key


def test_the_demo_hashes_until_it_is_written_with_a_model_to_hand(empty_url, needs_vectors, monkeypatch):
    said = write(empty_url)
    assert all(part in said for part in ("cannot be downloaded", "hashed words", "extra `local`"))

    monkeypatch.setattr(local_model, "DEFAULT", small_model())
    assert embedder.as_stored(FACTS) == embedder.embed(FACTS)
    assert nearest(empty_url, "beagles") == "Has a beagle"

    assert f"local model {small_model()}" in write(empty_url)
    assert nearest(empty_url, "dog owner") == "Has a beagle"


def test_a_model_that_was_asked_for_is_not_replaced_by_hashing(monkeypatch):
    monkeypatch.setenv("MEMORYADMIN_EMBEDDINGS", "local")
    with pytest.raises(SetupError, match="cannot be downloaded"):
        embedder.choose(print)


def test_the_choice_outlives_the_variable(monkeypatch):
    monkeypatch.setenv("MEMORYADMIN_EMBEDDINGS", f"local:{small_model()}")
    assert embedder.choose(print) == 384
    assert "ignored" not in embedder.describe()
    monkeypatch.setenv("MEMORYADMIN_EMBEDDINGS", embedder.HASHING)
    assert len(embedder.as_stored(["tea"])[0]) == 384
    assert "ignored" in embedder.describe()


def test_a_model_that_has_gone_is_not_replaced_by_hashing(tmp_path):
    (tmp_path / "demo-model").write_text(str(tmp_path / "gone"))
    with pytest.raises(SetupError, match="no folder"):
        embedder.as_stored(["tea"])
