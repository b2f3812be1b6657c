"""The pairwise rules compare each fact with a few others, however many and however alike they are."""

from random import Random

import pytest

from memoryadmin.rules.detectors import contradictions, duplicates, terms
from memoryadmin.rules.detectors.contradictions import attributes, denials, frames
from memoryadmin.rules.detectors.duplicates import pairing
from memoryadmin.rules.detectors.signals import Statement

COMPARISONS = [
    (pairing, "is_reworded"),
    (pairing, "may_agree"),
    (attributes, "_repeats"),
    (denials, "_goes_against"),
    (frames, "_replaces"),
]
TEMPLATES = [
    "Likes green tea",
    "Does not like green tea",
    "Lives in {Name}",
    "The router is {Name}",
    "Order {number} was late",
    "Buys green tea and black coffee at the {name} {other} market",
    "Работает в компании {Name}",
]


def comparisons(templates, count, monkeypatch):
    random = Random(count)

    def word():
        return "".join(random.choices("bdgklmnprtaeiou", k=8))

    statements = [
        Statement(random.choice(templates).format(Name=word().title(), name=word(), other=word(), number=number))
        for number in range(count)
    ]
    calls = []
    with monkeypatch.context() as patch:
        for module, name in COMPARISONS:
            compare = getattr(module, name)
            patch.setattr(module, name, lambda *given, f=compare, name=name: calls.append(name) or f(*given))
        readings = terms.read_all(statements)
        contradictions.find(statements, readings=readings)
        duplicates.find(statements, [(index - 1, index) for index in range(1, count, 50)], readings=readings)
    return calls


def test_ten_thousand_facts_from_few_templates_take_few_comparisons_each(monkeypatch):
    calls = comparisons(TEMPLATES, 10_000, monkeypatch)

    assert set(calls) == {name for _module, name in COMPARISONS}
    assert len(calls) < 15 * 10_000


@pytest.mark.parametrize("templates", [TEMPLATES[:2], TEMPLATES[2:3], TEMPLATES[5:6]], ids=["same", "homes", "markets"])
def test_comparisons_grow_in_step_with_facts_that_are_nearly_the_same(templates, monkeypatch):
    few, many = (len(comparisons(templates, count, monkeypatch)) for count in (200, 800))

    assert 0 < many < 6 * few
