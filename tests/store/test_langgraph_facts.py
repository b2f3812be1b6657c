"""What our code relies on LangGraph doing. A failure here means that an upgrade changed it."""

import psycopg
import pytest


def test_a_read_renews_a_row_with_a_ttl_even_after_it_expired(agent):
    agent.put("a", "k", "x", ttl=60)
    agent.expire()
    assert agent.store.get(("a",), "k")
    assert agent.sql("SELECT expires_at > now() FROM store") == [(True,)]


def test_a_read_does_not_renew_a_fixed_date(agent):
    agent.put("a", "k", "x")
    agent.sql("UPDATE store SET expires_at = '2030-01-01'")
    before = agent.row("a", "k")
    agent.store.get(("a",), "k")
    agent.store.search(("a",))
    assert agent.row("a", "k") == before


def test_get_then_put_clears_the_expiry_and_rounds_numbers(agent):
    agent.put_raw("a", "k", '{"n": 0.12345678901234567890123}')
    agent.expire()
    agent.put("a", "k", agent.get("a", "k"))
    assert agent.row("a", "k")["expires_at"] is None
    assert agent.row("a", "k")["raw"] == '{"n": 0.12345678901234568}'


def test_vectors_are_named_by_path_and_outlive_a_shrinking_list(agent, needs_vectors):
    agent.put("a", "k", {"items": ["x", "y"]}, index=["items[*]"])
    agent.put("a", "k", {"items": ["x"]}, index=["items[*]"])
    assert set(agent.vectors("a", "k")) == {"items[*].0", "items[*].1", "items[*]"}


def test_a_value_that_is_no_object_breaks_search(agent):
    agent.put_raw("a", "k", '["x"]')
    with pytest.raises(ValueError, match="Input must be"):
        agent.store.search(("a",))


def test_even_a_plain_get_writes(agent):
    agent.sql("SET default_transaction_read_only = on")
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        agent.get("a", "k")


def test_a_configurable_id_reaches_the_metadata_with_its_type(agent):
    agent.talk("t", user_id=42)
    assert agent.sql("SELECT DISTINCT metadata -> 'user_id' FROM checkpoints") == [(42,)]
