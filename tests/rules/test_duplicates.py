import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryadmin.rules.detectors import duplicates
from memoryadmin.rules.detectors.signals import Pair, Statement


def found(*facts, similar=()):
    statements = [fact if isinstance(fact, Statement) else Statement(fact) for fact in facts]
    return [(pair.older, pair.newer, pair.reason) for pair in duplicates.find(statements, similar)]


def test_a_pair_spans_both_whole_texts():
    statements = [Statement("Lives in Leeds"), Statement("LIVES IN  LEEDS.")]

    assert duplicates.find(statements) == [Pair(0, 1, "same_text", (0, 14), (0, 16))]


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("Пьёт зелёный чай", "Клиентка пьет зеленый чай"),
        ("Allergic to shellfish", "Alergic to shelfish"),
        ("Is allergic to penicillin", "Anna has a penicillin allergy"),
        ("Prefers e-mail to phone calls", "Prefers email over phone calls"),
        ("Банк заблокировал карту", "Карта заблокирована банком"),
        ("Dislikes cilantro", "Doesn't like coriander"),
        ("Speaks French and German", "Speaks German and French"),
        ("Needs a wheelchair", "Needs a wheel chair"),
        ("Birthday is on March 5th", "Birthday: 5 March"),
        ("Живёт в Санкт-Петербурге", "Проживает в Питере"),
        ("Consults for charities", "Is a consultant to charities"),
        ("Реставрирует иконы", "Занимается реставрацией икон"),
        ("Applied for a grant", "Submitted a grant application"),
        ("Волнуется перед выступлениями", "Нервничает перед выступлениями"),
        ("Drives a Mazda", "Drives a Mazda car"),
        ("Hopes to buy a boat", "Wants to buy a boat"),
        ("Finishes work at 5 p.m.", "Finishes work at 17:00"),
        ("Бюджет 40 тыс.", "Бюджет: 40 000"),
        ("Не ест мясо", "Вегетарианец"),
        (Statement("Moscow", "city"), "Lives in Moscow"),
        (Statement("Москва", "city"), Statement("Moscow", "city")),
    ],
)
def test_a_reworded_fact_is_a_duplicate(older, newer):
    assert found(older, newer) == [(0, 1, "reworded")]


@pytest.mark.parametrize("similar", [(), [(0, 1)]])
@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("Allergic to nuts", "Allergic to shellfish"),
        ("Order 1234 was late", "Order 1243 was late"),
        ("Lives in Tver", "Mother lives in Tver"),
        ("Lives in Paris", "Used to live in Paris"),
        ("Любит острое", "Не любит острое"),
        ("Prefers tea over coffee", "Prefers coffee over tea"),
        ("Предпочитает поезд самолёту", "Предпочитает самолёт поезду"),
        ("Moves money from savings to checking", "Moves money from checking to savings"),
        ("Tea at home, coffee at work", "Coffee at home, tea at work"),
        ("Anna likes jazz", "Boris likes jazz"),
        ("Owes Mark $50", "Mark owes her $50"),
        ("Loves Austria", "Loves Australia"),
        ("Has a dog", "Wants a dog"),
        ("Plays golf", "Watches golf"),
        ("Is a dentist", "Needs a dentist"),
        ("Просит увеличить лимит", "Просит снизить лимит"),
        ("Gave Nina a scarf", "Got a scarf from Nina"),
        ("Likes Korean food", "Likes Korean cars"),
        ("Starts at 7 am", "Starts at 7 pm"),
        ("Needs vitamin A", "Needs vitamin D"),
        ("Has asthma", "Has asthma and carries an inhaler on long walks"),
        (Statement("Moscow", "city"), Statement("Moscow", "birth city")),
        (Statement("true", "newsletter"), Statement("true", "verified")),
        ("", " "),
    ],
)
def test_different_facts_stay_apart_even_when_embeddings_are_close(older, newer, similar):
    assert found(older, newer, similar=similar) == []


def test_close_embeddings_find_a_paraphrase():
    facts = ("Hates waiting on hold", "Likes jazz", "Does not like phone queues")

    assert found(*facts) == []
    assert found(*facts, similar=[(2, 0)]) == [(0, 2, "close_meaning")]


def test_close_embeddings_vouch_for_an_unlisted_verb():
    facts = ("Annotates legal contracts", "Redlines legal contracts")

    assert found(*facts) == []
    assert found(*facts, similar=[(0, 1)]) == [(0, 1, "close_meaning")]


def test_every_copy_is_paired_with_the_oldest():
    facts = ("Likes jazz", "Has a cat", "User likes jazz", "user likes jazz", "Likes jazz")

    assert [pair[:2] for pair in found(*facts)] == [(0, 2), (0, 3), (0, 4)]


def test_a_copy_is_found_among_thousands_of_lookalikes():
    orders = [f"Order {number} was delivered late" for number in range(1000, 3000)]

    assert found(*orders, "The order 2500 was delivered late") == [(1500, 2000, "reworded")]


@pytest.mark.parametrize("reason", ["same_text", "reworded", "close_meaning"])
def test_every_reason_is_explained(reason):
    assert duplicates.explain(reason).endswith(".")


WORDS = st.sampled_from(["likes", "not", "tea", "Anna", "User", "over", "чай", "без", "не", "2", ",", ":", "A", "free"])
TEXTS = st.lists(WORDS | st.text(max_size=4), max_size=6).map(" ".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.builds(Statement, TEXTS, st.sampled_from(["", "", "city"])), max_size=6))
def test_each_copy_has_one_original_that_is_no_copy_itself(statements):
    statements += statements
    pairs = duplicates.find(statements, [(0, 1)] if statements else [])
    copies = [pair.newer for pair in pairs]

    assert len(copies) == len(set(copies))
    assert all(pair.older < pair.newer and pair.older not in copies for pair in pairs)
    assert all(
        i in copies for i in range(len(statements) // 2, len(statements)) if statements[i].text.strip().isalnum()
    )
