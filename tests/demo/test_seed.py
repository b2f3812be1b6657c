import json
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.postgres import PostgresStore

from memoryadmin.demo import CONFIG_TOML, SHOWCASE, compose, seed
from memoryadmin.demo.embedder import embed
from memoryadmin.rules import profile_schema
from memoryadmin.rules.config import Kind, from_toml
from memoryadmin.rules.ownership import Ownership, Status

NOW = datetime(2026, 10, 4, 12, tzinfo=UTC)
OWNERSHIP = Ownership(from_toml(CONFIG_TOML))


class Interrupted(Exception):
    pass


def interrupt_midway(message):
    if "conversations" in message:
        raise Interrupted


@pytest.fixture(scope="module")
def url(scratch_url):
    """Seeded after an interrupted attempt, so every test here also shows that seeding recovers."""
    with pytest.raises(Interrupted):
        seed(scratch_url, now=NOW - timedelta(days=3), report=interrupt_midway)
    seed(scratch_url, now=NOW, report=lambda message: None)
    return scratch_url


@pytest.fixture(scope="module")
def items(url):
    with PostgresStore.from_conn_string(url) as store:
        return store.search((), limit=10_000, refresh_ttl=False)


@pytest.fixture(scope="module")
def checkpoints(url):
    """Each conversation's checkpoints, newest first."""
    threads = defaultdict(list)
    with PostgresSaver.from_conn_string(url) as saver:
        for saved in saver.list(None):
            threads[saved.config["configurable"]["thread_id"]].append(saved)
    return dict(threads)


def query(url, sql, *parameters):
    with psycopg.connect(url) as connection:
        return connection.execute(sql, parameters).fetchall()


def owner(item):
    return OWNERSHIP.of_memory(".".join(item.namespace), item.key, OWNERSHIP.fields_of(item.value))


def test_memories_belong_to_200_people_but_for_the_handbook_and_the_scratchpad(items):
    assert 2500 <= len(items) <= 3500
    assert {(item.namespace[0], owner(item).status) for item in items} == {
        ("customers", Status.OWNED),
        ("legacy_bot", Status.OWNED),
        ("handbook", Status.SHARED),
        ("scratchpad", Status.UNASSIGNED),
    }
    sizes = Counter(person for item in items if (person := owner(item).person))
    assert len(sizes) == 200
    assert {"c-10", "c-104", "c-1042"} <= set(sizes)
    assert sizes.most_common(3)[-1][1] >= 60


@pytest.mark.parametrize(("person", "language"), list(zip(SHOWCASE, ["en", "ru"], strict=True)))
def test_a_showcase_has_every_kind(items, person, language):
    own = [item for item in items if owner(item).person == person]
    assert {owner(item).layout.kind for item in own} == set(Kind) - {Kind.DOCUMENTS}
    assert [item.value["language"] for item in own if item.key == "profile"] == [language]
    assert [item.value["user_id"] for item in own if "facts" in item.value] == [person]


def test_only_the_planted_fields_break_the_profile_schema(items):
    profiles = [item for item in items if item.key == "profile"]
    broken = [
        path for item in profiles for path, _ in profile_schema.violations(owner(item).layout.json_schema, item.value)
    ]
    assert sorted(broken) == [("discount_override",), ("mood",), ("zodiac",)]


def test_contacts_are_distinct_and_reach_nobody(items):
    profiles = [item.value for item in items if item.key == "profile"]
    for profile in profiles:
        assert re.fullmatch(r"[a-z._]+@example\.(com|org|net)", profile["email"])
        assert re.fullmatch(r"\+1 \d{3} 555-01\d\d|\+44 7700 900\d{3}|\+7 000 [\d-]{9}", profile["phone"])
    assert len({profile["email"] for profile in profiles}) == len({profile["phone"] for profile in profiles}) == 200


def test_no_template_is_left_unfilled(items, checkpoints):
    texts = [json.dumps(item.value) for item in items]
    for saved in checkpoints.values():
        texts += [message.content for message in saved[0].checkpoint["channel_values"]["messages"]]
    assert [text for text in texts if re.search(r"\||\{\w", text)] == []


def test_memories_have_a_growing_past_and_some_have_expired(url, items):
    assert all(NOW - timedelta(days=430) < item.created_at <= item.updated_at <= NOW for item in items)
    quarters = Counter((NOW - item.created_at).days // 91 for item in items)
    assert quarters[0] > quarters[1] > quarters[2] > quarters[3] > quarters[4] > 0
    assert 60 <= query(url, "SELECT count(*) FROM store WHERE expires_at < %s", NOW)[0][0] <= 100


def test_every_text_has_a_vector_as_old_as_itself_and_can_be_searched(url, items, needs_vectors):
    same_age = "SELECT count(*) FROM store JOIN store_vectors USING (prefix, key, created_at, updated_at)"
    assert query(url, same_age) == [(sum("text" in item.value for item in items),)]
    with PostgresStore.from_conn_string(url, index={"dims": 64, "embed": embed, "fields": ["text"]}) as store:
        [best] = store.search(("customers", SHOWCASE[0]), query="hazelnut allergy", limit=1, refresh_ttl=False)
    assert "allergic to hazelnuts" in best.value["text"]


def test_conversations_are_owned_in_every_way(checkpoints):
    ways = Counter()
    for thread, saved in checkpoints.items():
        recorded = {each.metadata["user_id"] for each in saved if "user_id" in each.metadata}
        ways[OWNERSHIP.of_conversation(thread, recorded, lambda person: True).status, bool(recorded)] += 1
    assert ways == {
        (Status.OWNED, True): 195,
        (Status.OWNED, False): 31,
        (Status.UNASSIGNED, False): 22,
        (Status.AMBIGUOUS, True): 3,
    }
    assert any("summary" in saved[0].checkpoint["channel_values"] for saved in checkpoints.values())


def test_a_cited_conversation_saved_the_memory_at_that_moment(items, checkpoints):
    cited = [item for item in items if item.value.get("source") in checkpoints]
    assert len(cited) > 50
    for item in cited:
        [after_tool] = [
            saved.checkpoint
            for saved in checkpoints[item.value["source"]]
            if timedelta(0) < datetime.fromisoformat(saved.checkpoint["ts"]) - item.created_at < timedelta(seconds=1)
        ]
        assert item.key in after_tool["channel_values"]["messages"][-1].content


def test_seeding_again_gives_the_same_data(url):
    contents = [
        "SELECT * FROM store ORDER BY prefix, key",
        "SELECT thread_id, checkpoint ->> 'ts' FROM checkpoints ORDER BY 1, 2",
        "SELECT count(*) FROM checkpoint_blobs",
    ]
    before = [query(url, sql) for sql in contents]
    seed(url, now=NOW, report=lambda message: None)
    assert [query(url, sql) for sql in contents] == before


def test_another_day_gives_the_same_addresses():
    def addresses(now):
        shop = compose.shop(now)
        memories = shop.memories + shop.written_in_conversations()
        return [(memory.namespace, memory.key) for memory in memories], [each.id for each in shop.conversations]

    assert addresses(NOW) == addresses(NOW + timedelta(days=100, hours=7, microseconds=1))
