"""Shortcuts through bytes and plain strings give what the general way does."""

import re

import simplejson
from hypothesis import given
from hypothesis import strategies as st

from memoryadmin.rules import letters, values

CP1251 = bytes(range(256)).decode("cp1251", "ignore")


@given(st.text(CP1251) | st.text())
def test_words_are_those_that_a_regular_expression_finds(text):
    for one in (text, CP1251):
        assert letters.words_of(one) == " ".join(re.findall(r"[^\W_]+", one))


@given(st.lists(st.text() | st.just('"\\\n\x7f\u2028é')))
def test_a_tuple_of_texts_is_spelt_as_stored_tokens_have_it(texts):
    assert values.dumps(tuple(texts)) == simplejson.dumps(texts, ensure_ascii=False)
