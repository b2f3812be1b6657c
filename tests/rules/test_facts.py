from datetime import UTC, datetime

import pytest

from memoryadmin.rules import dates, facts, provenance, shapes
from memoryadmin.rules.config import Kind, Layout

DAY = datetime(2026, 10, 4, tzinfo=UTC)


def texts(value, kind=Kind.FACTS, **layout):
    reading = facts.read("city", value, Layout(namespace="x", **layout), kind)
    return [(fact.field or fact.path, fact.text or fact.details_line) for fact in reading.facts]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *(({name: "Tea"}, [((), "Tea")]) for name in ("content", "data", "memory", "text", "value")),
        ("Tea", [((), "Tea")]),
        (42, [((), "42")]),
        (None, [((), "")]),
        (["Tea", "Jam"], [((0,), "Tea"), ((1,), "Jam")]),
        ({"content": ["Tea", "Jam"], "created_at": "2026-10-04"}, [(("content", 0), "Tea"), (("content", 1), "Jam")]),
        ({"kind": "Memory", "content": {"content": "Tea"}}, [((), "Tea")]),
        ({"kind": "Episode", "content": {"result": "B", "action": "A"}}, [((), "Action: A; Result: B")]),
        ({"content": {"subject": "Ann", "predicate": "works_at", "object": "Acme"}}, [((), "Ann works at Acme")]),
        ({"user_id": 1, "facts": [{"text": "Tea", "kind": "taste"}]}, [(("facts", 0), "Tea")]),
        ({"user_id": 1, "facts": []}, []),
        ({"text": "Tea", "items": ["a", "b"]}, [((), "Tea")]),
        ({"drink": "Tea", "tags": ["a", "b"]}, [((), "Drink: Tea; Tags: a, b")]),
    ],
)
def test_value_shapes(value, expected):
    assert texts(value) == expected


def test_a_configured_text_field_outranks_the_usual_ones():
    assert texts({"text": "no", "a": {"b": "Tea"}}, text_field="a.b") == [((), "Tea")]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"age": 3, "name": "Ann"}, [(("name",), "Ann"), (("age",), "3")]),
        ({"home": {"town": "Tver"}, "pets": ["cat"]}, [(("home", "town"), "Tver"), (("pets",), "cat")]),
        ({"kind": "Profile", "content": {"name": "Ann"}}, [(("name",), "Ann")]),
        ({"value": "Tver", "source": "chat"}, [(("city",), "Tver")]),
        ({"name": "Ann", "note": "VIP"}, [(("name",), "Ann"), (("note",), "VIP")]),
        ("Tver", [(("city",), "Tver")]),
        ({"name": "Ann", "value": "high"}, [(("name",), "Ann"), (("value",), "high")]),
        ({"date": "1995-04-03", "origin": "Armenia"}, [(("date",), "1995-04-03"), (("origin",), "Armenia")]),
    ],
)
def test_profile_shapes(value, expected):
    assert texts(value, Kind.PROFILE) == expected


def test_facts_in_a_list_fall_back_on_the_rows_source():
    value = {"source": "crm", "facts": [{"text": "a", "source": "chat-2026-10-04"}, {"text": "b"}]}
    first, second = (fact.provenance for fact in facts.read("k", value, None, Kind.FACTS).facts)
    assert (first.channel, first.dated, second.source, second.dated) == ("chat", DAY, "crm", None)


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-10-04", "2026-10-04T00:00:00Z", "2026-10-04 03:00:00+03:00", "2026/10/04", "20261004"),
        *(1791072000, 1791072000000, 1791072000.0, "1791072000", "04.10.2026", "4.10.2026", "04.10.26"),
        *("4 October 2026", "Oct 4th, 2026", "4 октября 2026 г.", "Sun, 04 Oct 2026 00:00:00 GMT", "04.10.2026 00:00"),
    ],
)
def test_dates(spelling):
    assert dates.parse(spelling) == DAY


@pytest.mark.parametrize(
    "spelling", ["04/10/2026", "31.02.2026", "soon", "", 42, True, None, [], "9" * 400, "0001-01-01"]
)
def test_what_is_no_date_or_could_be_two_is_not_guessed(spelling):
    assert dates.parse(spelling) is None


@pytest.mark.parametrize(
    ("source", "channel", "day"),
    [
        ("chat-2026-10-04", "chat", DAY),
        ("Звонок 04.10.2026", "звонок", DAY),
        ("2026-10-04_email", "email", DAY),
        ("import_1791072000", "import", DAY),
        ("crm-import", "crm-import", None),
        ("ticket#20261399", "ticket", None),
        ("call:+17910720001", "call", None),
        ("https://help.example.com/t/1", "help.example.com", None),
        ("0b9d6f0e-aaaa-4bbb-8ccc-0123456789ab", "other", None),
    ],
)
def test_sources(source, channel, day):
    assert (provenance.channel_of(source), dates.find(source)[0]) == (channel, day)


def test_a_new_fact_has_the_agents_keys_and_none_of_its_content():
    examples = [
        {"memory": "x", "user_id": 7, "topic": "health", "source": "chat", "date": "01.02.2026", "rare": 1},
        {"memory": "y", "user_id": 8, "topic": "food", "source": "chat", "date": "02.02.2026"},
    ]
    assert shapes.imitate(examples, text="Tea", person="9", layout=None, now=DAY) == {
        **{"memory": "Tea", "user_id": 9, "topic": "", "source": "staff", "date": "04.10.2026"}
    }
    langmem = [{"kind": "Memory", "content": {"content": "x"}}]
    assert shapes.imitate(langmem, text="Tea", person="9", layout=None, now=DAY) == {
        **{"kind": "Memory", "content": {"content": "Tea"}}
    }
