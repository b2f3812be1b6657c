"""What the keys in the state folder are used for, besides the audit chain."""

import base64
import hashlib
import hmac
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cryptography.fernet import Fernet
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.conf import settings
from django.utils.translation import gettext as _

from memoryadmin import environment, private_files
from memoryadmin.errors import InvalidInput, SetupError
from memoryadmin.rules import signing, values
from memoryadmin.rules.values import Json

SIGNING_KEY = environment.RECEIPT_KEY
RETIRED_AUDIT_KEY = "audit.retired-{}.key"
RETIRED_RECEIPT_KEY = "receipt.retired-{}.pem"

_private_key = cache(signing.private_key)


@dataclass(frozen=True)
class Generation:
    """What checks the audit entries, receipts and ledgers of the time between two rotations."""

    audit_key: str
    public_key: Ed25519PublicKey


def token(*parts: Json) -> str:
    """Stands for an address or a content where it must be recognised later but not kept."""
    mac = _keyed(settings.PERSON_KEY).copy()
    mac.update(values.dumps(parts).encode())
    return mac.hexdigest()[:24]


def hash_of_secret(secret: str) -> str:
    """What is kept of a token or a link. They are long and random, so it needs no key."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def encrypt(value: Json) -> str:
    return _fernet(settings.PERSON_KEY).encrypt(values.dumps(value).encode()).decode()


def decrypt(text: str) -> Json:
    return values.loads(_fernet(settings.PERSON_KEY).decrypt(text).decode())


def signing_key() -> Ed25519PrivateKey:
    return _private_key(settings.RECEIPT_KEY)


def own_public_key() -> Ed25519PublicKey | None:
    """None in a state folder that has never served a database, such as that of someone checking a receipt."""
    return signing_key().public_key() if environment.stored_key(SIGNING_KEY) else None


def public_keys() -> list[Ed25519PublicKey]:
    """All that have signed our receipts and ledgers, the newest first."""
    return [*filter(None, [own_public_key()]), *(old.public_key for old in reversed(retired(files())))]


def files() -> dict[str, bytes]:
    found, folder = {}, environment.keys_folder()
    try:
        for path in sorted(folder.iterdir()) if folder.exists() else ():
            # Another process's draft may go at any moment.
            with suppress(FileNotFoundError, IsADirectoryError):
                found[path.name] = path.read_bytes()
    except OSError as error:
        raise environment.unusable_home(error) from None
    return found


def retired(folder: Mapping[str, bytes]) -> list[Generation]:
    """The oldest first."""
    found: list[Generation] = []
    while (audit_key := folder.get(RETIRED_AUDIT_KEY.format(len(found) + 1))) is not None:
        name = RETIRED_RECEIPT_KEY.format(len(found) + 1)
        try:
            public_key = signing.from_pem(folder.get(name, b"").decode(errors="replace"))
        except InvalidInput:
            raise SetupError(_("The key %(name)s is missing or damaged. Restore the keys.") % {"name": name}) from None
        found.append(Generation(audit_key.decode(errors="replace").strip(), public_key))
    return found


def reload() -> None:
    """For the one process that has just made or changed the files. Others read them when they start."""
    settings.SECRET_KEY = environment.key(environment.SESSION_KEY)
    settings.AUDIT_KEY = environment.key(environment.AUDIT_KEY)
    settings.PERSON_KEY = environment.key(environment.PERSON_KEY)
    settings.RECEIPT_KEY = environment.key(environment.RECEIPT_KEY)


def write_file(path: Path, content: bytes) -> None:
    try:
        private_files.write(path, content)
    except OSError as error:
        raise InvalidInput(_("Cannot write %(path)s: %(cause)s.") % {"path": path, "cause": error.strerror}) from None


@cache
def _keyed(key: str) -> hmac.HMAC:
    return hmac.new(key.encode(), b"\x00", "sha256")


@cache
def _fernet(key: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(b"clues" + key.encode()).digest()))
