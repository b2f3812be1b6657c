import pytest

from memoryadmin.models import Revision
from memoryadmin.web import links
from tests.support import pages
from tests.support.staff import LAYOUTS, configure, ref

SCHEMA = """
[[layouts]]
namespace = "shop.{person}"
kind = "profile"
schema = '''{"type": "object", "required": ["name"], "$defs": {"Home": {"properties": {"town": {"type": "string"}}}},
  "properties": {
    "name": {"type": "string", "title": "Full name"},
    "tier": {"enum": ["basic", "gold"]},
    "points": {"anyOf": [{"type": "integer", "minimum": 0}, {"type": "null"}]},
    "home": {"$ref": "#/$defs/Home"}}}'''
"""
WHY = {"Why": "The customer told us"}


@pytest.fixture
def client(sign_in):
    configure(LAYOUTS + SCHEMA)
    return sign_in("support")


def form(client, label, within=""):
    return client.get(pages.link(client.get("/people/u/"), label, within))


def raw_form(client, prefix, key):
    return client.get(links.fact("memory_json", ref(prefix, key)))


def test_a_profile_form_keeps_types_and_untouched_fields(agent, client):
    stored = (
        '{"age": 30, "bio": "a\\r\\nb ", "vip": true, "zip": "007", '
        '"home": {"town": "Tver"}, "pets": ["cat"], "rate": 1.10}'
    )
    agent.put_raw("u.profile", "p", stored)
    changes = {"Age": "31", "Vip": "false", "Pets": "cat\r\ndog", "Home › town": "Тула", **WHY}
    assert pages.submit(client, form(client, "Edit profile"), changes).status_code == 302
    assert agent.row("u.profile", "p")["raw"] == (
        stored.replace("30", "31").replace("true", "false").replace('"cat"', '"cat", "dog"').replace("Tver", "Тула")
    )


def test_a_row_per_field_profile_is_one_form(agent, client):
    agent.put("u.profile", "city", {"value": "Tver", "source": "chat"})
    agent.put("u.profile", "age", {"value": 30, "source": "chat"})
    untouched = agent.row("u.profile", "age")
    changes = {"City": "Tula", "New field": "pet", "Its value": "cat", **WHY}
    pages.submit(client, form(client, "Edit profile"), changes)
    assert agent.get("u.profile", "city") == {"value": "Tula", "source": "chat"}
    assert agent.get("u.profile", "pet") == {"value": "cat", "source": "staff"}
    assert agent.row("u.profile", "age") == untouched


def test_a_schema_builds_the_form_and_tolerates_what_the_agent_already_wrote(agent, client):
    agent.put("shop.u", "p", {"name": "Ann", "mood": "sunny"})
    page = form(client, "Edit profile")
    assert {"Full name", "Tier", "Points", "Home › town", "Mood"} < set(pages.fields(page))
    pages.submit(client, page, {"Tier": "gold", "Points": "5", "Home › town": "Tver", **WHY})
    assert agent.get("shop.u", "p") == {
        "name": "Ann",
        "mood": "sunny",
        "tier": "gold",
        "points": 5,
        "home": {"town": "Tver"},
    }


def test_a_schema_applies_to_a_row_per_field_profile(agent, client):
    agent.put("shop.u", "name", {"value": "Ann"})
    assert "minimum" in pages.text(pages.submit(client, form(client, "Edit profile"), {"Points": "-1", **WHY}))
    pages.submit(client, form(client, "Edit profile"), {"Points": "5", **WHY})
    assert agent.get("shop.u", "points") == {"value": 5}


@pytest.mark.parametrize(
    ("changes", "extra", "error"),
    [
        ({"Points": "-1"}, {}, "minimum"),
        ({"Points": "many"}, {}, "Enter a number"),
        ({"Full name": ""}, {}, "required"),
        ({}, {"new_name": "shoe", "new_value": "42"}, "no such field"),
        ({"Full name": "a\x00b"}, {}, "NUL"),
        ({"Full name": "Anna", "Why": ""}, {}, "Say why"),
    ],
)
def test_a_profile_form_refuses_and_keeps_the_typing(agent, client, changes, extra, error):
    agent.put("shop.u", "p", {"name": "Ann"})
    response = pages.submit(client, form(client, "Edit profile"), {"Home › town": "Tver", **WHY, **changes}, **extra)
    assert error in pages.text(response)
    assert pages.fields(response)["Home › town"][1] == "Tver"
    assert agent.get("shop.u", "p") == {"name": "Ann"}


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ('{"name": ', "not valid JSON"),
        ('{"name": "\\u0000"}', "NUL"),
        ('{"name": "Ann", "home": {"planet": "Mars"}}', "no such field"),
        pytest.param('{"name": "' + "я" * 600_000 + '"}', "too large", id="large"),
        pytest.param('{"a":' * 5000 + "1" + "}" * 5000, "too deeply", id="deep"),
    ],
)
def test_bad_json_gets_an_error_and_keeps_the_typing(agent, client, typed, error):
    agent.put("shop.u", "p", {"name": "Ann"})
    response = pages.submit(client, raw_form(client, "shop.u", "p"), {"Value": typed, **WHY})
    assert error in pages.text(response, ".problem, .error")
    assert pages.fields(response)["Value"][1] == typed
    assert agent.get("shop.u", "p") == {"name": "Ann"}


def test_a_profile_merges_other_fields_and_shows_both_versions_of_the_same_one(agent, client):
    agent.put("u.profile", "p", {"city": "Tver", "pet": "cat"})
    page = form(client, "Edit profile")
    agent.put("u.profile", "p", {"city": "Omsk", "pet": "dog"})
    conflict = pages.submit(client, page, {"City": "Tula", **WHY})
    assert (pages.fields(conflict)["City"][1], "Now stored: Omsk" in pages.text(conflict)) == ("Tula", True)
    assert agent.get("u.profile", "p")["city"] == "Omsk"
    agent.put("u.profile", "p", {"city": "Omsk", "pet": "fish"})
    pages.submit(client, conflict)
    assert agent.get("u.profile", "p") == {"city": "Tula", "pet": "fish"}


@pytest.mark.parametrize(("raw", "label", "typed"), [(False, "Text", "Coffee"), (True, "Value", '{"text": "Coffee"}')])
def test_a_conflict_shows_both_versions_and_loses_neither(agent, client, raw, label, typed):
    agent.put("u.facts", "k", "Tea")
    page = raw_form(client, "u.facts", "k") if raw else form(client, "Edit")
    agent.put("u.facts", "k", "Cocoa")
    conflict = pages.submit(client, page, {label: typed, **WHY})
    assert ("Cocoa" in pages.text(conflict), pages.fields(conflict)[label][1]) == (True, typed)
    assert agent.get("u.facts", "k") == {"text": "Cocoa"}
    pages.submit(client, conflict)
    assert agent.get("u.facts", "k") == {"text": "Coffee"}
    assert "Cocoa" in Revision.objects.get().before["raw"]


def test_typing_survives_the_facts_deletion_and_can_become_a_new_fact(agent, client):
    agent.put("u.facts", "k", "Tea")
    agent.put("u.facts", "other", "Jam")
    page = form(client, "Edit", "Tea")
    agent.store.delete(("u", "facts"), "k")
    conflict = pages.submit(client, page, {"Text": "Coffee", **WHY})
    assert "Coffee" in pages.text(conflict)
    action = pages.soup(conflict).select_one("[name=keep_both]")["formaction"]
    pages.submit(client, client.post(action, dict(pages.fields(conflict).values()) | {"keep_both": "1"}))
    assert sorted(item.value["text"] for item in agent.store.search(("u",))) == ["Coffee", "Jam"]


def test_a_conflict_in_a_list_never_aims_at_the_neighbour(agent, client):
    agent.put("u.facts", "all", {"facts": ["Likes tea", "Nut allergy"]})
    page = form(client, "Edit", "Likes tea")
    agent.put("u.facts", "all", {"facts": ["Nut allergy"]})
    conflict = pages.submit(client, page, {"Text": "Likes coffee", **WHY})
    assert all(text in pages.text(conflict) for text in ("Nut allergy", "Likes coffee", "Add mine as a new fact"))
    pages.submit(client, conflict)
    assert agent.get("u.facts", "all") == {"facts": ["Nut allergy"]}


def test_deleting_says_which_conversations_still_hold_the_text(agent, client):
    agent.put("u.facts", "k", "Likes tea")
    agent.talk("thread-7", "Likes tea", user_id="u")
    assert "thread-7" in pages.text(form(client, "Delete"))


def test_a_structured_fact_has_a_field_for_each_part(agent, client):
    agent.put("u.facts", "k", {"kind": "Episode", "content": {"action": "Refunded", "result": "Happy"}})
    pages.submit(client, form(client, "Edit"), {"Result": "Calm", **WHY})
    assert agent.get("u.facts", "k") == {"kind": "Episode", "content": {"action": "Refunded", "result": "Calm"}}


def test_an_edit_without_an_embedder_says_so(agent, client, settings, needs_vectors):
    settings.EMBEDDINGS = ""
    agent.put("u.facts", "k", "Tea")
    pages.submit(client, form(client, "Edit"), {"Text": "Coffee", **WHY})
    assert "No embedder" in pages.text(client.get("/people/u/"), ".toast")


def test_a_change_shows_who_why_and_the_difference(agent, client):
    agent.put("u.facts", "k", {"text": "Likes green tea", "source": "chat-1"})
    pages.submit(client, form(client, "Edit"), {"Text": "Likes black tea", **WHY})
    page = client.get(f"/changes/{Revision.objects.get().pk}/")
    assert (pages.text(page, "del"), pages.text(page, "ins")) == ("green", "black")
    assert all(word in pages.text(page) for word in ("support", "The customer told us", "chat-1"))
    pages.submit(client, page)
    assert agent.get("u.facts", "k")["text"] == "Likes green tea"
