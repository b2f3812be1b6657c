import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from memoryadmin.rules import mentions
from memoryadmin.rules.sieve import Sieve

SOUGHT = mentions.Sought(
    {"u-1": ["u-1"], "42": ["42"], "Jo Ann": ["Jo Ann"]},
    {"u-1": [mentions.contact_key("Ann.Lee@example.com"), mentions.contact_key("+7 900 000-12-34")]},
)
SIEVE = Sieve(["u-1", "42", "Jo Ann"], ["ann.lee@example.com", "9000001234"])


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("Referred by u-1.", "Referred by [erased]."),
        ("(u-1), chat:u-1:x, «u-1»", "([erased]), chat:[erased]:x, «[erased]»"),
        ("friend of 42, and of Jo Ann", "friend of [erased], and of [erased]"),
        ("Write to ANN.LEE@Example.com.", "Write to [erased]."),
        ("тел. 8 (900) 000 12 34, вечером", "тел. [erased], вечером"),
        ("+79000001234 or 9000001234", "[erased] or [erased]"),
        ("order 5512 900-000-12-34", "order 5512 [erased]"),
    ],
)
def test_whole_tokens_are_found_and_pass_the_sieve(text, redacted):
    assert SOUGHT.redact(text) == redacted
    assert SIEVE.passing([b"u-10 and 142", json.dumps(f"\n{text}", ensure_ascii=False).encode()], whole_ids=True) == [1]


awkward = st.text('ab1 -."\\/\n\x0bЖё@', min_size=1, max_size=6)


@given(person=awkward, before=awkward, after=awkward, escapes=st.lists(st.booleans(), max_size=2))
def test_the_sieve_passes_every_mention_however_json_writes_it(person, before, after, escapes):
    text = f"{before}{person}{after}"
    assume(mentions.Sought({person: [person]}, {}).hits(text))
    for only_ascii in escapes:
        text = json.dumps(text, ensure_ascii=only_ascii)
    assert Sieve([person], []).passing([text.encode()], whole_ids=len(escapes) < 2) == [0]


@given(st.lists(st.sampled_from([b"", b"ann", b"\0to", b"to ann", b"annto\0to", b"t", b"o ann"])))
def test_the_sieve_judges_a_batch_as_it_judges_each_text(texts):
    sieve = Sieve(["u-1"], [], ["ann"], ["to"])
    expected = [place for place, text in enumerate(texts) if b"to" in text and b"ann" in text]
    assert sieve.passing(texts, whole_ids=True) == expected


def test_a_name_passes_the_sieve_only_in_a_relation():
    texts = ['{"predicate": "knows", "object": "ФЁДОР Орлов"}', '{"text": "Фёдор Орлов"}', '{"predicate": "likes"}']
    sieve = Sieve(["u-1"], [], ["федор орлов"], ["predicate"])
    assert sieve.passing([text.encode() for text in texts], whole_ids=True) == [0]


@pytest.mark.parametrize(
    "text",
    [
        *("u-10", "U-1", "menu-1", "u-1-b", "u-1.5", "u-1_x", "420", "4.42", "10:42", "1,42", "42,5", "Jo Anne"),
        *(
            "joann.lee@example.com",
            "ann.lee@example.com.au",
            "x.ann.lee@example.com",
            "900 000-12-345",
            "12345679000001234",
        ),
    ],
)
def test_parts_of_other_tokens_are_not(text):
    assert SOUGHT.hits(text) == []


def test_a_value_is_redacted_in_names_strings_and_numbers_alone():
    value = {"u-1": [42, 4.5, True, None, "by u-1"], "n": 420}
    assert mentions.rewrite(value, SOUGHT.redact) == {
        "[erased]": ["[erased]", 4.5, True, None, "by [erased]"],
        "n": 420,
    }
