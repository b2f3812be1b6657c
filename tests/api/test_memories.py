from decimal import Decimal

from memoryadmin.models import AuditEntry, Protection, Revision
from memoryadmin.rules import masking, values
from memoryadmin.services import edit, sync, vault
from tests.support.queue import CARD
from tests.support.staff import ADMIN, configure

WHY = {"reason": "The customer told us"}


def test_people_and_memories_are_found_paged_and_left_as_they_were(agent, api):
    for number in range(55):
        agent.put("u.facts", f"k{number}", {"text": f"Likes tea {number}", "source": f"chat-{number % 5}"}, ttl=60)
    agent.put("u.profile", "main", {"name": "Anna Lee", "email": "anna@example.com"})
    agent.put("v.facts", "k", "Likes coffee")
    agent.talk("user-u-session")
    configure()
    sync.sync()
    before = agent.tables()
    assert sorted(one["key"] for one in api.every("/memories", q="tea")) == sorted(f"k{n}" for n in range(55))
    for query, total in [({"source": "chat-1"}, 11), ({"kind": "profile"}, 1), ({"expiry": "never"}, 2)]:
        assert api("GET /memories", **query).json()["total"] == total
    assert [one["person"] for one in api.every("/memories", namespace="v", since="2020-01-01")] == ["v"]
    assert [(one["id"], one["name"]) for one in api.every("/people", q="anna@example.com")] == [("u", "Anna Lee")]
    person = api("GET /person", id="u").json()
    assert (person["memories_by_kind"], person["conversations"]) == ({"profile": 1, "facts": 55}, 1)
    assert len(api("POST /person/export", {"ids": ["u"]}).json()["memories"]) == 56
    api.refused(404, "GET /person", id="U")
    api.refused(404, "POST /person/export", {"ids": ["U"]})
    api.memory("v.facts", "k")
    assert agent.tables() == before
    assert [(one["action"], one["account"]) for one in api.every("/audit", person="v")] == [
        ("person.viewed", "token 1 (crm)")
    ] * 2


def test_a_memory_lives_through_the_history_with_its_embedding(agent, api, needs_vectors):
    configure()
    new = {"namespace": ["u", "facts"], "key": "k", "value": {"text": "Likes tea"}, **WHY}
    created = api("POST /memories", new | {"expires_at": "2099-01-01T00:00:00Z"}, expect=201)
    assert api("GET " + created["Location"].removeprefix("/api/v1"))["ETag"] == created["ETag"]
    assert api.refused(409, "POST /memories", new)["code"] == "already_exists"
    first = agent.row("u.facts", "k")
    changed = api.put(created.json(), {"text": "Likes coffee"}).json()
    assert agent.get("u.facts", "k") == {"text": "Likes coffee"}
    assert agent.vectors("u.facts", "k") == {"text": agent.embedding_of("Likes coffee")}
    assert all(agent.row("u.facts", "k")[name] == first[name] for name in ("created_at", "expires_at"))
    path, seen = f"/memories/{changed['id']}", {"If-Match": f'"other", W/{changed["etag"]}'}
    past = api.refused(422, f"PUT {path}/expiry", {"expires_at": "2001-01-01T00:00:00Z", **WHY}, headers=seen)
    assert past["fields"][0]["name"] == "expires_at"
    assert api(f"PUT {path}/expiry", {"expires_at": None, **WHY}, headers=seen).json()["expires_at"] is None
    api(f"DELETE {path}", headers=seen, expect=204, **WHY)
    api.refused(404, f"GET {path}")
    assert agent.addresses() == set()
    assert list(Revision.objects.order_by("id").values_list("action", "entry__account")) == [
        (f"memory.{action}", "token 1 (crm)") for action in ("added", "edited", "expiry_changed", "deleted")
    ]
    for namespace in (["u.x", "facts"], ["u", ""], ["langgraph", "x"], ["crm", "facts"]):
        assert api.refused(422, "POST /memories", new | {"namespace": namespace})["fields"][0]["name"] == "namespace"
    api.refused(422, "POST /memories", new | {"key": "ю" * 1001})


def test_a_write_needs_the_version_that_is_stored(agent, api, monkeypatch):
    agent.put("u.facts", "k", "Likes tea")
    configure()
    stale = api.memory("u.facts", "k")
    path, body = f"/memories/{stale['id']}", {"value": {"text": "Ours"}, **WHY}
    agent.put("u.facts", "k", "Likes milk")
    for headers, status in [({}, 428), ({"If-Match": "*"}, 428), ({"If-Match": stale["etag"]}, 412)]:
        api.refused(status, f"PUT {path}", body, headers=headers)
        api.refused(status, f"PUT {path}/expiry", {"expires_at": None, **WHY}, headers=headers)
        api.refused(status, f"DELETE {path}", headers=headers, **WHY)

    def overtaken(*arguments, change=edit.change_json, **options):
        agent.put("u.facts", "k", "Likes juice")
        return change(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(edit, "change_json", overtaken)
        api.put(api.memory("u.facts", "k"), {"text": "Ours"}, expect=412)
    vault.protect(ADMIN, "u", Protection.Kind.HOLD, reason="A dispute")
    assert api.put(api.memory("u.facts", "k"), {"text": "Ours"}, expect=409).json()["error"]["code"] == "protected"
    assert agent.get("u.facts", "k") == {"text": "Likes juice"}


def test_numbers_keep_every_digit(agent, api):
    numbers = '"big": 123456789012345678901234567890, "exact": 0.12345678901234567890123, "price": 1.10'
    agent.put_raw("u.facts", "k", f'{{"text": "Old", {numbers}}}')
    agent.put_raw("u.facts", "deep", "[" * 300 + "]" * 300)
    configure()
    response = api("GET /memory", namespace="u.facts", key="k")
    value = values.loads(response.text)["value"] | {"text": "New"}
    assert value["exact"] == Decimal("0.12345678901234567890123")
    api.put(response.json(), values.dumps({"value": value, **WHY}))
    assert all(number in agent.row("u.facts", "k")["raw"] for number in numbers.split(", "))
    assert "[" * 300 in api("GET /memory", namespace="u.facts", key="deep").text


def test_secrets_are_masked_and_kept(agent, program):
    api = program("support")
    stored = {"text": f"Pays with {CARD}", "cards": [{"cvv": 737}, {"cvv": 123}], "password": "hunter2!x"}
    agent.put("u.facts", "k", stored)
    agent.put("u.facts", f"card {CARD}", "Their usual one")
    configure()
    sync.sync()
    listed = api("GET /memories")
    assert not any(secret in listed.text for secret in ("4111", "hunter2", ": 737"))
    keyed, memory = listed.json()["items"]
    assert memory["masked"] and values.digest(stored)[:16] not in listed.text
    assert api(f"GET /memories/{keyed['id']}").json()["key"] == f"card {masking.MASK}"
    value = memory["value"]
    memory = api.put(memory, value | {"cards": value["cards"][::-1], "note": "Checked"}).json()
    kept = stored | {"cards": stored["cards"][::-1], "note": "Checked"}
    assert agent.get("u.facts", "k") == kept
    value = memory["value"]
    api.put(memory, value | {"text": value["text"][:-1]}, expect=422)
    api.put(memory, {"colour": value["cards"][0]["cvv"]}, expect=422)
    assert agent.get("u.facts", "k") == kept
    assert not AuditEntry.objects.filter(action="secret.revealed").exists()


def test_ids_and_keys_hold_any_character(agent, api):
    configure()
    for odd in ("a/b", "//", " %2F?#&+\\", "line\nbreak", "Юля 🙂"):
        new = {"namespace": [odd, "facts"], "key": f"../{odd}", "value": {"text": "Hi"}, **WHY}
        memory = api("POST /memories", new).json()
        assert api.memory(f"{odd}.facts", f"../{odd}")["id"] == memory["id"]
        api.put(memory, {"text": "Bye"})
        assert agent.get(f"{odd}.facts", f"../{odd}") == {"text": "Bye"}
        assert api("GET /person", id=odd).json()["memories"] == 1
