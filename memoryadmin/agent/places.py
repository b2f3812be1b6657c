"""Where a new memory of a person's goes, by the dashboard's layouts."""

from typing import Any, NamedTuple

from memoryadmin.agent.scope import Scope
from memoryadmin.rules import values
from memoryadmin.rules.config import Kind, Layout
from memoryadmin.rules.patterns import ANY_LABEL, PERSON, Address, Namespace
from memoryadmin.rules.values import Json


class Place(NamedTuple):
    layout: Layout
    namespace: Namespace
    person: str

    def key(self, wanted: str) -> str:
        if self.layout.key:
            return self.layout.key.replace(PERSON, self.person)
        # Where only the value says whose a row is, everybody shares the namespace.
        shared = self.layout.pattern.person_index is None
        return f"{wanted}-{values.digest(self.person)[:16]}" if shared else wanted

    def signed(self, value: Json) -> Any:
        field = self.layout.person_field
        return values.put(value, values.field_path(field), self.person) if field else value

    def saying(self, text: str, source: str) -> Any:
        value = values.put({}, values.field_path(self.layout.text_field or "text"), text)
        return self.signed(values.put(value, values.field_path(self.layout.source_field or "source"), source))


def find(scope: Scope, *kinds: Kind, many: bool) -> Place | None:
    """By the first layout of these kinds that spells out a namespace. With `many`, it must take any number of rows."""
    rules, person = scope.state.rules, scope.person or ""
    for layout in (layout for kind in kinds for layout in rules.config.layouts if layout.kind is kind):
        labels = [label.replace(PERSON, rules.label(person)) for label in layout.pattern.labels]
        if layout.shared or ANY_LABEL in layout.pattern.labels or (many and layout.key):
            continue
        if layout.pattern.open_ended:
            labels.append(kinds[0].value)
        place = Place(layout, tuple(labels), person)
        owner = scope.owner(Address(".".join(labels), place.key("any")), place.signed({}))
        if owner.layout is layout and scope.is_theirs(owner) and not any("." in label for label in labels):
            return place
    return None
