"""What is wrong with this installation, and what to do about it. It changes nothing.

To add a check, write a function that returns a `Result` or raises a `MemoryAdminError`, and list it in `CHECKS`.
"""

import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum, auto
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin import environment
from memoryadmin.backend import base as backend
from memoryadmin.errors import SetupError
from memoryadmin.models import Account, MailState, Role
from memoryadmin.services import background, capture, failures, install, judge, keyring, keys, sync
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach, likely_schema
from memoryadmin.store import database, sampling, tables, vectors

OLDEST_TESTED = 15
MAX_SKEW_SECONDS = 5
CATALOG_SLACK = timedelta(minutes=10)
POWERS = "SELECT current_user::text, rolsuper FROM pg_roles WHERE rolname = current_user"


class Level(StrEnum):
    OK = auto()
    # Works, but a careful operator would change it.
    NOTE = auto()
    # Set up well, but not doing its work now.
    WARNING = auto()
    PROBLEM = auto()
    SKIPPED = auto()


@dataclass(frozen=True)
class Result:
    level: Level
    message: str


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[], Result]
    # An earlier check, without which this one could only repeat the bad news.
    needs: str = ""


def examine(actor: Actor) -> Iterator[tuple[str, Result]]:
    actor.require(Permission.CONFIGURE)
    causes: dict[str, str] = {}
    for check in CHECKS:
        if cause := causes.get(check.needs):
            causes[check.name] = cause
            yield check.name, Result(Level.SKIPPED, _("Fix “%(check)s” first.") % {"check": cause})
            continue
        try:
            result = check.run()
        except Exception as error:
            said = failures.explain(error) or _("The check itself failed: %(cause)s.") % {"cause": type(error).__name__}
            result = Result(Level.PROBLEM, str(said))
        if result.level is Level.PROBLEM:
            causes[check.name] = check.name
        yield check.name, result


def _connection() -> Result:
    for alias in settings.DATABASES:
        database.connect(alias)
    version = sampling.server_versions()[0]
    if settings.PRIVATE_DATABASE:
        return Result(Level.NOTE, _("This is the demo's private database. Set MEMORYADMIN_DATABASE_URL for your own."))
    if database.scalar("SELECT current_setting('transaction_read_only')::bool"):
        raise SetupError(_("The database is read-only. Connect to the primary server, with a role that can write."))
    if connection.connection.info.server_version // 10_000 < OLDEST_TESTED:
        return Result(Level.NOTE, _("PostgreSQL %(version)s is older than any that we test.") % {"version": version})
    return Result(Level.OK, f"PostgreSQL {version}.")


def _encryption() -> Result:
    link = connection.connection
    if link.pgconn.ssl_in_use or link.info.host.startswith(("/", "@")) or link.info.hostaddr in ("127.0.0.1", "::1"):
        return Result(Level.OK, _("The connection to the database is local or encrypted."))
    return Result(Level.NOTE, _("The database connection is not encrypted. Add ?sslmode=verify-full to its URL."))


def _pooler() -> Result:
    backend.require_settings(connection)
    if install.is_pooled():
        return Result(Level.OK, _("Connected through a pooler. Our search path and timeouts are in force."))
    return Result(Level.OK, _("Connected directly."))


def _clock() -> Result:
    before, theirs, after = timezone.now(), database.now(), timezone.now()
    if (skew := max(before - theirs, theirs - after).total_seconds()) > MAX_SKEW_SECONDS:
        message = _("This machine's clock and the database's are %(seconds)d s apart. Run NTP on both.")
        return Result(Level.WARNING, message % {"seconds": skew})
    return Result(Level.OK, _("This machine's clock agrees with the database's."))


def _schema() -> Result:
    install.require_migrated()
    if install.is_from_a_later_release():
        return Result(Level.WARNING, _("A later release has upgraded our schema. Upgrade memoryadmin here too."))
    return Result(Level.OK, _("Our schema is up to date."))


def _privileges() -> Result:
    if _is_installed():
        attach().require_privileges()
    else:
        store = tables.open_store(likely_schema())
        checkpoints = tables.open_checkpoints(None, store_schema=store.store.schema)
        tables.require_privileges([*store.all, *(checkpoints.all if checkpoints else [])])
    [(role, is_superuser)] = database.rows(POWERS)
    if is_superuser and not settings.PRIVATE_DATABASE:
        return Result(Level.NOTE, _("%(role)s is a superuser. docs/connecting.md has a lesser role.") % {"role": role})
    return Result(Level.OK, _("%(role)s has what it needs on the agents' tables.") % {"role": role})


def _is_installed() -> bool:
    return sampling.schema_grant_needed() is None and install.is_migrated()


def _keys() -> Result:
    keyring.check(learn=False)
    folder = environment.keys_folder()
    if any((folder / name).stat().st_mode & stat.S_IROTH for name in keys.files()) and folder.stat().st_mode & 0o001:
        return Result(Level.WARNING, _("Others can read the keys. Run: chmod -R o= %(folder)s") % {"folder": folder})
    if not keyring.is_backed_up():
        return Result(Level.NOTE, _("No backup of these keys is on record. Run `memoryadmin keys backup FILE`."))
    return Result(Level.OK, _("The keys are this database's, and have been backed up."))


def _configuration() -> Result:
    attachment = attach()
    attachment.require_confirmed()
    _open_tables(attachment)
    return Result(Level.OK, _("The layouts are confirmed, and the tables that they name exist."))


def _open_tables(attachment: Attachment) -> list[object]:
    return [attachment.store, attachment.checkpoints, attachment.directory, attachment.conversation_owners]


def _accounts() -> Result:
    if not Account.objects.filter(is_active=True, roles__contains=[Role.ADMIN]).exists():
        return Result(Level.NOTE, _("No admin can sign in. Run `memoryadmin adduser NAME --role admin`."))
    return Result(Level.OK, _("An admin can sign in."))


def _worker() -> Result:
    if not background.worker_is_alive():
        return Result(
            Level.WARNING,
            _("No worker is running, so erasures, sweeps and the catalog wait. Start `memoryadmin worker` or `serve`."),
        )
    if background.worker_has_stalled():
        return Result(Level.WARNING, _("A worker is running but takes no jobs. Read its log, and restart it."))
    return Result(Level.OK, _("A worker is running."))


def _catalog() -> Result:
    state = sync.state()
    if not state.finished_at or sync.status().building:
        return Result(Level.WARNING, _("The catalog is not built yet. Wait for the worker, or run `memoryadmin sync`."))
    age = timezone.now() - state.finished_at
    said = {"minutes": age.total_seconds() // 60}
    # The worker rests after a pass, and the next one takes as long again.
    if age > CATALOG_SLACK + timedelta(seconds=state.seconds * (sync.REST_FACTOR + 1)):
        message = _("The catalog is %(minutes)d min behind. Read the worker's log, or run `memoryadmin sync`.")
        return Result(Level.WARNING, message % said)
    return Result(Level.OK, _("The catalog was brought up to date %(minutes)d min ago.") % said)


def _capture() -> Result:
    status = capture.status()
    if status.on and not status.working:
        raise SetupError(_("Capture is on, but its trigger or inbox is not in order. Run `memoryadmin capture on`."))
    return Result(Level.OK, _("Capture is on.") if status.on else _("Capture is off."))


def _embedder() -> Result:
    if not (store := attach().store).vectors:
        return Result(Level.OK, _("The store has no embeddings, so no embedder is needed."))
    if not settings.EMBEDDINGS:
        message = _("The store has embeddings, but MEMORYADMIN_EMBEDDINGS is not set: edited texts will lose theirs.")
        return Result(Level.NOTE, message)
    vectors.embed(store, settings.EMBEDDINGS, ["memoryadmin doctor"])
    return Result(Level.OK, _("The embedder answers, with the store's dimensions."))


def _judge() -> Result:
    judge.check()
    return Result(Level.OK, _("The judge loads. It is sent memories.") if settings.JUDGE else _("There is no judge."))


def _mail() -> Result:
    if settings.MAIL and (error := MailState.objects.values_list("error", flat=True).first()):
        return Result(
            Level.WARNING, _("The last e-mail failed. Check MEMORYADMIN_SMTP_URL: %(cause)s") % {"cause": error}
        )
    return Result(Level.OK, _("No e-mail is known to have failed.") if settings.MAIL else _("E-mail is off."))


def _ledger() -> Result:
    if not (name := os.environ.get(environment.LEDGER_FILE)):
        message = _("Set MEMORYADMIN_LEDGER_FILE, or restoring a database backup may bring erased people back.")
        return Result(Level.NOTE, message)
    if not os.access(Path(name).parent, os.W_OK):
        raise SetupError(_("The folder of MEMORYADMIN_LEDGER_FILE is missing, or cannot be written. Create it."))
    return Result(Level.OK, _("The ledger's folder can be written."))


def _proxy() -> Result:
    hosts = environment.variable(environment.ALLOWED_HOSTS).replace(",", " ").split()
    if malformed := [host for host in hosts if "/" in host or (":" in host and not host.endswith("]"))]:
        message = _("MEMORYADMIN_ALLOWED_HOSTS takes names without a scheme or port, unlike %(host)s.")
        raise SetupError(message % {"host": malformed[0]})
    if any(network.prefixlen == 0 for network in settings.PROXIES):
        message = _("MEMORYADMIN_PROXIES trusts every address, so a client can claim any. Name only your proxies.")
        return Result(Level.WARNING, message)
    if settings.PROXIES and not hosts:
        return Result(Level.WARNING, _("Set MEMORYADMIN_ALLOWED_HOSTS to the name at which your proxy is reached."))
    if hosts and not settings.PROXIES:
        return Result(
            Level.NOTE,
            _(
                "Other machines are expected, but cookies are not marked secure, and all clients of a proxy share one "
                "rate limit. Set MEMORYADMIN_PROXIES to your TLS proxy's address."
            ),
        )
    return Result(Level.OK, _("HTTPS, behind a proxy.") if hosts else _("Plain HTTP, for this machine."))


CHECKS = [
    Check("connection", _connection),
    Check("encryption", _encryption, needs="connection"),
    Check("clock", _clock, needs="connection"),
    Check("pooler", _pooler, needs="connection"),
    Check("privileges", _privileges, needs="pooler"),
    Check("schema", _schema, needs="pooler"),
    Check("keys", _keys, needs="schema"),
    Check("configuration", _configuration, needs="schema"),
    Check("accounts", _accounts, needs="schema"),
    Check("worker", _worker, needs="schema"),
    Check("catalog", _catalog, needs="configuration"),
    Check("capture", _capture, needs="configuration"),
    Check("embedder", _embedder, needs="configuration"),
    Check("mail", _mail, needs="schema"),
    Check("judge", _judge),
    Check("ledger", _ledger),
    Check("proxy", _proxy),
]
