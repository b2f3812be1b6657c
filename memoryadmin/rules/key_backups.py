"""The file that holds a copy of the keys folder, perhaps under a passphrase."""

import base64
import hashlib
import json
import re
import secrets
from collections.abc import Mapping
from datetime import datetime

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules import signing

KIND = "memoryadmin key backup"
FORMAT = 1
MAX_BYTES = 4 * 1024 * 1024
MIN_PASSPHRASE_LENGTH = 12


def write(files: Mapping[str, bytes], *, passphrase: str | None, now: datetime) -> str:
    packed = {name: base64.b64encode(content).decode() for name, content in files.items()}
    document: signing.Document = {"type": KIND, "format": FORMAT, "made_at": now.isoformat()}
    if passphrase is None:
        document |= {"files": packed, "sha256": _checksum(packed)}
    elif len(passphrase) < MIN_PASSPHRASE_LENGTH:
        raise InvalidInput(_("A passphrase needs at least %(limit)d characters.") % {"limit": MIN_PASSPHRASE_LENGTH})
    else:
        salt = secrets.token_hex(16)
        document |= {"salt": salt, "encrypted": _cipher(passphrase, salt).encrypt(json.dumps(packed).encode()).decode()}
    return json.dumps(document, indent=1) + "\n"


def read(text: str, *, passphrase: str | None) -> dict[str, bytes]:
    document = signing.read(text, kind=KIND, newest_format=FORMAT)
    damaged = InvalidInput(_("This backup of the keys is damaged. Use another copy."))
    try:
        if "encrypted" not in document:
            packed = document["files"]
            if document["sha256"] != _checksum(packed):
                raise damaged
        elif passphrase is None:
            raise InvalidInput(_("This backup is encrypted. Give its passphrase with --passphrase-file."))
        else:
            packed = json.loads(_cipher(passphrase, document["salt"]).decrypt(document["encrypted"]))
        files = {name: base64.b64decode(content, validate=True) for name, content in packed.items()}
    except InvalidToken:
        raise InvalidInput(_("The passphrase is wrong, or the backup is damaged.")) from None
    except (KeyError, ValueError, TypeError, AttributeError):
        raise damaged from None
    # A name must not lead out of the folder.
    if not all(re.fullmatch(r"(?!\.\.?$)[^/\x00]+", name) for name in files):
        raise damaged
    return files


def _checksum(packed: object) -> str:
    return hashlib.sha256(json.dumps(packed, sort_keys=True).encode()).hexdigest()


def _cipher(passphrase: str, salt: str) -> Fernet:
    key = Scrypt(salt.encode(), length=32, n=2**17, r=8, p=1).derive(passphrase.encode())
    return Fernet(base64.urlsafe_b64encode(key))
