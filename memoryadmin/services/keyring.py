"""The keys folder as a whole: making it, checking it against the database, backing it up, restoring and rotating it."""

import hashlib
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin import environment
from memoryadmin.environment import AUDIT_KEY, PERSON_KEY, RECEIPT_KEY, SESSION_KEY
from memoryadmin.errors import InvalidInput, SetupError, Unreachable
from memoryadmin.models import Action, AuditEntry
from memoryadmin.rules import key_backups, signing
from memoryadmin.services import audit, factor_secrets, keys
from memoryadmin.services.access import Actor, Permission
from memoryadmin.store import database

# In the order in which they are made.
OWN = (SESSION_KEY, AUDIT_KEY, PERSON_KEY, RECEIPT_KEY)
ROTATED = (SESSION_KEY, factor_secrets.KEY, AUDIT_KEY, RECEIPT_KEY)
WATCHED = (".key", ".pem")

LEARN = "INSERT INTO memoryadmin_keyprint SELECT * FROM unnest(%s::text[], %s::text[]) ON CONFLICT DO NOTHING"
FORGET = "DELETE FROM memoryadmin_keyprint WHERE name = ANY(%s)"


@dataclass(frozen=True)
class Restored:
    files: int
    # Where the files that were in the way are now.
    set_aside: Path | None


def set_up() -> None:
    """Keys are made here alone, and only for a database that has never had any."""
    if audit.stored_fingerprint() is None and not AuditEntry.objects.exists():
        present = [bool(environment.stored_key(name)) for name in OWN]
        # A first start that was interrupted leaves no gap, so a gap is a loss.
        if present != sorted(present, reverse=True):
            raise _lost([name for name, found in zip(OWN, present, strict=True) if not found])
        for name in OWN:
            environment.secret(name)
    # Perhaps another server that started with us has just made them.
    keys.reload()
    audit.start_chain()


def check(*, learn: bool = True) -> None:
    """With `learn`, the database notes the keys that it has not seen before, and insists on them from then on."""
    files, known = keys.files(), dict(database.rows("SELECT name, print FROM memoryadmin_keyprint"))
    present = {name: _print(content) for name, content in files.items() if name.endswith(WATCHED) and content.strip()}
    if lost := sorted({*OWN, *known} - set(present)):
        raise _lost(lost) if set(OWN) & set(present) else _none()
    if audit.stored_fingerprint() in _fingerprints(files)[:-1] and not audit.has_our_keys():
        raise SetupError(
            _(
                "This database knows only keys that have been retired: it was restored from a backup older than the "
                "last rotation, or a rotation was interrupted. If you expected that, run `memoryadmin keys adopt`."
            )
        )
    audit.check_keys()
    if different := sorted(name for name in known if known[name] != present[name]):
        raise SetupError(
            _(
                "These keys in %(folder)s differ from those that this database was set up with: %(names)s. "
                "Run `memoryadmin keys restore FILE` with your latest backup."
            )
            % {"folder": environment.keys_folder(), "names": ", ".join(different)}
        )
    if learn and (new := sorted(set(present) - set(known))):
        database.execute(LEARN, [new, [present[name] for name in new]])


def secret(name: str) -> str:
    """A further key, made on first use. Once the database has seen it, a lost or different one is an error."""
    if not database.rows("SELECT FROM memoryadmin_keyprint WHERE name = %s", [name]):
        environment.secret(name)
    check()
    return environment.stored_key(name)


def is_backed_up() -> bool:
    """As they are now, as far as the audit log knows."""
    last = AuditEntry.objects.filter(action__in=[Action.KEYS_BACKED_UP, Action.KEYS_ROTATED]).order_by("-id").first()
    return bool(last and last.counts.get("files", 0) >= len(keys.files()))


def back_up(actor: Actor, path: Path, *, passphrase: str | None = None) -> int:
    """Every file in the folder. Returns how many."""
    actor.require(Permission.CONFIGURE)
    check()
    files = keys.files()
    text = key_backups.write(files, passphrase=passphrase, now=timezone.now())
    if os.path.lexists(path):
        raise InvalidInput(_("%(path)s exists, and is left alone. Choose another name.") % {"path": path})
    with transaction.atomic():
        audit.record(actor, Action.KEYS_BACKED_UP, counts={"files": len(files), "encrypted": int(bool(passphrase))})
        keys.write_file(path, text.encode())
    return len(files)


def restore(actor: Actor, text: str, *, passphrase: str | None = None) -> Restored:
    """Needs no database, unless other keys are in the way: only it can say which are the right ones."""
    actor.require(Permission.CONFIGURE)
    files, folder = key_backups.read(text, passphrase=passphrase), environment.keys_folder()
    if lacking := sorted(set(OWN) - set(files)):
        raise InvalidInput(_("This backup lacks these keys: %(names)s.") % {"names": ", ".join(lacking)})
    expected, present = _expected_fingerprint(), keys.files()
    if expected and expected not in _fingerprints(files):
        raise InvalidInput(
            _("This backup is for another database, or is older than the last rotation. Nothing was changed.")
        )
    in_the_way = {name: content for name, content in present.items() if files.get(name, content) != content}
    if in_the_way and not expected:
        raise InvalidInput(
            _("%(folder)s holds other keys, and no database says which are right. Move that folder away first.")
            % {"folder": folder}
        )
    aside = folder.with_name(f"keys-replaced-{timezone.now():%Y%m%dT%H%M%S%f}")
    for name, content in in_the_way.items():
        _put(aside / name, content)
    for name, content in files.items():
        if present.get(name) != content:
            _put(folder / name, content)
    keys.reload()
    return Restored(len(files), aside if in_the_way else None)


def rotatable() -> list[str]:
    """The second factors' key is among them only once it has been made."""
    return [name for name in ROTATED if environment.stored_key(name)]


def rotate(actor: Actor) -> None:
    """The old keys are retired before the new ones are written, so `adopt` can finish from any point."""
    actor.require(Permission.CONFIGURE)
    with audit.alone():
        check()
        folder, number = environment.keys_folder(), len(keys.retired(keys.files())) + 1
        _put(folder / keys.RETIRED_RECEIPT_KEY.format(number), signing.to_pem(keys.signing_key().public_key()).encode())
        _put(folder / keys.RETIRED_AUDIT_KEY.format(number), environment.stored_key(AUDIT_KEY).encode() + b"\n")
        if factor_key := environment.stored_key(factor_secrets.KEY):
            _put(folder / factor_secrets.RETIRED_KEY.format(number), factor_key.encode() + b"\n")
        # The receipt and audit keys are first: only they show that a rotation has begun.
        for name in reversed(rotatable()):
            _put(folder / name, secrets.token_urlsafe(environment.KEY_BYTES).encode() + b"\n")
        keys.reload()
        adopt(actor)


def adopt(actor: Actor) -> bool:
    """Moves the database on from retired keys. False if it has the present ones already.

    Never automatic: whoever stole a retired key could otherwise have a log of their own making accepted.
    """
    actor.require(Permission.CONFIGURE)
    with audit.alone():
        files, stored = keys.files(), audit.stored_fingerprint()
        earlier = dict(zip(_fingerprints(files), keys.retired(files), strict=False))
        if moved := stored in earlier and not audit.has_our_keys():
            audit.move_on(earlier[stored or ""].audit_key)
            database.execute(FORGET, [rotatable()])
            if factor_key := environment.stored_key(factor_secrets.KEY):
                factor_secrets.encrypt_anew(factor_key)
            audit.record(actor, Action.KEYS_ROTATED, counts={"retired": len(keys.retired(files))})
        check()
    return moved


def give_up(actor: Actor, name: str) -> None:
    """Stops insisting on a lost key that nothing signed or hashed depends on. A new one takes its place."""
    actor.require(Permission.CONFIGURE)
    if name.partition(".")[0] in {own.partition(".")[0] for own in OWN if own != SESSION_KEY}:
        raise InvalidInput(_("The audit log, receipts or the ledger depend on %(name)s. Restore it.") % {"name": name})
    with transaction.atomic():
        if not database.execute(FORGET, [[name]]):
            raise InvalidInput(_("This database knows no key named %(name)s.") % {"name": name})
        audit.record(actor, Action.KEYS_ROTATED, counts={"given_up": 1})
        if not environment.stored_key(name):
            _put(environment.keys_folder() / name, secrets.token_urlsafe(environment.KEY_BYTES).encode() + b"\n")


def _fingerprints(files: Mapping[str, bytes]) -> list[str]:
    """Of each generation of these keys, the present one last."""
    said = {name: files.get(name, b"").decode(errors="replace").strip() for name in OWN}
    present = keys.Generation(said[AUDIT_KEY], signing.private_key(said[RECEIPT_KEY]).public_key())
    return [audit.fingerprint(said[PERSON_KEY], generation) for generation in (*keys.retired(files), present)]


def _expected_fingerprint() -> str | None:
    try:
        database.connect(database.MAIN)
    except Unreachable:
        return None
    installed = database.scalar("SELECT to_regclass('memoryadmin_audithead') IS NOT NULL")
    return audit.stored_fingerprint() if installed else None


def _print(content: bytes) -> str:
    return hashlib.sha256(b"key print" + content.strip()).hexdigest()[:16]


def _put(path: Path, content: bytes) -> None:
    try:
        environment.home().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise environment.unusable_home(error) from None
    keys.write_file(path, content)


def _none() -> SetupError:
    if audit.stored_fingerprint() is None:
        return SetupError(_("There are no keys yet. Run `memoryadmin migrate`."))
    return SetupError(
        _(
            "%(folder)s holds none of this database's keys, and other keys will not do, so none were made. Set "
            "MEMORYADMIN_HOME to the original state folder, or run `memoryadmin keys restore FILE`."
        )
        % {"folder": environment.keys_folder()}
    )


def _lost(names: list[str]) -> SetupError:
    return SetupError(
        _(
            "These keys are missing from %(folder)s, or empty: %(names)s. No new ones were made. "
            "Run `memoryadmin keys restore FILE` with your latest backup."
        )
        % {"folder": environment.keys_folder(), "names": ", ".join(names)}
    )
