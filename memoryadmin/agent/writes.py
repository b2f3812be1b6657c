"""Deciding on one write: refusing it, redacting it, or giving it an expiry."""

from typing import NamedTuple

from langgraph.store.base import PutOp

from memoryadmin.agent import screening, stored
from memoryadmin.agent.refusals import Refused
from memoryadmin.agent.scope import Scope
from memoryadmin.agent.screening import Draft, Problem
from memoryadmin.agent.steps import Sql, Steps
from memoryadmin.rules import values
from memoryadmin.rules.guard import OnSecret, Reason
from memoryadmin.rules.masking import Masker
from memoryadmin.rules.ownership import Owner, kind_of
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import MISSING, Json

MINUTES_A_DAY = 24 * 60
CURRENT = "SELECT value::text FROM store WHERE prefix = %s AND key = %s"


class Allowed(NamedTuple):
    op: PutOp
    address: Address
    owner: Owner
    # None and "null" for a deletion.
    draft: Draft | None = None
    text: str = "null"
    redacted: bool = False


def check(scope: Scope, op: PutOp) -> Steps[Allowed | None]:
    """None for a deletion with nothing to delete."""
    address = Address(".".join(op.namespace), str(op.key))
    if scope.person is not None and scope.value_decides(address.prefix):
        old = yield from _current(address)
        if old is MISSING and op.value is None:
            return None
        if old is not MISSING:
            _require_reach(scope, owner := scope.owner(address, old))
            if op.value is None:
                return Allowed(op, address, owner)
    if op.value is None:
        _require_reach(scope, owner := scope.owner(address))
        return Allowed(op, address, owner)

    text = stored.text_of(op.value)
    owner, draft = _drafted(scope, address, stored.parsed(text))
    _require_reach(scope, owner)
    if reason := scope.block(owner.candidates):
        raise Refused(reason)
    config, redacted = scope.state.config, False
    if problems := draft.problems(config):
        # Only now is the old value worth a round trip: what it already held is not this write's fault.
        old = yield from _current(address)
        before = [] if old is MISSING else _drafted(scope, address, old)[1].problems(config)
        problems = screening.added(problems, before)
        if config.guard.secrets is OnSecret.REDACT and (cleaned := _without_secrets(scope, draft, owner, problems)):
            draft, redacted = cleaned, True
            op = op._replace(value=(value := stored.writable(draft.value)))
            text = stored.text_of(value)
            problems = screening.added(draft.problems(config), before)
        if problems:
            raise Refused(problems[0].reason, _detail(draft, problems[0]))
    if op.ttl is None and (days := config.guard.expiry_days.get(draft.kind)):
        op = op._replace(ttl=days * MINUTES_A_DAY)
    return Allowed(op, address, owner, draft, text, redacted)


def _current(address: Address) -> Steps[Json]:
    rows = yield Sql(CURRENT, address)
    return values.loads(rows[0][0]) if rows else MISSING


def _drafted(scope: Scope, address: Address, value: Json) -> tuple[Owner, Draft]:
    fields = scope.state.rules.fields_of(value)
    owner = scope.owner_by(address, fields)
    return owner, Draft(address, value, owner.layout, kind_of(owner.layout, fields))


def _require_reach(scope: Scope, owner: Owner) -> None:
    if not scope.may_change(owner):
        raise Refused(Reason.NOT_THEIRS if scope.state.config.layouts else Reason.UNAVAILABLE)


def _without_secrets(scope: Scope, draft: Draft, owner: Owner, problems: list[Problem]) -> Draft | None:
    """None where there is none, or where it says whose the memory is. One in the key stays, and is refused."""
    if masker := Masker(str(problem.identity) for problem in problems if problem.reason is Reason.SECRET):
        new_owner, cleaned = _drafted(scope, draft.address, masker.redacted_value(draft.address.key, draft.value))
        if new_owner == owner:
            return cleaned
    return None


def _detail(draft: Draft, problem: Problem) -> str:
    """A schema's complaint quotes the value."""
    return Masker.of(draft.address.key, draft.value).text(problem.detail)
