"""Bookkeeping that waits in memory, so that a `put` needs no second round trip."""

import json
import threading
import time
from collections import Counter, OrderedDict
from typing import Any, NamedTuple

from memoryadmin.agent import stored
from memoryadmin.agent.dashboard import Busy, Dashboard, Failed, Unreachable, logger
from memoryadmin.agent.screening import Draft
from memoryadmin.agent.steps import Postponed, Ready, Steps, When
from memoryadmin.rules import facts
from memoryadmin.rules.config import Kind
from memoryadmin.rules.guard import Reason
from memoryadmin.rules.ownership import Owner, Status
from memoryadmin.rules.patterns import Address

# While the dashboard is out of reach, writes beyond these go unrecorded.
MAX_WAITING = 10_000
MAX_WAITING_CHARACTERS = 32 * 1024 * 1024
REMEMBERED_READS = 512
MAX_REMEMBERED_CHARACTERS = 64 * 1024
# By then the background has failed to file it, and the agent's next call tries.
OVERDUE_SECONDS = 2


class Entry(NamedTuple):
    """A write, a deletion or a confirmation."""

    address: Address
    owner: Owner
    # The whole value, which the row must still have when this is filed. "null" for a deletion.
    text: str
    draft: Draft | None
    at: float
    source: str = ""
    thread_id: str = ""
    # The value that the agent read before. Its facts did not come from this write.
    before: str | None = None
    # The fingerprint of a fact that was confirmed, when nothing was written.
    confirms: str = ""


class Journal:
    def __init__(self, dashboard: Dashboard) -> None:
        self._dashboard = dashboard
        self._lock = threading.Lock()
        self._entries: list[Entry] = []
        self._characters = 0
        self._refusals: Counter[str] = Counter()
        self._read: OrderedDict[Address, str] = OrderedDict()
        self._due: float | None = None
        # Batches are filed one at a time, in order.
        self._filing = False
        self._busy = False

    @property
    def held_up(self) -> bool:
        """Whether a flush that has just failed may succeed in a moment."""
        return self._filing or self._busy

    @property
    def waiting(self) -> bool:
        return self._due is not None

    @property
    def overdue(self) -> bool:
        return self._due is not None and time.monotonic() > self._due

    def saw(self, address: Address, text: str) -> None:
        if len(text) <= MAX_REMEMBERED_CHARACTERS:
            with self._lock:
                self._read[address] = text
                self._read.move_to_end(address)
                if len(self._read) > REMEMBERED_READS:
                    self._read.popitem(last=False)

    def add(self, entry: Entry) -> None:
        with self._lock:
            if not entry.confirms and (before := self._read.pop(entry.address, None)):
                entry = entry._replace(before=before)
            if len(self._entries) < MAX_WAITING and self._characters < MAX_WAITING_CHARACTERS:
                self._entries.append(entry)
                self._characters += len(entry.text)
            self._due = self._due or time.monotonic() + OVERDUE_SECONDS

    def count(self, reason: Reason) -> None:
        with self._lock:
            self._refusals[reason] += 1
            self._due = self._due or time.monotonic() + OVERDUE_SECONDS

    def flush(self, when: When) -> Steps[bool]:
        """It never fails. False when something is still waiting, or was lost."""
        if self.waiting and not (self._dashboard.installed and (yield Ready(when))):
            self._busy = False
            return False
        with self._lock:
            self._busy = self._filing
            if self._filing or not self.waiting:
                return not self._filing
            entries, refusals, self._filing = self._entries, self._refusals, True
            self._entries, self._characters, self._refusals, self._due = [], 0, Counter(), None
        settled = False
        try:
            yield from self._dashboard.call("guard_record", _payload(entries, refusals), when)
            settled = True
            return True
        except (Failed, RecursionError) as error:
            logger.warning("The guard's record of %d writes was lost: %s", len(entries), error)
            settled = True
            return False
        except (Postponed, Unreachable) as error:
            self._busy = isinstance(error, Busy)
            return False
        finally:
            with self._lock:
                if not settled:
                    self._entries = [*entries, *self._entries][:MAX_WAITING]
                    self._characters = sum(len(entry.text) for entry in self._entries)
                    self._refusals += refusals
                    self._due = time.monotonic() + OVERDUE_SECONDS
                self._filing = False


def _payload(entries: list[Entry], refusals: Counter[str]) -> str:
    latest: dict[Address, tuple[Entry, dict[str, Entry | None]]] = {}
    rows = []
    for entry in entries:
        if entry.confirms:
            rows.append(_row(entry, {"confirms": entry.confirms, "at": entry.at}))
            continue
        earlier = latest[entry.address][1] if entry.address in latest else {}
        held = _fingerprints(entry.draft, entry.text)
        old = _fingerprints(_as_read(entry), entry.before or "")
        latest[entry.address] = entry, {one: earlier.get(one, None if one in old else entry) for one in held}
    for entry, origins in latest.values():
        new = [[one, first.source, first.thread_id, first.at] for one, first in origins.items() if first]
        rows.append(_row(entry, {"held": list(origins), "sighted": new}))
    return f'{{"refusals": {json.dumps(refusals)}, "rows": [{",".join(rows)}]}}'


def _row(entry: Entry, said: dict[str, Any]) -> str:
    owner = entry.owner
    said["prefix"], said["key"] = entry.address
    said["person"] = owner.person
    said["candidates"] = sorted(owner.candidates) if owner.status is Status.AMBIGUOUS else []
    return f'{json.dumps(said)[:-1]}, "value": {entry.text}}}'


def _as_read(entry: Entry) -> Draft | None:
    if not (entry.draft and entry.before):
        return None
    return Draft(entry.address, stored.parsed(entry.before), entry.draft.layout, entry.draft.kind)


def _fingerprints(draft: Draft | None, text: str) -> list[str]:
    if draft is None:
        return []
    if draft.kind is not Kind.PROFILE and "[" not in text:  # without a list, the whole value is the one fact
        return [stored.digest(draft.value)]
    value = draft.value
    # Two more common shapes that need no reading. A profile's own source or date gets a record that nothing shows.
    if draft.kind is Kind.PROFILE:
        if value and value.keys().isdisjoint(facts.TEXT_FIELDS) and not (draft.layout and draft.layout.text_field):
            return [stored.digest([path, item]) for path, item in facts.fields(value)]
    elif len(value) == 1 and value.keys() <= facts.LIST_FIELDS:
        [listed] = value.values()
        if isinstance(listed, list) and all(isinstance(item, str) for item in listed):
            return list(map(stored.digest, listed))
    return [fact.fingerprint for fact in draft.reading.facts]
