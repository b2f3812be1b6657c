"""The encryption of second factors' secrets, across rotations of their key."""

import base64
import hashlib
from contextlib import suppress
from fnmatch import fnmatch

from allauth.mfa.models import Authenticator
from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from memoryadmin.services import keys

KEY = "totp.key"
RETIRED_KEY = "totp.retired-{}.key"
# Where django-allauth keeps what it has had encrypted.
FIELDS = {"secret", "seed"}


def cipher(present_key: str) -> MultiFernet:
    """Encrypts with the present key. The retired ones still decrypt, because a restored database needs them."""
    retired = [content.strip() for name, content in keys.files().items() if fnmatch(name, RETIRED_KEY.format("*"))]
    digests = [hashlib.sha256(key).digest() for key in (present_key.encode(), *retired)]
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])


def encrypt_anew(present_key: str) -> None:
    """In the caller's transaction."""
    present = cipher(present_key)
    for factor in Authenticator.objects.select_for_update():
        # One whose key was given up waits for its reset, and must not stop the rotation.
        with suppress(InvalidToken):
            for field in FIELDS & factor.data.keys():
                factor.data[field] = present.rotate(factor.data[field]).decode()
            factor.save(update_fields=["data"])
