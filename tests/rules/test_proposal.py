"""Stores whose true owners are known, read through the proposed configuration."""

import random
import uuid
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryadmin.rules.config import MAX_LAYOUTS, Directory, Kind, OwnerTable, from_toml, to_toml
from memoryadmin.rules.ownership import Ownership, Status
from memoryadmin.rules.proposal import (
    Sample,
    SampledRow,
    SampledTable,
    SampledThread,
    is_id_column,
    is_table_of_interest,
    propose,
)

TEXT = {"content": "Prefers tea to coffee"}


def random_id(seed):
    return str(uuid.UUID(int=random.Random(str(seed)).getrandbits(128), version=4))


def login(n):
    chance = random.Random(n)
    return "".join(chance.choice("bdgklmnprtvz") + chance.choice("aeiou") for _ in range(4))


ID_STYLES = {
    "uuid": random_id,
    "counter": lambda n: str(n + 1),
    "telegram": lambda n: str(381_000_000 + 7919 * n),
    "phone": lambda n: f"+7916{1_000_000 + 37 * n}",
    "name": lambda n: ["alice", "bob", "carol"][n] if n < 3 else login(n),
    "login": login,
    "prefixed": lambda n: f"u-{n + 1}",
    "email": lambda n: f"{login(n)}.k@example.com",
}
# P is the person, and W a random id.
LAYOUTS = [
    "memories.P",
    "P.facts",
    "P",
    "user.P",
    "profile.P",
    "customers.P.notes",
    "todo.CATEGORY.P",
    "memories.ORG.TEAM.P",
    "P.workspaces.W.memory",
    "orgs.W.users.P",
    "память.P",
    "email_assistant.P.collection",
    "users key",
    "crm.facts user_id",
    "tickets customer.id",
]


def people_of(style, count):
    return [ID_STYLES[style](n) for n in range(count)]


def rows_of(layout, people, each=2):
    """Pairs of a row and its true owner."""
    namespace, _, place = layout.partition(" ")
    for n, person in enumerate(people):
        for i in range(1 if place == "key" else each):
            labels = {
                "P": person.replace(".", "_"),
                "W": random_id(("w", n, i)),
                "CATEGORY": ["work", "errands", "garden"][(n + i) % 3],
                "ORG": ["acme", "globex"][n % 2],
                "TEAM": ["platform", "product", "emea"][n % 3],
            }
            prefix = ".".join(labels.get(label, label) for label in namespace.split("."))
            value = TEXT | {"user_id": {"user_id": person}, "customer.id": {"customer": {"id": person}}}.get(place, {})
            yield SampledRow(prefix, person if place == "key" else random_id((layout, n, i)), value), person


def threads_of(people, key="user_id"):
    return [
        SampledThread(random_id(("t", person)), {key: person, "assistant_id": random_id("a"), "step": 3})
        for person in people
    ]


def owner_of(ownership, row, people=()):
    def spellings(label):
        return [person for person in people if ownership.label(person) == label]

    return ownership.of_memory(row.prefix, row.key, ownership.fields_of(row.value), spellings)


def check(owned, threads=(), tables=()):
    proposal = propose(Sample([row for row, _ in owned], threads, tables))
    ownership = Ownership(proposal.config)
    dotted = {person for _, person in owned if "." in person}
    wrong = [(row.prefix, person) for row, person in owned if owner_of(ownership, row, dotted).person != person]
    assert not wrong[:3], [layout.namespace for layout in proposal.config.layouts]
    assert len(proposal.reasons) == len(proposal.config.layouts)
    return proposal


def nobodys(*prefixes):
    return [(SampledRow(prefix, f"entry-{i}", TEXT), "") for prefix in prefixes for i in range(2)]


def layout_for(proposal, row):
    return owner_of(Ownership(proposal.config), row).layout


@pytest.mark.parametrize("conversations", [False, True])
@pytest.mark.parametrize("style", ID_STYLES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_alone(layout, style, conversations):
    for count in (1, 3, 14):
        people = people_of(style, count)
        owned = list(rows_of(layout, people))
        if (layout, style, count, conversations) == ("P", "login", 1, False):
            # One unknown word, with nothing around it, could be anything.
            assert propose(Sample([row for row, _ in owned])).notes
        else:
            check(owned, threads_of(people) if conversations else ())


@pytest.mark.parametrize("conversations", [False, True])
@pytest.mark.parametrize("count", [1, 3, 14])
@pytest.mark.parametrize("style", ID_STYLES)
def test_all_layouts_in_one_store(style, count, conversations):
    people = people_of(style, count)
    owned = [pair for layout in LAYOUTS for pair in rows_of(layout, people)]
    owned += nobodys("handbook.returns", "handbook.shipping", "cache.geo", "memories.global")
    check(owned, threads_of(people) if conversations else ())


@pytest.mark.parametrize("seed", range(20))
def test_agents_with_different_ids_in_one_store(seed):
    chance = random.Random(seed)
    owned, threads = nobodys("faq"), []
    for layout, style in zip(chance.sample(LAYOUTS, 3), chance.sample(sorted(ID_STYLES), 3), strict=True):
        people = people_of(style, 15)
        owned += rows_of(layout, people)
        threads += threads_of(people) if chance.random() < 0.5 else []
    check(owned, threads)


@pytest.mark.parametrize("style", ["uuid", "login"])
def test_a_random_part_of_a_large_store(style):
    owned = []
    for n, layout in enumerate(["memories.ORG.TEAM.P", "P.facts", "todo.CATEGORY.P", "users key"]):
        owned += rows_of(layout, [ID_STYLES[style](n * 1000 + i) for i in range(1000)], each=1)
    check(owned, threads_of([ID_STYLES[style](i) for i in range(0, 40_000, 50)]))


def test_literal_text_is_stripped_only_when_the_bare_id_is_the_real_one():
    rows = [SampledRow(f"user_{n}.facts", "k", TEXT) for n in (7, 8, 9)]
    assert check([(row, row.prefix[5]) for row in rows], threads_of([7, 8])).notes
    check([(row, row.prefix[:6]) for row in rows], threads_of(["user_7"]))
    check([(row, row.prefix[:6]) for row in rows])


def test_one_id_in_two_wrappings_is_one_person():
    people = people_of("telegram", 3)
    check([(SampledRow(f"{word}_{p}", "k", TEXT), p) for p in people for word in ("memories", "profile")])


def test_literal_text_in_the_key():
    people = people_of("uuid", 3)
    check([(SampledRow("state", f"profile:{p}", TEXT), p) for p in people], threads_of(people))


@pytest.mark.parametrize("person_first", [False, True])
def test_two_anonymous_ids_are_a_close_call_until_conversations_settle_it(person_first):
    people = people_of("uuid", 6)
    owned = []
    for n, person in enumerate(people):
        for i in range(2):
            labels = (person, random_id((n, i))) if person_first else (random_id(("org", n % 2)), person)
            owned.append((SampledRow(".".join(("memories", *labels)), str(i), TEXT), person))
    assert any("Close call" in note for note in propose(Sample([row for row, _ in owned])).notes)
    assert not check(owned, threads_of(people)).notes


def test_a_guess_from_spelling_alone_is_noted():
    assert check(list(rows_of("memories.P", people_of("uuid", 3)))).notes
    assert not check(list(rows_of("user.P", people_of("uuid", 3)))).notes
    under_orgs = [SampledRow(f"{random_id(n % 2)}.{login(n)}", "k", TEXT) for n in range(20)]
    assert any("Close call" in note for note in propose(Sample(under_orgs)).notes)


def test_an_organisation_is_not_a_person_in_its_own_trees():
    orgs = [random_id(("org", n)) for n in range(3)]
    owned = [(SampledRow(f"{orgs[n % 3]}.users.{p}", "k", TEXT), p) for n, p in enumerate(people_of("uuid", 9))]
    check(owned + nobodys(*(f"{org}.settings" for org in orgs)))


def test_numbered_things_are_not_the_people_with_the_same_numbers():
    people = people_of("counter", 9)
    check([*rows_of("memories.P", people), *nobodys("products.1", "products.2", "docs.3")], threads_of(people))


def test_contacts_and_authors_are_not_owners():
    people = people_of("uuid", 3)
    owned = [(SampledRow(f"{p}.contacts", "bob@example.com", {"name": "Bob"}), p) for p in people]
    owned += [(SampledRow("handbook", f"page-{p}", TEXT | {"author": p}), "") for p in people]
    check(owned, threads_of(people))


def test_a_catch_all_covers_unseen_trees_unless_it_would_swallow_others():
    owned = list(rows_of("P.facts", people_of("uuid", 5)))
    assert [layout.namespace for layout in check(owned).config.layouts] == ["{person}.**"]

    proposal = check(owned + nobodys("zebra.stripes", "handbook.returns"))
    ownership = Ownership(proposal.config)
    assert ownership.of_memory("zebra.stripes", "k", {}).status is Status.UNASSIGNED
    assert ownership.of_memory("handbook.unseen", "k", {}).status is Status.SHARED
    assert any("zebra" in note for note in proposal.notes)


def test_a_store_without_people_is_shared_with_a_note():
    proposal = check(nobodys("memories", "agent.instructions"))
    assert [layout.shared for layout in proposal.config.layouts] == [True, True]
    assert proposal.notes


def test_an_empty_store():
    proposal = propose(Sample([]))
    assert proposal.config.layouts == ()
    assert proposal.notes


@pytest.mark.parametrize("dots", ["-", "_", "_dot_", ","])
@pytest.mark.parametrize("conversations", [False, True])
def test_dots(dots, conversations):
    people = ["ann.lee@mail.example.com", "bob@my-shop.ru"]
    owned = [(SampledRow("memories." + p.replace(".", dots), "k", TEXT), p) for p in people]
    assert check(owned, threads_of(people) if conversations else ()).config.people.dots == dots


@pytest.mark.parametrize(
    ("row", "kind"),
    [
        (SampledRow("u-1.профиль", "k", TEXT), Kind.PROFILE),
        (SampledRow("u-1.memories", "profile", {"city": "Perm"}), Kind.PROFILE),
        (SampledRow("u-1.about", "k", {"name": "Ann", "city": "Perm"}), Kind.PROFILE),
        (SampledRow("u-1.about", "name", {"value": "Ann"}), Kind.PROFILE),
        (SampledRow("u-1.past", "k", {"kind": "Episode", "content": {"result": "ok"}}), Kind.EPISODES),
        (SampledRow("u-1.context", "k", TEXT, expires=True), Kind.NOTES),
        (SampledRow("instructions.u-1", "k", TEXT), Kind.INSTRUCTIONS),
        (SampledRow("u-1.filesystem", "/a/b.md", {"content": ["one", "two"]}), Kind.DOCUMENTS),
    ],
)
def test_kinds(row, kind):
    fact = SampledRow("u-1.memories", "1", TEXT)
    proposal = check([(row, "u-1"), (fact, "u-1")])
    assert (layout_for(proposal, row).kind, layout_for(proposal, fact).kind) == (kind, Kind.FACTS)


def test_a_text_field_only_for_an_unusual_name():
    usual = SampledRow("u-1.facts", "k", TEXT | {"why": "said so twice"})
    unusual = SampledRow("u-1.insights", "k", {"learning": "Prefers tea", "at": "2026-10-04 10:00"})
    proposal = check([(usual, "u-1"), (unusual, "u-1")])
    assert [layout_for(proposal, row).text_field for row in (usual, unusual)] == [None, "learning"]


@pytest.mark.parametrize(
    ("values", "names", "contacts"),
    [
        ({"k": {"last_name": "Lee", "first_name": "Ann", "tel": "1"}}, ("first_name", "last_name"), ("tel",)),
        (
            {"k": {"kind": "P", "content": {"user_name": "Ann", "pet": {"name": "Rex"}, "contact": {"email": "a"}}}},
            ("user_name",),
            ("contact.email",),
        ),
        ({"имя": {"value": "Анна"}, "телефон": {"value": "1"}}, ("имя",), ("телефон",)),
    ],
)
def test_name_and_contact_fields(values, names, contacts):
    people = propose(Sample([SampledRow("u-1.profile", key, value) for key, value in values.items()])).config.people
    assert (people.name_fields, people.contact_fields) == (names, contacts)


@pytest.mark.parametrize("style", ["uuid", "counter"])
def test_metadata_keys(style):
    people = people_of(style, 5)
    threads = [
        SampledThread(random_id(("t", p)), {"customerId": p, "org_id": people[0], "run_id": p, "step": 1})
        for p in people
    ]
    section = check(list(rows_of("memories.P", people)), threads).config.threads
    assert section.metadata_keys == ("user_id", "langgraph_user_id", "customerId")


@pytest.mark.parametrize("style", ID_STYLES)
@pytest.mark.parametrize("form", ["{p}", "user-{p}-session", "{p}@@{random}", "{random}:{p}", "{p}:{word}"])
def test_conversations_named_after_their_person(form, style):
    people = people_of(style, 6)
    ids = {form.format(p=p, random=random_id((p, "t")), word=login(p)): p for p in people}
    proposal = check(list(rows_of("memories.P", people)), [SampledThread(text, {}) for text in ids])
    ownership = Ownership(proposal.config)
    found = {text: ownership.of_conversation(text, (), people.__contains__).person for text in ids}
    if (form, style) == ("{p}", "counter"):
        assert set(found.values()) == {""}
        assert proposal.notes
    else:
        assert found == ids


@pytest.mark.parametrize("style", ID_STYLES)
def test_random_conversation_ids_name_nobody(style):
    people = people_of(style, 30)
    threads = [SampledThread(text, {}) for text in [people[0], *(random_id(("t", n)) for n in range(50))]]
    assert check(list(rows_of("memories.P", people)), threads).config.threads.id_patterns == ()


def test_directory_and_owner_table():
    people = people_of("uuid", 4)
    chats = [random_id(("t", p)) for p in people]
    tables = [
        SampledTable("public.auth_user", {"id": ["1"], "username": ["root"], "email": ["root@example.com"]}),
        SampledTable("public.customers", {"id": people, "full_name": [], "email": [], "email_verified": []}),
        SampledTable("public.messages", {"id": ["1", "2"], "chat_id": chats, "user_id": people}),
        SampledTable("public.chats", {"id": chats, "user_id": people, "title": []}),
    ]
    config = check(list(rows_of("memories.P", people)), [SampledThread(text, {}) for text in chats], tables).config
    assert config.people.directory == Directory(
        name="public.customers", name_column="full_name", contact_columns=("email",)
    )
    assert config.threads.owner_table == OwnerTable(name="public.chats", thread_column="id", person_column="user_id")
    assert all(is_table_of_interest(table.name, list(table.columns)) for table in tables)


def test_other_tables_and_columns_are_not_sampled():
    assert not is_table_of_interest("public.orders", ["id", "customer_id", "total"])
    assert not is_table_of_interest("public.checkpoints", ["thread_id", "checkpoint_id"])
    assert all(map(is_id_column, ["id", "userId", "thread_id", "email"]))
    assert not any(map(is_id_column, ["password", "hashed_password", "api_key", "paid", "title"]))


def test_index_fields():
    fields = ["text", "items[*].0", "items[*].11", "meta.title"]
    assert propose(Sample([], vector_fields=fields)).config.store.index_fields == ("items[*]", "meta.title", "text")
    assert propose(Sample([])).config.store.index_fields == ("$",)


def test_more_trees_than_a_configuration_can_hold():
    rows = [SampledRow(f"{login(n)}_memories.u-{n}", "k", TEXT) for n in range(210)]
    proposal = propose(Sample(rows))
    assert len(proposal.config.layouts) == MAX_LAYOUTS
    assert proposal.notes


WORDS = ["", " ", "*", "**", "{person}", "{x}", "a*b", "users", "handbook", "profile", "user_id", "id", "name", "1"]
WORDS += ["alice", "user_1", "a@b-c", "a@b.c", "\x00", "²", "x" * 600, "{x}_facts", "content", "value", "thread_id"]
words = st.sampled_from(WORDS) | st.text(max_size=4)
texts = st.builds(str.join, st.sampled_from([".", ".", "_", "-"]), st.lists(words, max_size=4))
scalars = words | st.none() | st.booleans() | st.integers() | st.floats() | st.just(Decimal("1e99999"))
documents = st.recursive(scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=3))
samples = st.builds(
    Sample,
    st.lists(st.builds(SampledRow, texts, words, documents, st.booleans()), max_size=6),
    st.lists(st.builds(SampledThread, texts, st.dictionaries(words, scalars, max_size=2)), max_size=3),
    st.lists(
        st.builds(SampledTable, words, st.dictionaries(words, st.lists(words, max_size=2), max_size=3)), max_size=2
    ),
    st.lists(texts, max_size=2),
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(samples)
def test_odd_input_gives_a_valid_configuration(sample):
    proposal = propose(sample)
    assert from_toml(to_toml(proposal.config)) == proposal.config
    assert len(proposal.reasons) == len(proposal.config.layouts)
