"""A read-only look at somebody else's database. It needs none of our tables."""

from dataclasses import dataclass

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from memoryadmin.errors import SetupError
from memoryadmin.rules import proposal
from memoryadmin.rules.config import Config, StoreSection
from memoryadmin.rules.ownership import Ownership
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import likely_schema
from memoryadmin.store import database, sampling, tables, vectors
from memoryadmin.store.tables import CheckpointTables, StoreTables


@dataclass(frozen=True)
class Findings:
    """Versions and sizes."""

    postgresql: str
    pgvector: str | None
    sizes: list[sampling.TableSize]
    has_expiry: bool
    dimensions: int | None
    checkpointer: bool
    shallow: bool
    warnings: list[str]


@dataclass(frozen=True)
class Inspection:
    findings: Findings
    config: Config
    reasons: tuple[str, ...]
    notes: tuple[str, ...]


@transaction.atomic
def inspect(actor: Actor, *, schema: str | None = None) -> Inspection:
    actor.require(Permission.CONFIGURE)
    database.execute("SET TRANSACTION READ ONLY")
    schema = schema or likely_schema()
    store = tables.open_store(schema)
    # Checkpoints in a schema with no store of its own are probably this store's. The admin confirms.
    elsewhere = tables.checkpoint_schemas()
    stores = tables.store_schemas() if tables.checkpoint_alias() == database.MAIN else []
    apart = None if schema in elsewhere else next((other for other in elsewhere if other not in stores), None)
    problems = []
    try:
        checkpoints = tables.open_checkpoints(apart, store_schema=schema)
    except SetupError as error:
        checkpoints = None
        problems.append(str(error))
    rows, _complete = sampling.sample_memories(store, Ownership(Config()))
    proposed = proposal.propose(
        proposal.Sample(
            rows=[proposal.SampledRow(*row.address, row.value, row.expires_at is not None) for row in rows],
            threads=sampling.sample_threads(checkpoints) if checkpoints else [],
            tables=sampling.sample_application_tables(),
            vector_fields=sampling.vector_fields(store),
        )
    )
    located = {
        "store": StoreSection(schema=schema, index_fields=proposed.config.store.index_fields),
        "threads": proposed.config.threads.model_copy(update={"schema_name": apart}),
    }
    config = proposed.config.model_copy(update=located)
    return Inspection(findings(store, checkpoints, problems), config, proposed.reasons, proposed.notes)


def findings(store: StoreTables, checkpoints: CheckpointTables | None, problems: list[str]) -> Findings:
    used = [*store.all, *(checkpoints.all if checkpoints else [])]
    warnings = list(problems)
    try:
        tables.require_privileges(used)
    except SetupError as error:
        warnings.append(str(error))
    if grant := sampling.schema_grant_needed():
        warnings.append(_("Before `migrate`, the database's administrator must run:\n%(grant)s") % {"grant": grant})
    if others := [schema for schema in tables.store_schemas() if schema != store.store.schema]:
        warnings.append(_("There are more stores, in the schemas: %(names)s.") % {"names": ", ".join(others)})
    if store.vectors and not settings.EMBEDDINGS:
        warnings.append(
            _("The store has embeddings, but MEMORYADMIN_EMBEDDINGS is not set: edited texts will lose theirs.")
        )
    return Findings(
        *sampling.server_versions(),
        sizes=[sampling.size(table) for table in used if table.readable],
        has_expiry=store.has_expiry,
        dimensions=vectors.dimensions(store) if store.vectors else None,
        checkpointer=checkpoints is not None,
        shallow=bool(checkpoints and checkpoints.shallow),
        warnings=warnings,
    )
