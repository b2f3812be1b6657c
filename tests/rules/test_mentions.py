import re

import pytest

from memoryadmin.rules import mentions

SOUGHT = mentions.Sought(
    {"u-1": ["u-1"], "42": ["42"], "Jo Ann": ["Jo Ann"]},
    {"u-1": [mentions.contact_key("Ann.Lee@example.com"), mentions.contact_key("+7 900 000-12-34")]},
)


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
def test_whole_tokens_are_found_and_pass_the_prefilter(text, redacted):
    assert SOUGHT.redact(text) == redacted
    assert re.search(SOUGHT.prefilter, text, re.IGNORECASE)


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
