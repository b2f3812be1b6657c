"""The guard's quick paths give what the review queue's rules give."""

import json
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from memoryadmin.agent import journal, quick_schema
from memoryadmin.agent.screening import Draft
from memoryadmin.rules import config, profile_schema
from memoryadmin.rules.config import Kind
from memoryadmin.rules.detectors import one_memory
from memoryadmin.rules.detectors.hits import Row
from memoryadmin.rules.patterns import Address
from tests.agent.scripts import CARD, ORDER

NAMES = st.sampled_from(["text", "facts", "value", "name", "home", "discount", "pin", "confidence", "source"])
LEAVES = st.sampled_from(
    ["Likes tea", 'Любит "чай"\n', CARD, ORDER, ORDER * 2, "50% for life", "1234", "low", 0.2, 0.9, 30, None]
)
INNER = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner), max_leaves=3)
HOME = {"properties": {"name": {"maxLength": 9}}}
SCHEMA = {"properties": {"name": {"type": "string"}, "home": HOME, "facts": {"items": HOME}, "pin": {}}}


@settings(max_examples=200)
@given(st.dictionaries(NAMES, INNER, max_size=2), st.sampled_from(Kind), st.sampled_from(["k", "pin", ORDER]))
def test_the_quick_paths_agree_with_the_rules(value, kind, key):
    rules, draft = config.Config(), Draft(Address("u", key), value, None, kind)
    row = Row(draft.address, value, draft.reading, kind, expires=True)
    hits = one_memory.examine(row, rules.review, is_foreign=None, now=datetime(2030, 1, 1, tzinfo=UTC))
    assert {problem.reason.value for problem in draft.problems(rules)} == {hit.rule.value for hit in hits}
    assert {fact.fingerprint for fact in draft.reading.facts} <= set(journal._fingerprints(draft, json.dumps(value)))
    assert not (quick_schema.fits(SCHEMA, value) and profile_schema.violations(SCHEMA, value))
