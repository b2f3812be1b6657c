from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryadmin.errors import InvalidInput
from memoryadmin.rules import config
from memoryadmin.rules.ownership import Ownership, kind_of, unsettled
from tests.support.staff import LAYOUTS


def whose(toml, prefix, key="k", value=None, known=()):
    rules = Ownership(config.from_toml(toml))
    owner = rules.of_memory(
        prefix, key, rules.fields_of(value), lambda label: [one for one in known if rules.label(one) == label]
    )
    return owner.person or (owner.status, *sorted(owner.candidates))


def layouts(*namespaces):
    return "".join(f'[[layouts]]\nnamespace = "{namespace}"\n' for namespace in namespaces)


@pytest.mark.parametrize(
    ("prefix", "key", "value", "expected"),
    [
        ("u-1", "k", {}, "u-1"),
        ("u-1.a.b.c", "k", {}, "u-1"),
        ("memories.acme.u-1", "k", {}, "u-1"),
        ("memories.acme", "k", {}, ("unassigned",)),
        ("memories.acme.u-1.deeper", "k", {}, ("unassigned",)),
        ("users", "a.b/c", {}, "a.b/c"),
        ("users.profile", "k", {}, ("unassigned",)),
        ("handbook", "k", {}, ("shared",)),
        ("handbook.profile", "k", {}, ("shared",)),
        ("crm.facts", "k", {"customer": {"id": 42}}, "42"),
        ("crm.facts", "k", {"customer": {"id": 42.0}}, "42"),
        ("crm.facts", "k", {"customer": {"id": "042"}}, "042"),
        ("crm.facts", "k", {"customer": {"id": True}}, ("unassigned",)),
        ("crm.facts", "k", {"customer": {"id": " "}}, ("unassigned",)),
        ("crm.facts", "k", {"customer": {"id": ["a", "b"]}}, ("ambiguous", "a", "b")),
        ("crm.facts", "k", "not an object", ("unassigned",)),
    ],
)
def test_whose_row(prefix, key, value, expected):
    assert whose(LAYOUTS, prefix, key, value) == expected


def test_most_literal_labels_win_and_ties_between_owners_are_ambiguous():
    assert whose(layouts("a.{person}.*", "a.b.{person}"), "a.b.c") == "c"
    assert whose(layouts("a.{person}.*", "a.*.{person}"), "a.b.c") == ("ambiguous", "b", "c")
    assert whose(layouts("a.{person}.*", "a.*.{person}"), "a.b.b") == "b"
    assert whose(layouts("a.{person}", "a.**"), "a.b") == ("ambiguous", "b")


def test_a_person_inside_literal_text():
    assert whose(layouts("user_{person}.**"), "user_42.x") == "42"
    assert whose(layouts("user_{person}.**"), "user_.x") == ("unassigned",)


PATTERNS = ["{person}", "{person}.**", "{person}.a", "a.{person}", "a.*.{person}", "*.{person}.**", "a.**", "*.b"]
PATTERNS += ["u_{person}.**", "a.u_{person}", "a.{person}.b"]
NAMESPACES = st.lists(st.sampled_from(["a", "b", "x", "y", "u_x", "u_", "", " ", "z" * 501]), min_size=1, max_size=3)
MORE = st.sampled_from(["", "", 'key = "k"\n', 'person_field = "id"\n'])
CHOSEN = st.dictionaries(st.sampled_from(PATTERNS), MORE, min_size=1)


def configured(chosen):
    return config.from_toml("".join(layouts(namespace) + more for namespace, more in chosen.items()))


@given(CHOSEN, st.lists(NAMESPACES.map(".".join), min_size=20, max_size=40))
def test_namespaces_that_share_an_outline_get_the_owner_that_each_would_get_alone(chosen, prefixes):
    settings = configured(chosen)
    quick, thorough = Ownership(settings), Ownership(settings)
    thorough._of_outline = lambda namespace: None
    for prefix in prefixes:
        assert quick.of_memory(prefix, "k", {"id": "y"}) == thorough.of_memory(prefix, "k", {"id": "y"})


@given(CHOSEN, st.sampled_from(PATTERNS), MORE)
def test_a_change_of_layouts_changes_no_owner_outside_the_namespaces_that_it_unsettles(chosen, namespace, more):
    old, new = configured(chosen), configured(dict(reversed((chosen | {namespace: more}).items())))
    concerned, both = unsettled(old, new), [Ownership(old), Ownership(new)]
    assert unsettled(new, old) == concerned
    for labels in (labels for length in (1, 2, 3) for labels in product(["a", "b", "x", "u_x"], repeat=length)):
        if all(pattern.match(labels) is None for pattern in concerned):
            before, after = (rules.of_memory(".".join(labels), "k", {"id": "y"}) for rules in both)
            assert (before.status, before.candidates) == (after.status, after.candidates)


def test_dots():
    toml = layouts("{person}") + '[people]\ndots = "-"'
    assert whose(toml, "a-b@x") == "a-b@x"
    assert whose(toml, "a-b@x", known=["a.b@x"]) == "a.b@x"
    assert whose(toml, "a-b@x", known=["a.b@x", "a-b@x"]) == ("ambiguous", "a-b@x", "a.b@x")


@pytest.mark.parametrize(
    ("added", "may_change_owners"),
    [
        ('kind = "notes"', False),
        ('text_field = "said"', False),
        ('key = "k"', True),
        ('person_field = "id"', True),
        ('[people]\ndots = "-"', True),
        (layouts("b.{person}"), True),
    ],
)
def test_which_settings_decide_owners(added, may_change_owners):
    before, after = (config.from_toml(layouts("a.{person}") + more) for more in ("", added))
    assert (before.owning != after.owning) == may_change_owners


def test_kind_field():
    [layout] = config.from_toml(layouts("{person}") + 'kind_field = "type"').layouts
    assert [kind_of(layout, {"type": name}) for name in ("Episode", "notes", "x", 1)] == [
        *("episodes", "notes", "facts", "facts")
    ]


@pytest.mark.parametrize(
    ("thread", "recorded", "expected"),
    [
        ("user-42-session", [], {"42"}),
        ("user-42-session", ["7"], {"7"}),
        ("x", ["7", "8"], {"7", "8"}),
        ("u-1-abc", [], {"u-1"}),
        ("v-2-abc", [], {"v", "v-2"}),
        ("plain", [], set()),
    ],
)
def test_whose_conversation(thread, recorded, expected):
    rules = Ownership(config.from_toml('[threads]\nid_patterns = ["user-{person}-session", "{person}-*"]'))
    assert rules.of_conversation(thread, recorded, {"u-1"}.__contains__).candidates == expected


@pytest.mark.parametrize(
    ("toml", "named"),
    [
        ("\n", "empty"),
        ("[stor]", "Unknown key stor"),
        (layouts("a") + "txt_field = 'x'", r"Unknown key layouts\[1\].txt_field"),
        ("[store]\nschema_name = 'x'", "Unknown key store.schema_name"),
        (layouts("a") + "kind = 'fact'", "kind"),
        (layouts("a.**.b"), "last label"),
        (layouts("a..b"), "empty label"),
        (layouts("a.{user}"), "{user}"),
        (layouts("a*"), "whole label"),
        (layouts("a") + "schema = '{}'", "properties"),
        (layouts("a") + """schema = '{"properties": {"a": {"$ref": "other.json"}}}'""", "not inside the schema"),
        ("[people]\ndots = '.'", "dot"),
        ("[threads]\nid_patterns = ['{person}*']", "separator"),
        ("[threads]\nmetadata_keys = 'user_id'", "must be a list"),
        ("[store", "line 1|end of document"),
    ],
)
def test_a_bad_configuration_names_its_fault(toml, named):
    with pytest.raises(InvalidInput, match=named):
        config.from_toml(toml)


def test_a_configuration_survives_toml():
    schema = """kind = "profile"\nschema = '{"properties": {"z": {"default": null}, "a": {"title": "Имя\\\\"}}}'"""
    first = config.from_toml(LAYOUTS + layouts("p.{person}") + schema)
    again = config.from_toml(config.to_toml(first))
    assert again == first
    assert list(again.layouts[-1].json_schema["properties"]) == ["z", "a"]
