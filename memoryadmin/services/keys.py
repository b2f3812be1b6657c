"""What the keys in the state folder are used for, besides the audit chain."""

import base64
import hashlib
import hmac
from functools import cache

from cryptography.fernet import Fernet
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.conf import settings

from memoryadmin import environment
from memoryadmin.rules import signing, values
from memoryadmin.rules.values import Json

SIGNING_KEY = "receipt.key"


def token(*parts: Json) -> str:
    """Stands for an address or a content where it must be recognised later but not kept."""
    return hmac.new(settings.PERSON_KEY.encode(), b"\x00" + values.dumps(parts).encode(), "sha256").hexdigest()[:24]


def encrypt(value: Json) -> str:
    return _fernet().encrypt(values.dumps(value).encode()).decode()


def decrypt(text: str) -> Json:
    return values.loads(_fernet().decrypt(text).decode())


@cache
def signing_key() -> Ed25519PrivateKey:
    return signing.private_key(environment.secret(SIGNING_KEY))


def own_public_key() -> Ed25519PublicKey | None:
    """None in a state folder that has never served a database, such as that of someone checking a receipt."""
    return signing_key().public_key() if (environment.home() / "keys" / SIGNING_KEY).exists() else None


def _fernet() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(b"clues" + settings.PERSON_KEY.encode()).digest()))
