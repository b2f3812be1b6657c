"""Our shortcuts draw what Django would."""

import pytest
from django.template import defaultfilters
from django.utils import translation
from hypothesis import given
from hypothesis import strategies as st

from memoryadmin.web import quick_tags


@pytest.mark.parametrize("language", ["en", "ru"])
@given(text=st.text("aeи ё«…\u0301\u0306\u2000\u212b☕", max_size=12), length=st.integers(-1, 8))
def test_a_text_is_cut_where_django_cuts_it(language, text, length):
    with translation.override(language):
        expected = text if len(text) <= length else defaultfilters.truncatechars(text, length)
        assert quick_tags.truncatechars(text, length) == expected
