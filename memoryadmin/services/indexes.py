"""Building and dropping the optional indexes on the agents' tables."""

from django.db import connections
from django.utils.translation import gettext as _

from memoryadmin.backend.base import is_pooled
from memoryadmin.errors import SetupError
from memoryadmin.models import Action
from memoryadmin.services import audit
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import attach
from memoryadmin.store import optional_indexes
from memoryadmin.store.optional_indexes import Index


def status(actor: Actor) -> dict[Index, tuple[bool, int] | None]:
    actor.require(Permission.CONFIGURE)
    attachment = attach()
    return {
        index: optional_indexes.state(index) for index in optional_indexes.of(attachment.store, attachment.checkpoints)
    }


def switch(actor: Actor, *, on: bool) -> None:
    """One that an interrupted build left unusable is dropped first."""
    steps: list[tuple[Index, str]] = []
    for index, state in status(actor).items():
        if state and not (on and state[0]):
            steps.append((index, index.removal))
        if on and not (state and state[0]):
            steps += [(index, statement) for statement in index.building]
    if refused := [f"{statement};" for index, statement in steps if not optional_indexes.may_change(index)]:
        raise SetupError("\n".join([_("Only a table's owner can change its indexes. Ask them to run:"), *refused]))
    if steps:
        audit.record(actor, Action.INDEXED, counts={"on": int(on)})
    for index, statement in steps:
        optional_indexes.run(index, statement, pooled=is_pooled(connections[index.table.alias]))
