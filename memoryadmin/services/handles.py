"""What stands for a memory, and for its content, in a client's hands. Neither gives a secret away."""

import base64
import hashlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from django.conf import settings
from django.utils.translation import gettext as _

from memoryadmin.errors import NotFound
from memoryadmin.rules.patterns import Address
from memoryadmin.services import keys
from memoryadmin.services.attachment import Examined


def id_of(address: Address) -> str:
    """Encrypted, because a key may be a secret; always the same; and safe in a path whatever the key holds."""
    sealed = _cipher().encrypt("\x00".join(address).encode(), None)
    return base64.urlsafe_b64encode(sealed).decode().rstrip("=")


def address_of(memory_id: str) -> Address:
    try:
        opened = _cipher().decrypt(base64.urlsafe_b64decode(memory_id + "=="), None)
    except (InvalidTag, ValueError):
        raise missing() from None
    return Address(*opened.decode().split("\x00"))


def version_of(examined: Examined) -> str:
    """Keyed, because a short secret can be guessed from a plain hash of the value that holds it."""
    return keys.token("version", examined.address, examined.memory.fingerprint)


def missing() -> NotFound:
    return NotFound(_("This memory does not exist. It may have been deleted, swept or erased."))


def _cipher() -> AESSIV:
    return AESSIV(hashlib.sha512(b"memory ids" + settings.PERSON_KEY.encode()).digest())
