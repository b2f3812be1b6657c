import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryadmin.rules.detectors import contradictions
from memoryadmin.rules.detectors.signals import Statement


def clashes(*facts):
    statements = [fact if isinstance(fact, Statement) else Statement(fact) for fact in facts]
    return [
        (
            pair.reason,
            statements[pair.older].text[slice(*pair.older_span)],
            statements[pair.newer].text[slice(*pair.newer_span)],
        )
        for pair in contradictions.find(statements)
    ]


@pytest.mark.parametrize(
    ("older", "newer", "clash"),
    [
        ("Живёт в Москве", "Переехал в Казань", ("other_value", "Москве", "Казань")),
        ("The landlord is Ortiz", "The landlord is Novak", ("other_value", "Ortiz", "Novak")),
        ("Уборка по средам", "Уборку перенесли на субботу", ("other_value", "средам", "субботу")),
        ("Велосипед синий", "Велосипед — красный", ("other_value", "синий", "красный")),
        (Statement("Moscow", "city"), "Has moved to Kazan", ("other_value", "Moscow", "Kazan")),
        (Statement("42", "shoe_size"), Statement("44", "shoeSize"), ("other_value", "42", "44")),
        ("Works at Acme", "Started a new job at Globex", ("other_value", "Acme", "Globex")),
        ("Has two children", "Has three kids", ("other_value", "two", "three")),
        ("Любимый цвет — синий", "Любимый цвет зелёный", ("other_value", "синий", "зелёный")),
        ("Is on the Basic plan", "Upgraded to Premium", ("other_value", "Basic", "Premium")),
        ("Замужем", "Недавно развелась", ("opposite", "Замужем", "развелась")),
        ("Prefers email", "Prefers to be contacted by phone", ("opposite", "email", "phone")),
        ("Likes tea over coffee", "Likes coffee over tea", ("opposite", "tea over coffee", "coffee over tea")),
        ("Drinks coffee black", "Takes coffee with milk", ("denied", "black", "coffee with milk")),
        ("Loves jazz", "Hates jazz", ("denied", "jazz", "Hates jazz")),
        ("Has a cat", "Has no pets", ("denied", "cat", "no pets")),
        ("Есть машина", "Продал машину", ("ended", "машина", "Продал машину")),
        ("Smokes a lot", "Quit smoking in January", ("ended", "Smokes", "Quit smoking")),
        ("Вегетарианка", "Любит шашлык", ("restriction", "Вегетарианка", "шашлык")),
    ],
)
def test_the_clashing_words_are_marked(older, newer, clash):
    assert clashes(older, newer) == [clash]
    assert contradictions.explain(clash[0]).endswith(".")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Lives in Boston", "Mother lives in Tampa"),
        ("Anna lives in Boston", "Peter lives in Tampa"),
        ("Born in Dublin", "Lives in Leeds"),
        ("Used to live in Chicago", "Lives in Seattle"),
        ("Wants to move to Spain", "Lives in Cardiff"),
        (Statement("Moscow", "city"), "Живёт в Москве"),
        ("Lives in Texas", "Moved to Austin"),
        ("Живёт в Москве", "Живёт на улице Ленина"),
        ("Drinks coffee black at work", "Takes coffee with milk at home"),
        ("Likes running", "Doesn't like running in the rain"),
        ("Prefers email for invoices", "Prefers SMS for delivery updates"),
        ("Speaks English", "Speaks German"),
        ("Shoe size 8", "Dress size 12"),
        ("Colleague is Ivy", "Colleague is Ben"),
        ("Brother Ian lives in Oslo", "Brother Leo lives in Paris"),
        ("Работает архитектором", "Работает архитекотром"),
        ("Is vegetarian", "Buys chicken for her dog"),
        ("Is vegan", "Drinks oat milk"),
        ("Is married", "Books a single room"),
        ("Хочет бросить курить", "Курит"),
        ("Has no children", "Works with children"),
        ("Ordered 3 mugs", "Ordered 5 mugs"),
        ("Wakes at 18:00", "Wakes at 6 pm"),
        (Statement("chess", "hobby"), Statement("tennis", "hobby")),
    ],
)
def test_compatible_facts_are_left_alone(one, other):
    assert clashes(one, other) == clashes(other, one) == []


def test_templated_facts_raise_no_alarm():
    assert clashes(*(f"Order {number} was delivered late" for number in range(2000))) == []


WORDS = st.sampled_from(
    [
        *("lives in", "Moscow", "Kazan", "likes", "not", "no", "tea", "coffee", "over", "without", "size", "is"),
        *("2", "40", "vegan", "steak", "sold", "car", "married", "single", "son", "works at", "не", "с", ",", ":"),
    ]
)
TEXTS = st.lists(WORDS | st.text(max_size=3), max_size=5).map(" ".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.builds(Statement, TEXTS, st.sampled_from(["", "", "city", "no_size"])), max_size=20))
def test_pairs_are_few_ordered_and_inside_their_texts(statements):
    pairs = contradictions.find(statements)
    indexes = [index for pair in pairs for index in (pair.older, pair.newer)]

    assert all(indexes.count(index) <= 2 for index in indexes)
    for pair in pairs:
        assert pair.older < pair.newer
        for index, (start, end) in ((pair.older, pair.older_span), (pair.newer, pair.newer_span)):
            assert 0 <= start <= end <= len(statements[index].text)
