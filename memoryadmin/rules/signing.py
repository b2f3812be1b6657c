"""JSON documents signed with Ed25519. The signature covers every other field, in a canonical spelling."""

import base64
import hashlib
import json
import re
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _

Document = dict[str, Any]


def private_key(secret: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(secret.encode()).digest())


def to_pem(key: Ed25519PublicKey) -> str:
    return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def from_pem(text: str) -> Ed25519PublicKey:
    try:
        key = serialization.load_pem_public_key(text.strip().encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InvalidInput(_("This is not an Ed25519 public key in PEM form."))
    return key


def all_from_pem(text: str) -> list[Ed25519PublicKey]:
    return [from_pem(block) for block in re.findall(r"-----BEGIN.*?-----END[A-Z ]*-----", text, re.DOTALL) or [text]]


def key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


def sign(document: Document, key: Ed25519PrivateKey) -> Document:
    document = {**document, "key_id": key_id(key.public_key())}
    return {**document, "signature": base64.b64encode(key.sign(_canonical(document))).decode()}


def read(text: str, *, kind: str, newest_format: int) -> Document:
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(_("This file is not valid JSON: %(cause)s.") % {"cause": error}) from None
    if not isinstance(document, dict) or document.get("type") != kind:
        raise InvalidInput(_("This file is not a %(kind)s.") % {"kind": kind})
    if document.get("format") not in range(1, newest_format + 1):
        raise InvalidInput(_("This file has a format that this version does not know. Upgrade memoryadmin."))
    return document


def is_genuine(document: Document, key: Ed25519PublicKey) -> bool:
    signed = {name: item for name, item in document.items() if name != "signature"}
    try:
        key.verify(base64.b64decode(document.get("signature", ""), validate=True), _canonical(signed))
    except (InvalidSignature, ValueError, TypeError):
        return False
    return True


def _canonical(document: Document) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    """A reader would believe the first of two fields, and the check the second."""
    if len(dict(pairs)) != len(pairs):
        raise ValueError(_("a field appears twice"))
    return dict(pairs)
