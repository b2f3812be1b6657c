"""The configuration in force, joined to the tables that it describes."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from memoryadmin.errors import SetupError
from memoryadmin.models import CatalogEntry
from memoryadmin.rules import config, facts, lazy, masking
from memoryadmin.rules.config import Config, Kind, StoreSection
from memoryadmin.rules.masking import Masker
from memoryadmin.rules.ownership import Owner, Ownership, Spellings, Status, kind_of
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import Json
from memoryadmin.services import limits
from memoryadmin.store import capture, database, memories, tables
from memoryadmin.store.application import ConversationOwners, PeopleDirectory
from memoryadmin.store.memories import Memory
from memoryadmin.store.tables import CheckpointTables, StoreTables

WRITE_LOCK = 0x6D656D61646D01
UNCONFIGURED = 0
IN_FORCE = "SELECT id, toml FROM memoryadmin_configuration ORDER BY id DESC LIMIT 1"

parsed = lru_cache(maxsize=2)(config.from_toml)


@dataclass(frozen=True)
class Examined:
    """A memory with what the rules make of it."""

    memory: Memory
    owner: Owner
    kind: Kind
    # Known to be secret from elsewhere.
    secrets: tuple[str, ...] = ()

    @property
    def address(self) -> Address:
        return self.memory.address

    @lazy.attribute
    def reading(self) -> facts.Reading:
        """Its words have secrets masked. Its values and fingerprints are the stored ones."""
        return self.masker.reading(self.unmasked)

    @lazy.attribute
    def unmasked(self) -> facts.Reading:
        return facts.read(self.address.key, self.memory.value, self.owner.layout, self.kind)

    @lazy.attribute
    def masker(self) -> Masker:
        found = Masker.of(self.address.key, self.memory.value)
        return Masker([*found.secrets, *self.secrets]) if self.secrets else found

    @property
    def key(self) -> str:
        """Masked, like the value below."""
        return masking.masked(self.address.key) if self.masker else self.address.key

    @property
    def shown_value(self) -> Json:
        return self.masker.value(self.memory.value)

    @lazy.attribute
    def by_fingerprint(self) -> dict[str, list[facts.Fact]]:
        found: dict[str, list[facts.Fact]] = {}
        for fact in self.reading.facts:
            found.setdefault(fact.fingerprint, []).append(fact)
        return found


class Attachment:
    """Lasts for one request, command or job. Tables are looked up on first use."""

    def __init__(self, config: Config, version: int = UNCONFIGURED) -> None:
        self.config = config
        self.version = version
        self.rules = Ownership(config)
        self._spellings: dict[str, list[str]] = {}

    @cached_property
    def store(self) -> StoreTables:
        if self.version == UNCONFIGURED and "schema_name" not in self.config.store.model_fields_set:
            return tables.open_store(likely_schema())
        return tables.open_store(self.config.store.schema_name)

    @cached_property
    def checkpoints(self) -> CheckpointTables | None:
        return tables.open_checkpoints(self.config.threads.schema_name, store_schema=self.store.store.schema)

    @cached_property
    def directory(self) -> PeopleDirectory | None:
        section = self.config.people.directory
        return PeopleDirectory(section, self.config) if section else None

    @cached_property
    def conversation_owners(self) -> ConversationOwners | None:
        section = self.config.threads.owner_table
        return ConversationOwners(section, self.config) if section else None

    @property
    def stored(self) -> bool:
        """False for a configuration that is only being tried, perhaps where our schema does not exist yet."""
        return self.version > UNCONFIGURED

    @property
    def confirmed(self) -> bool:
        return bool(self.config.layouts)

    @property
    def checkpointer_apart(self) -> bool:
        return bool(self.checkpoints and self.checkpoints.alias != database.MAIN)

    def in_checkpointer(self) -> AbstractContextManager[None]:
        """A transaction in the checkpointer's database, when that is another one."""
        return transaction.atomic(using=database.CHECKPOINTS) if self.checkpointer_apart else nullcontext()

    def require_privileges(self) -> None:
        tables.require_privileges([*self.store.all, *(self.checkpoints.all if self.checkpoints else [])])

    def require_confirmed(self) -> None:
        if not self.confirmed:
            raise SetupError(
                _(
                    "The layouts of this store are not confirmed yet, so nobody knows whose rows are whose. An admin "
                    "must confirm them first, on the Settings page or with `memoryadmin configure`."
                )
            )

    def catalogued_spellings(self, label: str) -> list[str]:
        """The known ids behind a label as of the last sync. Good for pages; erasure and exports look live."""
        self.load_spellings([label])
        return self._spellings[label]

    def load_spellings(self, labels: Iterable[str]) -> None:
        """One query for the labels of a whole page."""
        if unseen := set(labels) - set(self._spellings):
            self._spellings |= {label: [] for label in unseen}
            if self.config.people.dots:
                entries = CatalogEntry.objects.filter(label__any=unseen, label__gt="")
                self._spellings |= entries.values_list("label", "spellings").distinct()

    def examine(self, memory: Memory, spellings: Spellings | None = None) -> Examined:
        owner = self.rules.of_memory(*memory.address, memory.fields, spellings or self.catalogued_spellings)
        return Examined(memory, owner, kind_of(owner.layout, memory.fields))

    def read(self, addresses: Iterable[Address], spellings: Spellings | None = None) -> list[Examined]:
        """Those of these memories that exist, in the order given. One outside the limit in force does not."""
        limit = limits.current()
        addresses = [address for address in addresses if not limit or limit.covers(address.prefix)]
        found = memories.fetch(self.store, self.rules, addresses) if addresses else {}
        if not spellings and self.config.people.dots:
            self.load_spellings(label for address in found for label in self.rules.person_labels(address.prefix))
        return [self.examine(found[address], spellings) for address in addresses if address in found]

    def read_one(self, address: Address) -> Examined | None:
        return next(iter(self.read([address])), None)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction with `write_lock`, under a configuration that is still the one in force."""
        with write_lock():
            if current_version() != self.version:
                raise database.Contended
            yield


def attach() -> Attachment:
    for version, toml in database.rows(IN_FORCE):
        return Attachment(parsed(toml), version)
    return Attachment(Config())


def current_version() -> int:
    return database.scalar("SELECT max(id) FROM memoryadmin_configuration") or UNCONFIGURED


def likely_schema() -> str:
    schemas, usual = tables.store_schemas(), StoreSection().schema_name
    return usual if usual in schemas or not schemas else schemas[0]


@contextmanager
def write_lock(*, wait: bool = True) -> Iterator[None]:
    """A transaction that our other writers queue behind, taken before any lock on the agents' rows.

    Without it, a sync could read a row just before an erasure and put it back into the catalog just after.
    The capture trigger passes over what is written in it.
    """
    with transaction.atomic():
        lock = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
        if database.scalar(f"SELECT {lock}(%s), set_config(%s, 'on', true)", [WRITE_LOCK, capture.OURS]) is False:
            raise database.Contended
        yield


def attribution(owner: Owner) -> dict[str, Any]:
    """The columns by which erasure finds a row of ours."""
    return {"person": owner.person, "candidates": sorted(owner.candidates) if owner.status is Status.AMBIGUOUS else []}
