import pickle
import sys

import ormsgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryadmin.errors import InvalidInput
from memoryadmin.rules import blobs, changes, facts, text_files, values
from memoryadmin.rules.config import Kind

NAMES = st.sampled_from(["text", "content", "value", "facts", "source", "date", "kind", "a", "metadata"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)


def test_numbers_keep_every_digit():
    text = '{"a": 0.12345678901234567890123456789, "b": 1.10, "c": ' + "7" * 5000 + "}"
    assert values.dumps(values.loads(text)) == text


def test_a_very_deep_stored_value_is_carried_as_text():
    text = "[" * 3000 + "]" * 3000
    assert values.dumps(values.loads(text)) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": }', "line 1, column 7"),
        ('{"a": NaN}', "not valid JSON"),
        ('{"a": 1, "a": 2}', "twice"),
        ('{"a": "\\u0000"}', "NUL"),
        ('{"\\u0000": 1}', "NUL"),
        ('{"a": "\\ud800"}', "broken Unicode"),
        ('{"a": 1e999999}', "too long"),
        pytest.param("[" * 100_000, "too deeply", id="deep"),
        pytest.param('"' + "я" * 600_000 + '"', "too large", id="large"),
    ],
)
def test_typed_json_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        values.parse_typed(text)


@given(JSON, st.sampled_from(Kind))
def test_every_fact_of_any_value_stands_where_it_says(value, kind):
    for fact in facts.read("k", value, None, kind).facts:
        assert values.same(values.get(value, fact.path), fact.value)
        assert all(values.get(fact.value, part) is not values.MISSING for part in fact.parts)


@given(JSON, JSON)
def test_there_are_differences_exactly_when_values_differ(before, after):
    assert bool(changes.differences(before, after)) == (not values.same(before, after))


def test_revert_keeps_later_changes_elsewhere():
    before, after = {"l": ["a", "b", "c"], "n": 1}, {"l": ["a", "B", "c"], "n": 1}
    assert changes.revert(before, after, {"l": ["z", "a", "B"], "n": 2}) == {"l": ["z", "a", "b"], "n": 2}
    assert changes.revert(["a", "b", "c"], ["a", "c"], ["a", "c", "b"]) == ["a", "c", "b"]
    with pytest.raises(changes.Overtaken):
        changes.revert(before, after, {"l": ["a", "X", "c"], "n": 1})


def test_blobs_are_read_as_data_and_import_nothing():
    named = ormsgpack.packb(ormsgpack.Ext(0, ormsgpack.packb(["tabnanny", "check", "argument"])))
    assert blobs.decode("msgpack", named) == "argument"
    assert "tabnanny" not in sys.modules
    assert blobs.decode("pickle", pickle.dumps(1)) == {"unreadable": "pickle"}
    assert blobs.decode("msgpack", b"\xdc\xff") == {"unreadable": "msgpack"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1251"])
def test_text_files_in_usual_encodings(encoding):
    assert text_files.decode('name = "Пётр"\r\nid = 1\r\n'.encode(encoding)) == 'name = "Пётр"\nid = 1\n'
