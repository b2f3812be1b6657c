"""Leaving the agents' database. Every step is safe to repeat, and the schema goes last."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum, auto

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, MemoryAdminError, NotFound
from memoryadmin.models import LedgerEntry, Protection, Quarantined, Receipt, Request
from memoryadmin.services import audit, background, install, keyring, quarantine, vault
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import write_lock
from memoryadmin.services.protections import Protected
from memoryadmin.store import capture, database, footprint

Kind = Protection.Kind


class Fate(StrEnum):
    RESTORE = auto()
    DISCARD = auto()


class Stopped(MemoryAdminError):
    """Part of it is done, and our schema is still there."""

    exit_code = 1


@dataclass(frozen=True)
class Choices:
    quarantined: Fate | None = None
    restricted: Fate | None = None
    release_holds: bool = False
    keys_lost: bool = False


@dataclass(frozen=True)
class Plan:
    indexes: list[footprint.Index]
    schema: footprint.Schema | None = None
    quarantined: int = 0
    restricted: int = 0
    held: int = 0
    open_requests: int = 0
    receipts: int = 0
    erasures: int = 0
    obstacles: list[str] = field(default_factory=list)


@dataclass
class Done:
    restored: int = 0
    # Restricted items in whose place the agent has written since. Its version stays.
    superseded: int = 0


def plan(actor: Actor, choices: Choices) -> Plan:
    """Changes nothing."""
    actor.require(Permission.CONFIGURE)
    indexes, schema = footprint.indexes(), footprint.schema()
    obstacles = [
        _("Only %(owner)s can drop %(name)s. Connect as that role.") % {"owner": owned.owner, "name": name}
        for name, owned in [("memoryadmin", schema), *((index.name, index) for index in indexes)]
        if owned and not owned.may_drop
    ]
    if schema is None:
        return Plan(indexes, obstacles=obstacles)
    install.require_migrated()
    if not choices.keys_lost:
        keyring.check(learn=False)
    return Plan(
        indexes,
        schema,
        quarantined=Quarantined.objects.count(),
        restricted=len(_under(Kind.RESTRICTION)),
        held=len(_under(Kind.HOLD)),
        open_requests=Request.objects.filter(closed_at=None).count(),
        receipts=Receipt.objects.count(),
        erasures=LedgerEntry.objects.count(),
        obstacles=obstacles + _obstacles(choices),
    )


def uninstall(actor: Actor, choices: Choices, report: Callable[[str], None] = lambda text: None) -> Done:
    planned, done = plan(actor, choices), Done()
    if planned.obstacles:
        raise InvalidInput("\n".join(planned.obstacles))
    if planned.schema:
        if choices.keys_lost and not audit.has_our_keys():
            audit.abandon_keys()
        report(_("Putting back what was asked for"))
        _put_back(actor, choices, done)
    for index in planned.indexes:
        report(_("Dropping the index %(name)s") % {"name": index.name})
        footprint.drop_index(index)
    if planned.schema:
        report(_("Removing the capture trigger and our schema"))
        # Apart, so that the agents' table is locked for a moment and not while all our tables are dropped.
        database.retrying(_remove_capture)
        _drop_schema(choices)
    return done


def _obstacles(choices: Choices) -> list[str]:
    found = []
    if background.worker_is_alive():
        found.append(_("A worker was running within the last minute. Stop `serve` and every `worker` first."))
    if dependants := footprint.dependants():
        found.append(_("These depend on our schema. Drop them first: %(names)s.") % {"names": "; ".join(dependants)})
    if not choices.keys_lost and Request.objects.filter(state=Request.State.APPROVED).exists():
        found.append(_("An approved erasure is unfinished. Let a worker finish it first."))
    if not choices.quarantined and Quarantined.objects.exists():
        found.append(_("Some facts exist only in quarantine. Choose --quarantined restore or --quarantined discard."))
    if not choices.restricted and _under(Kind.RESTRICTION):
        found.append(
            _(
                "Restricted people's data exists only in our schema. Choose --restricted restore, after which the "
                "agents use it again, or --restricted discard."
            )
        )
    if not choices.release_holds and _under(Kind.HOLD):
        found.append(
            _("Legal holds are in force, and their copies would go. Export those people, then pass --release-holds.")
        )
    return found


def _put_back(actor: Actor, choices: Choices, done: Done) -> None:
    # First what needs no protection lifted, so that a conflict there stops us before any is.
    if choices.quarantined is Fate.RESTORE:
        _restore_quarantined(actor, done)
    for person in _under(Kind.HOLD):
        vault.release(actor, person, Kind.HOLD)
    if choices.restricted is Fate.RESTORE:
        for person in _under(Kind.RESTRICTION):
            done.superseded += vault.release(actor, person, Kind.RESTRICTION)
    if choices.quarantined is Fate.RESTORE:
        _restore_quarantined(actor, done)


def _restore_quarantined(actor: Actor, done: Done) -> None:
    """The newest first, as an undo would. Those of people who are still protected stay."""
    refused = 0
    for item_id in Quarantined.objects.order_by("-id").values_list("id", flat=True):
        try:
            quarantine.restore(actor, item_id)
            done.restored += 1
        except (Protected, NotFound):
            continue
        except InvalidInput:
            refused += 1
    if refused:
        raise Stopped(
            _(
                "Restored from quarantine: %(restored)d. Not restored, because something else is in their place: "
                "%(refused)d. Our schema is still there. Decide about them on the Quarantine page, or run this again "
                "with --quarantined discard."
            )
            % {"restored": done.restored, "refused": refused}
        )


def _remove_capture() -> None:
    with write_lock():
        capture.remove()


def _drop_schema(choices: Choices) -> None:
    with write_lock():
        # A server without a worker may still be running, and somebody may have set more aside.
        restricted = _under(Kind.RESTRICTION)
        unrestored = Quarantined.objects.exclude(person__any=restricted).exclude(candidates__overlap=restricted)
        if (
            _under(Kind.HOLD)
            or (restricted and choices.restricted is not Fate.DISCARD)
            or (unrestored.exists() and choices.quarantined is not Fate.DISCARD)
        ):
            raise Stopped(_("More was set aside meanwhile, so our schema is still there. Stop every server first."))
        footprint.drop_schema()


def _under(kind: Kind) -> list[str]:
    return list(Protection.objects.filter(kind=kind).values_list("person", flat=True))
