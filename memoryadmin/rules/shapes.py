"""A new fact in the shape of the agent's own, so that the agent can read it."""

from collections.abc import Sequence
from datetime import datetime

from memoryadmin.rules import dates, facts, provenance, values
from memoryadmin.rules.config import Layout
from memoryadmin.rules.values import MISSING, Json

STAFF_SOURCE = "staff"


def imitate(examples: Sequence[Json], *, text: str, person: str, layout: Layout | None, now: datetime) -> Json:
    """A value with the fields that all `examples` share and none of their content: they may be other people's."""
    usable = [example for example in examples if isinstance(values.get(example, facts.text_path(example, layout)), str)]
    if not usable:
        return values.put({}, values.field_path((layout and layout.text_field) or "text"), text)
    example = usable[0]
    if isinstance(example, str):
        return text
    text_path = facts.text_path(example, layout)
    alike = [other for other in usable if facts.text_path(other, layout) == text_path]
    value: Json = {}
    for path, item in facts.fields(example):
        if all(values.get(other, path) is not MISSING for other in alike):
            blank = id_like(item, person) if path[-1] in facts.PERSON_FIELDS else _blank(item)
            value = values.put(value, path, blank)
    if len(text_path) > 1 and isinstance(example.get("kind"), str):
        value["kind"] = example["kind"]  # LangMem's name for the schema of `content`
    for role, path in provenance.locate(example, layout).items():
        old = values.get(example, path)
        if role == "source" and isinstance(old, str):
            value = values.put(value, path, STAFF_SOURCE)
        elif values.get(value, path) is not MISSING and role == "confidence":
            value = values.put(value, path, 1 if values.is_number(old) else "")
        elif values.get(value, path) is not MISSING and role != "source":
            value = values.put(value, path, dates.spelled_like(old, now))
    return values.put(value, text_path, text)


def id_like(example: Json, person: str) -> Json:
    """The id as a number where the agent writes ids as numbers."""
    is_integer = person.isascii() and person.isdigit() and str(int(person)) == person
    return int(person) if is_integer and values.is_number(example) else person


def _blank(item: Json) -> Json:
    return 0 if values.is_number(item) else None if item is None else type(item)()
