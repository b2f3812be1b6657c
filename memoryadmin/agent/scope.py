"""What one call may see and change."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from memoryadmin.agent.dashboard import State
from memoryadmin.rules import patterns
from memoryadmin.rules.guard import Reason
from memoryadmin.rules.ownership import Owner, Status
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import Json


class Scope(NamedTuple):
    state: State
    # None when unbound. Empty when bound to a run that names nobody.
    person: str | None
    # With `[people] dots`: every known id that has the person's label.
    namesakes: Collection[str] = ()

    def owner(self, address: Address, value: Json = None) -> Owner:
        return self.owner_by(address, self.state.rules.fields_of(value))

    def owner_by(self, address: Address, fields: Mapping[str, Json]) -> Owner:
        state = self.state
        if fields or self.namesakes or state.keys_decide:
            return state.rules.of_memory(*address, fields, self._spellings)
        return state.owner_of(address.prefix)

    def value_decides(self, prefix: str) -> bool:
        """Whether a row's address may not be enough to tell whose it is."""
        layouts = (layout for layout in self.state.config.layouts if layout.person_field)
        return any(layout.pattern.match(patterns.split(prefix)) is not None for layout in layouts)

    def block(self, people: Collection[str]) -> Reason | None:
        blocked, label = self.state.blocked, self.state.rules.label
        return next((blocked[label(one)] for one in people if label(one) in blocked), None) if blocked else None

    def is_theirs(self, owner: Owner) -> bool:
        return bool(self.person) and owner.person == self.person

    def may_read(self, owner: Owner) -> bool:
        in_reach = self.person is None or owner.status is Status.SHARED or self.is_theirs(owner)
        return in_reach and not self.block(owner.candidates)

    def may_change(self, owner: Owner) -> bool:
        """Shared memory reaches everybody, so one person's conversation does not write it."""
        return self.person is None or self.is_theirs(owner)

    def _spellings(self, label: str) -> Collection[str]:
        return self.namesakes if self.person and label == self.state.rules.label(self.person) else ()
