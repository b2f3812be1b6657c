"""What the dashboard has decided, read through the functions that its migration made, and cached."""

import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from memoryadmin.agent.steps import Postponed, Sql, Steps, When
from memoryadmin.errors import InvalidInput
from memoryadmin.rules import config
from memoryadmin.rules.config import Config
from memoryadmin.rules.guard import Reason
from memoryadmin.rules.ownership import Owner, Ownership

logger = logging.getLogger("memoryadmin.agent")

# It cannot fail, where calling a missing function would, and would take a shared pipeline with it.
INSTALLED = """
    SELECT 1 FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
    WHERE n.nspname = 'memoryadmin' AND p.proname = 'guard_state'
      AND has_schema_privilege(n.oid, 'USAGE') AND has_function_privilege(p.oid, 'EXECUTE')
"""
NOT_INSTALLED = "run `memoryadmin migrate`, and grant this role USAGE on the schema memoryadmin"
LOCK_NOT_AVAILABLE = "55P03"


class Unreachable(Exception):
    """Its text holds no content and no id, so it may be logged."""


class Busy(Unreachable):
    """The dashboard holds a lock that we need, as it does for moments."""


class Failed(Unreachable):
    """The function ran and failed, so sending the same again would not help."""


@dataclass(frozen=True)
class State:
    rules: Ownership
    # Of the stored configuration. None until one has been read.
    version: int | None = None
    # By label, so that a block covers every id that could own the same rows.
    blocked: dict[str, Reason] = field(default_factory=dict)
    # False when the last reading failed, and this is what was known before.
    current: bool = False
    # The known ids behind the labels that were asked about.
    spellings: dict[str, list[str]] = field(default_factory=dict)

    @property
    def config(self) -> Config:
        return self.rules.config

    @cached_property
    def keys_decide(self) -> bool:
        return any(layout.key for layout in self.config.layouts)

    @cached_property
    def owner_of(self) -> Callable[[str], Owner]:
        """By namespace, for when neither keys nor values decide."""
        rules = self.rules
        return lru_cache(maxsize=4096)(lambda prefix: rules.of_memory(prefix, "", {}))


class Dashboard:
    def __init__(self) -> None:
        self.known = State(Ownership(Config()))
        self.installed = False
        self._warned = False
        self._good_until = float("-inf")

    def expire(self) -> None:
        self._good_until = float("-inf")

    def state(self) -> Steps[State]:
        """It never fails."""
        started = time.monotonic()
        if started >= self._good_until:
            try:
                self.known = yield from self._read()
                self._warned = False
            except Exception as error:
                self.known = replace(self.known, current=False)
                if not self._warned:
                    logger.warning("The dashboard's configuration cannot be read: %s", cause_of(error))
                self._warned = True
            self._good_until = started + self.known.config.guard.cache_seconds
        return self.known

    def spellings(self, state: State, label: str) -> Steps[list[str]]:
        """As of the dashboard's last sync."""
        if label not in state.spellings:
            try:
                state.spellings[label] = (yield from self.call("guard_spellings", json.dumps(label)))["ids"]
            except Unreachable:
                return []
        return state.spellings[label]

    def call(self, function: str, argument: str, when: When = When.NOW) -> Steps[dict[str, Any]]:
        """Each function takes and returns JSON as text, and reports its errors instead of raising them."""
        if not self.installed:
            raise Unreachable(NOT_INSTALLED)
        try:
            [(text,)] = yield Sql(f"SELECT memoryadmin.{function}(%s)", [argument], when)
        except Postponed:
            raise
        except Exception as error:
            raise Unreachable(cause_of(error)) from None
        answer: dict[str, Any] = json.loads(text)
        if code := answer.get("error"):
            raise (Busy if code == LOCK_NOT_AVAILABLE else Failed)(f"SQLSTATE {code}")
        return answer

    def _read(self) -> Steps[State]:
        known = self.known
        self.installed = bool((yield Sql(INSTALLED)))
        answer = yield from self.call("guard_state", json.dumps({"version": known.version}))
        rules, version, current = known.rules, known.version, True
        if answer["toml"] is not None:
            try:
                rules, version = Ownership(config.from_toml(answer["toml"])), answer["version"]
            except InvalidInput:
                # Who is blocked still counts.
                logger.warning("The dashboard's configuration is of another release. Upgrade memoryadmin here.")
                current = False
        blocked = {rules.label(person): Reason(reason) for person, reason in answer["blocked"]}
        return State(rules, version, blocked, current)


def cause_of(error: Exception) -> str:
    """A database's or a model provider's message may quote content."""
    if isinstance(error, Unreachable):
        return str(error)
    return " ".join(filter(None, (type(error).__name__, getattr(error, "sqlstate", None))))
