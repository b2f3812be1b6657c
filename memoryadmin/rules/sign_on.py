"""The OpenID Connect provider, and what its claims mean here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from memoryadmin.errors import SetupError

ROLES = ("support", "operator", "compliance", "auditor", "admin")
DISCOVERY = "/.well-known/openid-configuration"
MAX_NAME_LENGTH = 150


@dataclass(frozen=True)
class Provider:
    issuer: str
    name: str
    # Each role with a group that gives it.
    grants: tuple[tuple[str, str], ...]
    groups_claim: str
    needs_auth_time: bool

    def roles(self, claims: Mapping[str, Any]) -> list[str]:
        groups = _claim(claims, self.groups_claim)
        groups = groups if isinstance(groups, list) else [groups]
        given = {role for role, group in self.grants if group in groups}
        return [role for role in ROLES if role in given]


def issuer(text: str, *, source: str) -> str:
    """`source` names the variable in errors. Tokens are trusted because they arrive over TLS."""
    try:
        parts = urlsplit(text)
        secure = parts.scheme == "https" or (
            parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
        )
        if secure and parts.hostname and parts.port != 0 and not re.search(r"[\s?#]", text):
            return text.removesuffix(DISCOVERY).rstrip("/")
    except ValueError:
        pass
    raise SetupError(f"{source} must be the provider's https address, such as https://id.example.com/realms/staff.")


def grants(text: str, *, source: str) -> tuple[tuple[str, str], ...]:
    """The role comes first and semicolons separate, because a directory's group names hold `=` and commas."""
    example = "Write ROLE=GROUP pairs, such as `admin=memory-admins; support=helpdesk`."
    pairs = []
    for entry in filter(str.strip, re.split(r"[;\n]", text)):
        role, _, group = (part.strip() for part in entry.partition("="))
        if role not in ROLES:
            raise SetupError(f"{source}: {role!r} is not one of the roles {', '.join(ROLES)}. {example}")
        if not group or re.search(rf"[,\s]({'|'.join(ROLES)})\s*=", group):
            raise SetupError(f"{source}: {role} needs one group, and a semicolon before the next pair. {example}")
        pairs.append((role, group))
    if not pairs:
        raise SetupError(f"{source} is not set, so nobody could sign in through the provider. {example}")
    return tuple(pairs)


def account_name(claims: Mapping[str, Any]) -> str:
    """Only a label: an account is recognised by the issuer and the subject."""
    name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    return re.sub(r"[^\w.@+-]+", "-", str(name))[:MAX_NAME_LENGTH]


def _claim(claims: Mapping[str, Any], name: str) -> Any:
    """The claim of exactly this name, which may be a URL, or else a dotted path such as `realm_access.roles`."""
    if name in claims:
        return claims[name]
    found: Any = claims
    for part in name.split("."):
        found = found.get(part) if isinstance(found, Mapping) else None
    return found
