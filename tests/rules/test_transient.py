import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryadmin.rules.detectors import transient

PASSING = [
    ("User has a headache", "headache", "ailment"),
    ("У неё сегодня БОЛИТ ГОЛОВА.", "сегодня БОЛИТ ГОЛОВА", "ailment"),
    ("Lives in İzmir. Is in a hurry.", "in a hurry", "mood"),
    ("Стоит в пробке", "в пробке", "whereabouts"),
    ("Phone is about to die", "Phone is about to die", "circumstance"),
    ("В офисе очень холодно", "очень холодно", "circumstance"),
    ("Has a meeting with the landlord tomorrow", "tomorrow", "moment"),
    ("Usually drinks coffee, but today wants tea", "today", "moment"),
    ("Сейчас занята", "Сейчас занята", "moment"),
    ("В пятницу собеседование", "В пятницу собеседование", "moment"),
    ("Her left wrist is a bit swollen", "wrist is a bit swollen", "ailment"),
    ("Is folding the laundry", "Is folding the laundry", "whereabouts"),
    ("Is descaling the espresso maker", "Is descaling the", "moment"),
    ("Сейчас присматривает зимние ботинки", "Сейчас присматривает", "moment"),
    ("Такси до сих пор не приехало", "Такси до сих пор не приехало", "circumstance"),
    ("Flies to Rome tomorrow for two weeks", "tomorrow", "moment"),
]
LASTING = [
    "",
    "Gets a headache from red wine",
    "Currently works at a bakery",
    "Likes cold brew and prefers next-day delivery",
    "Has a team meeting every Monday at 10 am",
    "Had the flu in March 2024",
    "Mentioned today that she is vegetarian",
    "Is training for a marathon",
    "Любимая книга — «Завтра была война»",
    "Сейчас живёт в Казани",
    "На завтрак ест кашу",
    "Когда спешит, пишет коротко",
    "По утрам часто болит голова",
    "Is renovating the attic",
    "Сейчас копит на машину",
    "Ждёт второго ребёнка",
    "Пока не выбрал вуз",
    "Статус заказа: в обработке",
    "Промокод: ВЕСНА10",
]


@pytest.mark.parametrize(("text", "words", "reason"), PASSING)
def test_a_passing_state_is_marked_and_explained(text, words, reason):
    [signal] = transient.find(text)
    assert (text[signal.start : signal.end], signal.reason) == (words, reason)
    assert transient.explain(reason).endswith(".")


@pytest.mark.parametrize("text", LASTING)
def test_a_lasting_fact_is_left_alone(text):
    assert transient.find(text) == []


WORDS = sorted({word for text in [*LASTING, *(row[0] for row in PASSING)] for word in text.split()})


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=120).map(" ".join))
def test_signals_are_in_order_and_inside_the_text(text):
    position = 0
    for start, end, reason in transient.find(text):
        assert position <= start < end <= len(text)
        assert transient.explain(reason)
        position = end
