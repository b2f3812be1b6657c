import pytest

from memoryadmin.rules.detectors import sensitive

EXAMPLES = {
    "health": ["Has type 2 diabetes", "High blood pressure runs in the family", "Перенёс инфаркт", "Лечится от рака"],
    "religion": ["Goes to the mosque on Fridays", "Соблюдает Великий пост"],
    "ethnicity": ["Is African-American", "По национальности татарин"],
    "politics": ["Registered Democrat", "Состоит в «Единой России»"],
    "sexuality": ["Came out as gay", "Она бисексуальна"],
    "union": ["Belongs to a teachers' union", "Член профсоюза"],
    "criminal": ["Has a criminal record", "Есть судимость"],
    "biometric": ["Enrolled a voiceprint", "Сдала отпечатки пальцев"],
}


@pytest.mark.parametrize(("category", "text"), [(name, text) for name, texts in EXAMPLES.items() for text in texts])
def test_a_fact_is_labelled(category, text):
    assert sensitive.categories(text) == {category}


def test_a_fact_may_have_several_labels():
    assert sensitive.categories("Muslim, allergic to nuts") == {"religion", "health"}


@pytest.mark.parametrize(
    "text",
    ["", "Banks with a credit union", "Christian is her manager", "Болеет за «Спартак»", "Любит варёных раков"],
)
def test_look_alikes_are_not_labelled(text):
    assert sensitive.categories(text) == set()


def test_every_category_has_its_own_short_label():
    labels = {sensitive.explain(category) for category in EXAMPLES}
    assert len(labels) == len(EXAMPLES)
    assert all(len(label.split()) <= 2 for label in labels)
